#include "vinea/synth/still_image.h"

#include <gtest/gtest.h>

#include "vinea/synth/style.h"

namespace vinea::synth {
namespace {

// One berry, 20 pixels in radius, in the middle of the frame, with a post `post_x_m` to its right.
std::vector<Annotation> RenderBerryBehindPost(float post_x_m) {
  const Point center(0, -1, 0);
  const Scene scene{.berries = {{.center = center, .radius_m = 0.01F, .bunch = 0}},
                    .rods = {{{post_x_m, -1.1F, -0.05F}, {post_x_m, -0.9F, -0.05F}, 0.02F}},
                    .bunches = {{center, kTwoPi / 2 * 0.01F * 0.01F}}};
  Rng rng(Stream::kRows, 0);
  return RenderImage(scene, SampleTypicalStyle(/*pergola=*/false, rng),
                     {{200, 100}, 2000, {0, -1, -1}})
      .bunches;
}

TEST(RenderImage, BoxCoversOnlyVisiblePart) {
  EXPECT_EQ(RenderBerryBehindPost(1).at(0).box, Box(80, 30, 40, 40));
  const Annotation half = RenderBerryBehindPost(0.02F).at(0);
  EXPECT_EQ(half.box, Box(80, 30, 20, 40));
  EXPECT_FALSE(half.crowd);
}

TEST(RenderImage, MarksBarelyVisibleBunchAndOmitsOccludedBunch) {
  EXPECT_TRUE(RenderBerryBehindPost(0.0135F).at(0).crowd);
  EXPECT_TRUE(RenderBerryBehindPost(0).empty());
}

}  // namespace
}  // namespace vinea::synth
