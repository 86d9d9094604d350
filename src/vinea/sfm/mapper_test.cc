#include "vinea/sfm/mapper.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "vinea/sfm/trajectory_testing.h"

namespace vinea {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

// Observes synthetic points at 10 Hz, with noise. A tenth are outliers, like swaying leaves.
class SyntheticSequence {
 public:
  explicit SyntheticSequence(uint64_t seed, double relative_focal_length = 0.7, double radial = 0,
                             const ReconstructOptions& options = {})
      : rng_(seed),
        camera_{{960, 540}, 960 * relative_focal_length, {radial, 0}},
        mapper_(options) {}

  // Each frame translates by `step` and rotates to the right by `yaw_rad`.
  SyntheticSequence& MoveCamera(int frames, const cv::Vec3d& step, double yaw_rad = 0) {
    for (int i = 0; i < frames; ++i) {
      position_ += step;
      yaw_rad_ += yaw_rad;
      const auto time = static_cast<double>(trajectory_.size());
      Pose pose{.center = position_ + cv::Vec3d(0, std::sin(time), std::cos(0.7 * time)) * 0.003};
      cv::Rodrigues(cv::Vec3d(0.02 * std::sin(0.2 * time), -yaw_rad_, 0.02 * std::cos(0.3 * time)),
                    pose.rotation);
      RenderFrame(pose);
    }
    return *this;
  }

  SyntheticSequence& InsertCut() {
    points_.clear();
    return *this;
  }

  Reconstruction Finish() { return std::move(mapper_).Finish(); }
  [[nodiscard]] const std::vector<cv::Vec3d>& GetTrajectory() const { return trajectory_; }
  [[nodiscard]] const Mapper& GetMapper() const { return mapper_; }

 private:
  void RenderFrame(const Pose& pose) {
    TrackedFrame frame{0.1 * static_cast<double>(trajectory_.size()), camera_.size, 1,
                       points_.empty()};
    const cv::Rect2d image_bounds({}, cv::Size2d(camera_.size));
    std::erase_if(points_, [&](const auto& point) {
      return !image_bounds.contains(camera_.Project(pose.TransformToCamera(point.second)));
    });
    while (points_.size() < 120) {
      const cv::Point2d pixel(rng_.uniform(0.0, 960.0), rng_.uniform(0.0, 540.0));
      const double depth = rng_.uniform(0.9, 1.4) * (next_id_ % 4 == 0 ? 3 : 1);
      points_[next_id_++] = pose.TransformToWorld(camera_.Unproject(pixel) * depth);
    }
    for (const auto& [id, point] : points_) {
      const double noise_px = id % 10 == 1 ? 10 : 0.3;
      const cv::Point2d noise{rng_.gaussian(noise_px), rng_.gaussian(noise_px)};
      frame.observations.push_back({id, camera_.Project(pose.TransformToCamera(point)) + noise});
    }
    for (const int outlier_id : mapper_.Add(frame)) points_.erase(outlier_id);
    trajectory_.push_back(pose.center);
  }

