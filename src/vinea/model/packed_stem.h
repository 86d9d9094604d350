#pragma once

#include "vinea/model/weights.h"

namespace vinea {

// A network's first convolution, with a stride of 2, rewritten for cells of four pixels of a row.
// Each cell yields two adjacent outputs. ONNX Runtime's fast INT8 kernels
// need a multiple of four channels, and without them the stem takes a quarter of the network's
// time.
struct PackedStem {
  static constexpr int kPixels = 4;

  FoldedConv conv;
  // The padding of a row.
  int cells_before = 0;
  int cells_after = 0;
};

[[nodiscard]] PackedStem PackStem(const FoldedConv& conv, const ConvSpec& spec);

}  // namespace vinea
