#include "vinea/baselines/train_embedding.h"

#include <algorithm>
#include <optional>

#include "vinea/baselines/networks/embedder.h"
#include "vinea/core/error.h"
#include "vinea/core/option_check.h"
#include "vinea/infer/detector.h"
#include "vinea/track/flow_tracker.h"
#include "vinea/track/track_visits.h"

namespace vinea {
namespace {

// Crops at a higher rate are redundant.
constexpr double kCropsPerSecond = 5;
// With these, a video's crops take at most 600 MB.
constexpr size_t kMaxCropsPerTrack = 40;
constexpr size_t kMaxTracksPerVideo = 1000;

// Keeps only detected boxes, since a propagated box may contain only the occluding leaf.
void KeepDetectedBoxes(std::vector<Track>& tracks) {
  for (Track& track : tracks) {
    std::erase_if(track.boxes, [](const TrackBox& box) { return box.score <= 0; });
    track.boxes.resize(std::min(track.boxes.size(), kMaxCropsPerTrack));
  }
  std::erase_if(tracks, [](const Track& track) { return track.boxes.size() < 2; });
  tracks.resize(std::min(tracks.size(), kMaxTracksPerVideo));
}

std::vector<TrackCrops> ExtractTrackCrops(const std::filesystem::path& video,
                                          const std::vector<Track>& tracks,
                                          const Context& context) {
  std::vector<TrackCrops> crops(tracks.size());
  std::optional<Cropper> cropper;
  int cropped_frame = 0;
  VisitTracks(
      video, tracks,
      [&](const Frame& frame, size_t track, const TrackBox& box) {
        if (!cropper || frame.number != cropped_frame) cropper.emplace(*frame.image);
        cropped_frame = frame.number;
        crops[track].push_back(cropper->CropRegion(
            MakeCenteredBox(GetCenter(box.box), box.box.size() * kEmbeddingContext),
            cvRound(kEmbeddingSidePx * kEmbeddingContext)));
      },
      context);
  return crops;
}

}  // namespace

TrainEmbeddingSummary TrainEmbeddingOnVideos(const std::vector<std::filesystem::path>& videos,
                                             const TrainEmbeddingOptions& options,
                                             const std::filesystem::path& directory,
                                             const Context& context) {
  CheckRange("steps", options.steps, 1);
  const Model detector = LoadModel(options.model);
  const TrackerOptions tracker{.score_threshold = detector.score_threshold,
                               .count_background_rows = true};
  TrainEmbeddingSummary summary{.model_sha256 = detector.hash};
  EmbeddingJob job{.steps = options.steps};
  for (const std::filesystem::path& video : videos) {
    const TrackingResult tracking = FlowTracker(tracker).TrackVideo(
        video,
        {SelectFramesAtRate(kCropsPerSecond),
         MakeKeyframeDetector(MakeVideoDetector(
             detector, video, {.min_score = static_cast<float>(tracker.GetMinDetectionScore())},
             context))},
        context);
    std::vector<Track> tracks = ExtractTracks(tracking.counted);
    KeepDetectedBoxes(tracks);
    if (tracks.size() < 2) {
      throw InputError(
          "{}: has fewer than two bunches, so it gives no negative pairs. Remove it from the "
          "inputs.",
          video.string());
    }
    job.videos.push_back(ExtractTrackCrops(video, tracks, context));
    summary.track_count += tracks.size();
    for (const Track& track : tracks) summary.crop_count += track.boxes.size();
    summary.read_errors.append_range(tracking.pass.read_errors);
  }

  Model embedding = TrainEmbedding(job, context);
  embedding.trained_on = {
      fmt::format("{} crops along {} tracks of {} videos, with no labels; {} steps",
                  summary.crop_count, summary.track_count, videos.size(), job.steps)};
  embedding.licence = options.licence;
  SaveModel(embedding, directory / "embedding.safetensors");
  return summary;
}

}  // namespace vinea
