#include "vinea/core/mask.h"

#include <gtest/gtest.h>

#include <opencv2/core.hpp>

namespace vinea {
namespace {

TEST(Mask, RunsAreColumnMajorAndStartWithBackground) {
  const cv::Mat1b pixels({2, 2}, {1, 1, 1, 0});
  EXPECT_EQ(EncodeMask(pixels, {0, 0}, {2, 2}).runs, (std::vector<uint32_t>{0, 3, 1}));
  EXPECT_EQ(EncodeMask(pixels, {1, 2}, {4, 3}).runs, (std::vector<uint32_t>{5, 1, 2, 1, 3}));
  EXPECT_EQ(EncodeMask({}, {}, {4, 3}).runs, std::vector<uint32_t>{12});
}

TEST(Mask, MatchesDenseMaskOperations) {
  cv::RNG rng(1);
  for (int trial = 0; trial < 300; ++trial) {
    const cv::Size size(rng.uniform(1, 9), rng.uniform(1, 9));
    const auto make_random_mask = [&] {
      cv::Mat noise(size, CV_8U);
      rng.fill(noise, cv::RNG::UNIFORM, 0, 10);
      return cv::Mat(noise < rng.uniform(0, 11));
    };
    const cv::Mat a = make_random_mask();
    const cv::Mat b = make_random_mask();
    const Mask mask = EncodeMask(a, {}, size);
    const Mask other = EncodeMask(b, {}, size);
    EXPECT_EQ(ComputeMaskArea(mask), cv::countNonZero(a));
    EXPECT_EQ(ComputeIntersectionArea(mask, other), cv::countNonZero(a & b));
    EXPECT_EQ(ComputeMaskUnion(mask, other), EncodeMask(a | b, {}, size));

    cv::Rect bounds;
    for (int i = 0; i < size.area(); ++i) {
      if (a.data[i] != 0) bounds |= cv::Rect(i % size.width, i / size.width, 1, 1);
    }
    EXPECT_EQ(ComputeMaskBounds(mask), bounds);
    EXPECT_EQ(EncodeMask(DecodeMask(mask, bounds), bounds.tl(), size), mask);

    const cv::Mat padded = DecodeMask(mask, {-2, -1, size.width + 3, size.height + 4});
    EXPECT_EQ(cv::countNonZero(padded), cv::countNonZero(a));
    EXPECT_EQ(cv::countNonZero(padded(cv::Rect({2, 1}, size)) != a), 0);
  }
}

}  // namespace
}  // namespace vinea
