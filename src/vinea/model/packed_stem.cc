#include "vinea/model/packed_stem.h"

namespace vinea {

PackedStem PackStem(const FoldedConv& conv, const ConvSpec& spec) {
  constexpr int kPixels = PackedStem::kPixels;
  constexpr int kColorCount = 3;
  const int side = spec.kernel;
  PackedStem stem{.cells_before = (spec.GetPadding() + kPixels - 1) / kPixels,
                  .cells_after = (side + 1 - spec.GetPadding()) / kPixels};
  const int cell_count = stem.cells_before + 1 + stem.cells_after;
  const int filter_count = 2 * spec.channels;
  Tensor& kernel = stem.conv.kernel;
  kernel.shape = {filter_count, int64_t{kPixels} * kColorCount, side, cell_count};
  kernel.values.resize(size_t{kPixels} * kColorCount * filter_count * side * cell_count);
  stem.conv.bias.shape = {filter_count};

  for (int filter = 0; filter < filter_count; ++filter) {
    const int channel = filter % spec.channels;
    stem.conv.bias.values.push_back(conv.bias.values[channel]);
    for (int tap = 0; tap < kColorCount * side * side; ++tap) {
      const int color = tap / (side * side);
      const int row = tap / side % side;
      // Counted from the first pixel of the first cell.
      const int pixel = kPixels * stem.cells_before + 2 * (filter / spec.channels) -
                        spec.GetPadding() + tap % side;
      const int input = (filter * kPixels + pixel % kPixels) * kColorCount + color;
      kernel.values[(input * side + row) * cell_count + pixel / kPixels] =
          conv.kernel.values[channel * kColorCount * side * side + tap];
    }
  }
  return stem;
}

}  // namespace vinea
