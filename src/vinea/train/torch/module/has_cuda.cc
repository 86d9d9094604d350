#include <ATen/Context.h>

#include "vinea/model/pytorch.h"

namespace vinea {

extern "C" bool VineaHasCuda() { return at::hasCUDA(); }

}  // namespace vinea
