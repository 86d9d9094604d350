#include "vinea/dataset/coco_counts.h"

#include <limits>

namespace vinea {
namespace {

constexpr int64_t kRadix = 32;
constexpr int64_t kSignBit = 16;
constexpr int64_t kMaxScale = int64_t{1} << 35U;

}  // namespace

std::string CompressCounts(std::span<const uint32_t> runs) {
  std::string text;
  for (size_t i = 0; i < runs.size(); ++i) {
    int64_t value = int64_t{runs[i]} - (i > 2 ? runs[i - 2] : 0);
    for (bool has_more = true; has_more;) {
      const int64_t group = value & (kRadix - 1);
      value = (value - group) / kRadix;
      has_more = value != (group >= kSignBit ? -1 : 0);
      text.push_back(static_cast<char>('0' + group + (has_more ? kRadix : 0)));
    }
  }
  return text;
}

std::optional<std::vector<uint32_t>> ExpandCounts(std::string_view text) {
  std::vector<uint32_t> runs;
  runs.reserve(text.size());
  int64_t value = 0;
  int64_t scale = 1;
  for (const char c : text) {
    const int64_t code = c - '0';
    if (code < 0 || code >= 2 * kRadix || scale > kMaxScale) return std::nullopt;
    value += code % kRadix * scale;
    scale *= kRadix;
    if (code >= kRadix) continue;
    value -= code / kSignBit * scale;
    if (runs.size() > 2) value += runs[runs.size() - 2];
    if (value < 0 || value > std::numeric_limits<uint32_t>::max()) return std::nullopt;
    runs.push_back(static_cast<uint32_t>(value));
    value = 0;
    scale = 1;
  }
  if (scale != 1) return std::nullopt;
  return runs;
}

}  // namespace vinea
