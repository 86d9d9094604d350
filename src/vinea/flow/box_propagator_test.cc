#include "vinea/flow/box_propagator.h"

#include <gtest/gtest.h>

#include "vinea/flow/testing.h"

namespace vinea {
namespace {

const cv::Size kFrameSize(1280, 720);
const Box kUnboundedBox(-1e5, -1e5, 2e5, 2e5);

TEST(BoxPropagator, IgnoresMovingOccluder) {
  for (const int rate_hz : {10, 60}) {
    const double speed_scale = 10.0 / rate_hz;
    PlanarLayer bunch{{500, 300, 100, 160}, {10 * speed_scale, 0}};
    const PlanarLayer canopy{{-1e5, 100, 2e5, 450}, bunch.shift};
    PlanarLayer leaf{{180, 240, 300, 280}, {30 * speed_scale, 0}};
    BoxPropagator propagator(bunch.box);
    int occluded_frame_count = 0;
    for (int step = 0; step < 5 * rate_hz / 2; ++step) {
      const SparseFlow flow =
          MakeLayeredFlow(kFrameSize, {{kUnboundedBox, {2 * speed_scale, 0}}, canopy, leaf});
      occluded_frame_count += propagator.Propagate(flow).visible ? 0 : 1;
      bunch.box += bunch.shift;
      leaf.box += leaf.shift;
    }
    EXPECT_GT(ComputeIou(propagator.GetBox(), bunch.box), 0.95) << rate_hz;
    EXPECT_NEAR(occluded_frame_count, 1.2 * rate_hz, 0.3 * rate_hz);
  }
}

TEST(BoxPropagator, PropagatesOutOfFrameAndBack) {
  const Box start(1100, 300, 100, 160);
  BoxPropagator propagator(start);
  for (int step = 0; step < 10; ++step) {
    propagator.Propagate(MakeLayeredFlow(kFrameSize, {{kUnboundedBox, {30, 0}}}));
  }
  EXPECT_NEAR(propagator.GetBox().x, 1400, 1);
  for (int step = 0; step < 10; ++step) {
    propagator.Propagate(MakeLayeredFlow(kFrameSize, {{kUnboundedBox, {-30, 0}}}));
  }
  EXPECT_GT(ComputeIou(propagator.GetBox(), start), 0.98);
}

TEST(BoxPropagator, KeepsBoxUnchangedWithEmptyFlow) {
  BoxPropagator propagator({10, 20, 30, 40});
  EXPECT_FALSE(propagator.Propagate({}).visible);
  EXPECT_EQ(propagator.GetBox(), Box(10, 20, 30, 40));
}

TEST(Similarity, ComposesWithInverseToIdentity) {
  const Similarity transform{1.1F, {5, -7}};
  EXPECT_GT(ComputeIou(transform.ComputeInverse()(transform({10, 20, 30, 40})), {10, 20, 30, 40}),
            0.9999);
}

}  // namespace
}  // namespace vinea
