#include "vinea/core/version.h"

namespace vinea {

std::string_view GetVersion() { return VINEA_VERSION; }

}  // namespace vinea