  cv::RNG rng_;
  Camera camera_;
  Mapper mapper_;
  std::map<int, cv::Vec3d> points_;
  int next_id_ = 0;
  cv::Vec3d position_;
  double yaw_rad_ = 0;
  std::vector<cv::Vec3d> trajectory_;
};

const cv::Vec3d kLateralStep(0.05, 0, 0);

auto MatchesSegment(CameraMotion camera_motion, bool has_poses) {
  return testing::AllOf(
      Field(&Segment::camera_motion, camera_motion),
      Field(&Segment::submap_index, testing::Property(&std::optional<int>::has_value, has_poses)));
}

TEST(Mapper, RecoversTrajectoryAndIntrinsicsFarFromPrior) {
  for (const auto& [relative_focal_length, radial] :
       {std::pair(0.5, -0.08), {0.7, 0.0}, {1.1, 0.05}}) {
    SyntheticSequence sequence(1, relative_focal_length, radial);
    sequence.MoveCamera(60, kLateralStep)
        .MoveCamera(10, {0, 0, -0.03})
        .MoveCamera(60, -kLateralStep);
    const Reconstruction result = sequence.Finish();
    EXPECT_LT(ComputeTrajectoryError(result, sequence.GetTrajectory()).max, 0.005)
        << relative_focal_length;
    EXPECT_NEAR(result.FindPosedFrame(130)->camera.focal_px / 960, relative_focal_length,
                0.05 * relative_focal_length);
    EXPECT_NEAR(result.FindPosedFrame(130)->camera.ComputeDistortionFactor(0.2), 1 + 0.2 * radial,
                0.003);
  }
}

TEST(Mapper, TracksTranslationInAnyDirection) {
  cv::RNG rng(2);
  for (uint64_t seed = 1; seed <= 12; ++seed) {
    const double heading = rng.uniform(0.0, 2 * CV_PI);
    SyntheticSequence sequence(seed);
    sequence.MoveCamera(
        40, cv::Vec3d(std::cos(heading), 0, std::sin(heading)) * rng.uniform(0.02, 0.08),
        rng.uniform(-0.01, 0.01));
    EXPECT_LT(ComputeTrajectoryError(sequence.Finish(), sequence.GetTrajectory()).max, 0.01)
        << seed;
  }
}

TEST(Mapper, KeepsSubmapThroughPauseAndReportsIt) {
  // The second pause exceeds the mapper's limit on pending frames.
  for (const int pause : {30, 1000}) {
    SyntheticSequence sequence(3);
    sequence.MoveCamera(30, kLateralStep).MoveCamera(pause, {}).MoveCamera(30, kLateralStep);
    const Reconstruction result = sequence.Finish();
    EXPECT_LT(ComputeTrajectoryError(result, sequence.GetTrajectory()).max, 0.005);
    ASSERT_THAT(result.segments, ElementsAre(MatchesSegment(CameraMotion::kTranslating, true),
                                             MatchesSegment(CameraMotion::kStationary, true),
                                             MatchesSegment(CameraMotion::kTranslating, true)));
    EXPECT_NEAR(result.segments[1].from_s, 3, 0.5);
    EXPECT_NEAR(result.segments[1].to_s, 3 + 0.1 * pause, 0.6);
    EXPECT_THAT(DescribeSegments(result.segments), ElementsAre(HasSubstr("stands still")));
  }
}

TEST(Mapper, LocalizesEarlyFramesAfterInitialization) {
  SyntheticSequence sequence(4);
  EXPECT_FALSE(sequence.MoveCamera(30, {}).GetMapper().GetLatestFrame());
  EXPECT_TRUE(sequence.MoveCamera(30, kLateralStep).GetMapper().GetLatestFrame());
  EXPECT_LT(ComputeTrajectoryError(sequence.Finish(), sequence.GetTrajectory()).max, 0.005);
}

TEST(Mapper, DoesNotInitializeWithoutTranslation) {
  for (const double relative_focal_length : {0.45, 0.7, 1.2}) {
    const Reconstruction result = SyntheticSequence(5, relative_focal_length)
                                      .MoveCamera(30, {})
                                      .MoveCamera(80, {}, 0.03)
                                      .Finish();
    EXPECT_THAT(result.segments, ElementsAre(MatchesSegment(CameraMotion::kStationary, false),
                                             MatchesSegment(CameraMotion::kRotating, false)))
        << relative_focal_length;
  }
}

TEST(Mapper, StartsNewSubmapAfterRotatingAway) {
  const Reconstruction result = SyntheticSequence(6)
                                    .MoveCamera(30, kLateralStep)
                                    .MoveCamera(80, {}, CV_PI / 80)
                                    .MoveCamera(30, -kLateralStep)
                                    .Finish();
  EXPECT_EQ(result.FindPosedFrame(1)->submap_index, 0);
  EXPECT_EQ(result.FindPosedFrame(140)->submap_index, 1);
  EXPECT_THAT(result.segments, testing::Contains(MatchesSegment(CameraMotion::kRotating, false)));
}

TEST(Mapper, StartsNewSubmapAtShotBoundary) {
  const Reconstruction result = SyntheticSequence(7)
                                    .MoveCamera(30, kLateralStep)
                                    .InsertCut()
                                    .MoveCamera(30, kLateralStep)
                                    .Finish();
  ASSERT_EQ(result.segments.size(), 2);
  EXPECT_EQ(result.segments[1].first_frame, 31);
  EXPECT_EQ(result.segments[1].submap_index, 1);
  EXPECT_THAT(DescribeSegments(result.segments), ElementsAre(HasSubstr("At 3.0 s (frame 31)")));
}

TEST(Mapper, RetainsPointsOnlyWithKeepPoints) {
  EXPECT_TRUE(SyntheticSequence(8).MoveCamera(60, kLateralStep).Finish().points.empty());
  const Reconstruction result =
      SyntheticSequence(8, 0.7, 0, {.keep_points = true}).MoveCamera(60, kLateralStep).Finish();
  EXPECT_GT(result.points.size(), 200);
  EXPECT_LT(ComputeMeanReprojectionErrorPx(result), 0.6);
}

}  // namespace
}  // namespace vinea
