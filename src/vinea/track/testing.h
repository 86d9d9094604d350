#pragma once

// Synthetic sequences with exact flow, poses and travel, for *_test.cc files.

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "vinea/flow/testing.h"
#include "vinea/track/flow_tracker.h"
#include "vinea/track/tracklet_builder.h"

namespace vinea {

inline const Camera kTestCamera{{1280, 720}, 1000};
inline const cv::Size2d kBunchSizeM(0.1, 0.16);

// The detector's score by frame number; 0 is a miss.
using ScoreFunction = std::function<float(int)>;

// `score` from frame `first` to frame `last`, and otherwise `other_score`.
inline ScoreFunction MakeScores(int first, int last, float score = 0.7F, float other_score = 0) {
  return [=](int frame) { return first <= frame && frame <= last ? score : other_score; };
}

struct SyntheticObject {
  cv::Vec3d position_m;
  ScoreFunction get_score = [](int) { return 0.7F; };
  cv::Size2d size_m = kBunchSizeM;
};

// The camera moves along x, in front of foliage at a depth of 1 m. Each frame is a flow frame.
struct SyntheticSequence {
  std::vector<SyntheticObject> objects;
  int frame_count = 50;
  int keyframe_skip = 1;
  // The standard deviation of each detected edge, as a fraction of the box's side.
  double jitter = 0;
  int shot_boundary_frame = 0;
  bool has_poses = true;
  std::function<double(int)> get_camera_x_m = [](int frame) { return 0.02 * (frame - 1); };
  TrackerOptions options;

  [[nodiscard]] Pose GetPose(int frame) const { return {.center = {get_camera_x_m(frame), 0, 0}}; }

  [[nodiscard]] Box ProjectObject(const SyntheticObject& object, int frame) const {
    const cv::Vec3d point = GetPose(frame).TransformToCamera(object.position_m);
    return MakeCenteredBox(kTestCamera.Project(point),
                           object.size_m * (kTestCamera.focal_px / point[2]));
  }

  void GenerateFrames(const FrameSink& sink) const {
    const cv::Size size = kTestCamera.size;
    static const auto image = MakeImageSource(MakeRandomTexture(size, 1));
    std::vector<SyntheticObject> far_to_near = objects;
    std::ranges::stable_sort(far_to_near, {}, [](const auto& one) { return -one.position_m[2]; });
    cv::RNG rng(1);
    FrameRecord record{.size = size};
    for (int number = 1; number <= frame_count; ++number) {
      const int previous = std::max(number - 1, 1);
      const cv::Point2d shift(
          kTestCamera.focal_px * (get_camera_x_m(previous) - get_camera_x_m(number)), 0);
      record.time_s = (number - 1) / 10.0;
      record.is_keyframe = (number - 1) % keyframe_skip == 0;
      record.offset += shift / size.width;
      record.travel += std::abs(shift.x) / size.width;
      std::vector<PlanarLayer> layers = {{{{}, cv::Size2d(size)}, shift}};
      std::vector<Detection> detections;
      for (const SyntheticObject& object : far_to_near) {
        // Its surroundings are at its depth, so that a small box has enough flow points.
        const Box region = ProjectObject(object, previous);
        layers.push_back({MakeCenteredBox(GetCenter(region), region.size() + cv::Size2d(80, 80)),
                          shift / object.position_m[2]});
        const Box box = ProjectObject(object, number);
        const auto sample_noise = [&] {
          return cv::Point2d(rng.gaussian(jitter * box.width), rng.gaussian(jitter * box.height));
        };
        const float score = object.get_score(number);
        if (score > 0)
          detections.push_back({{box.tl() + sample_noise(), box.br() + sample_noise()}, score});
      }
      sink({{number, record.time_s, image},
            record,
            Pyramid(),
            MakeLayeredFlow(size, layers),
            number == shot_boundary_frame,
            record.is_keyframe ? std::optional(detections) : std::nullopt});
    }
  }

  [[nodiscard]] TrackingData CollectData() const {
    TrackletBuilder builder;
    TrackingResult result;
    GenerateFrames([&](const AnalyzedFrame& frame) {
      result.frames.push_back(frame.record);
      builder.AddFrame(frame, options);
      if (!has_poses) return;
      builder.frames.frames.back().camera = {0, kTestCamera, GetPose(frame.frame.number)};
    });
    builder.EndShot(options);
    return {std::move(result), std::move(builder.frames), std::move(builder.finished)};
  }

  [[nodiscard]] TrackingResult RunTracker() const {
    return AssociateTracklets(CollectData(), options);
  }
  [[nodiscard]] size_t CountBunches() const { return RunTracker().counted.size(); }

  [[nodiscard]] double ComputeMeanIou(const Track& track, const SyntheticObject& object) const {
    double sum = 0;
    for (const TrackBox& box : track.boxes) {
      sum += ComputeIou(box.box, ClipBox(ProjectObject(object, box.frame), kTestCamera.size));
    }
    return sum / static_cast<double>(track.boxes.size());
  }
};

}  // namespace vinea
