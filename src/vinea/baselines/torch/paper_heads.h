#pragma once

namespace vinea {

// Registers the paper's architectures, and the LibTorch implementations of their heads.
void RegisterPaperTorchHeads();

}  // namespace vinea
