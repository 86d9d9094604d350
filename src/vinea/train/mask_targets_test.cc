#include "vinea/train/mask_targets.h"

#include <gtest/gtest.h>

#include "vinea/model/mask_head.h"

namespace vinea {
namespace {

constexpr MaskGrid kGrid;

TEST(SampleMaskExamples, TargetsAreAlignedWithTheirRegions) {
  const cv::Rect square(100, 40, 80, 120);
  const Annotation masked{
      .box = square,
      .mask = EncodeMask(cv::Mat::ones(square.size(), CV_8U), square.tl(), {320, 320})};
  const std::vector<std::vector<Annotation>> annotations = {{{.box = square}}, {masked}};
  Rng rng(1, 0);
  const MaskExamples examples = SampleMaskExamples(annotations, kGrid, 30, rng);
  ASSERT_EQ(examples.regions.size(), 30);
  for (size_t index = 0; index < 30; ++index) {
    const auto& [sample_index, region] = examples.regions[index];
    EXPECT_EQ(sample_index, 1);
    const cv::Mat target = kGrid.UnpackValues(
        std::span(examples.targets).subspan(index * kGrid.GetValueCount(), kGrid.GetValueCount()));
    const Box target_bounds = ComputeMaskBounds(EncodeMask(target > 0.5, {}, target.size()));
    EXPECT_GT(
        ComputeIou(ScaleBox(target_bounds, region.width / kGrid.side, region.height / kGrid.side) +
                       region.tl(),
                   Box(square) & region),
        0.95);
  }
  EXPECT_TRUE(SampleMaskExamples(std::span(annotations).first(1), kGrid, 30, rng).regions.empty());
}

}  // namespace
}  // namespace vinea
