#include "vinea/train/mask_targets.h"

#include <tbb/parallel_for.h>

#include <cmath>
#include <opencv2/imgproc.hpp>

#include "vinea/media/image_source.h"

namespace vinea {
namespace {

// As the square root of the box's area. A smaller object has too few boundary pixels, and the
// segmenter upsamples its input.
constexpr double kMinObjectPx = 36;
constexpr double kExactBoxProbability = 0.35;
// The standard deviation of each side of a jittered box, as a fraction of the box size.
constexpr double kMaxSideStddev = 0.09;

Box JitterBox(const Box& box, Rng& rng) {
  if (rng.SampleBernoulli(kExactBoxProbability)) return box;
  const double stddev = rng.SampleUniform(0, kMaxSideStddev);
  const auto jitter_corner = [&](cv::Point2d corner) {
    corner.x += box.width * std::clamp(rng.SampleNormal(stddev), -0.3, 0.3);
    corner.y += box.height * std::clamp(rng.SampleNormal(stddev), -0.3, 0.3);
    return corner;
  };
  const cv::Point2d top_left = jitter_corner(box.tl());
  return {top_left, jitter_corner(box.br())};
}

}  // namespace

MaskExamples SampleMaskExamples(std::span<const std::vector<Annotation>> annotations,
                                const MaskGrid& grid, int count, Rng& rng) {
  std::vector<std::pair<BatchRegion, const Mask*>> masked;
  for (int sample_index = 0; sample_index < std::ssize(annotations); ++sample_index) {
    for (const Annotation& object : annotations[sample_index]) {
      if (!object.mask || object.crowd) continue;
      const Box bounds = ComputeMaskBounds(*object.mask);
      if (std::sqrt(bounds.area()) < kMinObjectPx) continue;
      masked.push_back({{sample_index, bounds}, &*object.mask});
      std::swap(masked.back(), masked[rng.SampleIndex(masked.size())]);
    }
  }
  if (masked.empty()) return {};

  MaskExamples examples{.targets =
                            std::vector<float>(static_cast<size_t>(count) * grid.GetValueCount())};
  for (int index = 0; index < count; ++index) {
    const BatchRegion& object = masked[index % masked.size()].first;
    examples.regions.push_back(
        {object.sample_index, cv::Rect(grid.GetRegion(JitterBox(object.box, rng)))});
  }
  tbb::parallel_for(size_t{0}, examples.regions.size(), [&](size_t index) {
    const Mask& mask = *masked[index % masked.size()].second;
    cv::Mat target;
    ResizeImage(DecodeMask(mask, examples.regions[index].box), {grid.side, grid.side})
        .convertTo(target, CV_32F, 1 / 255.0);
    grid.PackValues(target, std::span(examples.targets).subspan(index * grid.GetValueCount()));
  });
  return examples;
}

}  // namespace vinea
