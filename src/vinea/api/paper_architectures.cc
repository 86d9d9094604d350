#include "vinea/baselines/networks/paper_architectures.h"

namespace {

// Runs when the library is loaded, so that every call accepts the paper's models.
[[gnu::constructor]] void RegisterArchitectures() { vinea::RegisterPaperArchitectures(); }

}  // namespace
