#include "vinea/sfm/reconstructor.h"

#include <algorithm>
#include <utility>

#include "vinea/sfm/colmap_poses.h"
#include "vinea/sfm/mapper.h"
#include "vinea/sfm/point_tracker.h"

namespace vinea {
namespace {

// The position noise of an inlier track, in tracking pixels.
constexpr double kTrackingNoisePx = 0.5;

void SampleColors(const ImageSource& image_source, cv::Size size, Observations& observations) {
  const cv::Mat3b bgr = image_source.GetBgr(size);
  const cv::Size2d frame = image_source.GetSize();
  for (Observation& observation : observations) {
    const auto to_pixel_index = [](double fraction, int length) {
      return std::clamp(cvFloor(fraction * length), 0, length - 1);
    };
    observation.bgr = bgr(to_pixel_index(observation.pixel.y / frame.height, size.height),
                          to_pixel_index(observation.pixel.x / frame.width, size.width));
  }
}

// Whether `track` extends to a frame in which its 3D point, if it has one, may be invalid.
bool NeedsTrack2d(const std::vector<PointObservation>& track,
                  const std::vector<Segment>& segments) {
  const Segment& first =
      *std::ranges::lower_bound(segments, track.front().frame, {}, &Segment::last_frame);
  return first.camera_motion != CameraMotion::kTranslating || first.last_frame < track.back().frame;
}

}  // namespace

struct Reconstructor::State {
  explicit State(const ReconstructOptions& options)
      : keep_points(options.keep_points),
        tracker(options.points, options.high_resolution),
        mapper(options) {
    if (!options.colmap.empty()) colmap.emplace(options.colmap);
  }

  bool keep_points;
  PointTracker tracker;
  Mapper mapper;
  std::optional<ColmapPoses> colmap;
  // Indexed by track id, if `keep_points` is set.
  std::vector<std::vector<PointObservation>> tracks;
};

Reconstructor::Reconstructor(const ReconstructOptions& options)
    : state_(std::make_unique<State>(options)) {}
Reconstructor::Reconstructor(Reconstructor&&) noexcept = default;
Reconstructor& Reconstructor::operator=(Reconstructor&&) noexcept = default;
Reconstructor::~Reconstructor() = default;

void Reconstructor::Add(const Frame& frame, const Pyramid& pyramid, const SparseFlow& flow,
                        bool is_shot_boundary) {
  auto& [keep_points, tracker, mapper, colmap, tracks] = *state_;
  if (colmap) {
    colmap->Add(frame, flow, is_shot_boundary);
    return;
  }
  if (is_shot_boundary) tracker.DropAllTracks();
  Observations observations = tracker.Add(*frame.image, pyramid, flow);
  if (keep_points) {
    SampleColors(*frame.image, pyramid.levels.front().size(), observations);
    for (const Observation& observation : observations) {
      if (observation.id >= std::ssize(tracks)) tracks.resize(observation.id + 1);
      tracks[observation.id].push_back({frame.number, observation.pixel});
    }
  }
  tracker.DropTracks(mapper.Add({.time_s = frame.time_s,
                                 .size = pyramid.frame_size,
                                 .noise_px = kTrackingNoisePx * tracker.GetPixelSize(),
                                 .is_shot_boundary = is_shot_boundary,
                                 .observations = std::move(observations)}));
}

std::optional<PosedFrame> Reconstructor::GetLatestFrame() const {
  return state_->mapper.GetLatestFrame();
}

Reconstruction Reconstructor::Finish() && {
  if (state_->colmap) return std::move(*state_->colmap).Finish();
  Reconstruction result = std::move(state_->mapper).Finish();
  result.tracks_2d = std::move(state_->tracks);
  std::erase_if(result.tracks_2d, [&](const std::vector<PointObservation>& track) {
    return track.size() < 2 || !NeedsTrack2d(track, result.segments);
  });
  return result;
}

}  // namespace vinea
