#include "vinea/adapt/pseudo_labels.h"

#include <algorithm>
#include <map>

#include "vinea/adapt/frame_selection.h"
#include "vinea/adapt/label_boxes.h"
#include "vinea/adapt/pseudo_boxes.h"
#include "vinea/adapt/soft_labels.h"
#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/infer/detect_images.h"
#include "vinea/media/image_file.h"
#include "vinea/media/location_metadata.h"
#include "vinea/track/flow_tracker.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// The teacher's detections down to this score become soft labels.
constexpr float kMinSoftLabelScore = 0.1F;

DetectorOptions MakeTeacherOptions(Device device) {
  return {.min_score = kMinSoftLabelScore, .test_time_augmentation = true, .device = device};
}

// The frames of one video that get labels.
class LabeledFrames {
 public:
  LabeledFrames(const InputVideo& video, std::span<const int> numbers, const fs::path& directory) {
    for (const int number : numbers) {
      const std::string name = video.frame_prefix + FormatFrameFileName(number);
      images_[number] = {.id = number,
                         .name = name,
                         .path = directory / name,
                         .video = GetVideoName(video.path),
                         .frame = number};
    }
  }

  [[nodiscard]] bool Contains(const Frame& frame) const { return images_.contains(frame.number); }

  // Ignores the other frames. It may be called for different frames concurrently.
  void SaveFrame(const Frame& frame) {
    if (!Contains(frame)) return;
    AnnotatedImage& image = images_.at(frame.number);
    image.size = frame.image->GetSize();
    WriteFileAtomically(image.path, EncodeJpeg(frame.image->GetBgr(image.size), 95));
  }

  // The frames that were saved, each with the annotations of `get_labels(frame_number)`.
  [[nodiscard]] std::vector<AnnotatedImage> AttachLabels(
      const std::function<std::vector<Annotation>(int)>& get_labels) const {
    std::vector<AnnotatedImage> images;
    for (const auto& [number, image] : images_) {
      if (!image.size.empty()) images.emplace_back(image).annotations = get_labels(number);
    }
    return images;
  }

 private:
  std::map<int, AnnotatedImage> images_;
};

// Detects, tracks and saves the frames in one pass over the video.
std::vector<AnnotatedImage> LabelVideo(const VideoCount& count, int budget,
                                       const std::shared_ptr<const Detector>& teacher,
                                       float score_threshold, const fs::path& image_directory,
                                       const Context& context) {
  const std::vector<int> numbers = SelectFramesToLabel(count.keyframes, budget);
  LabeledFrames frames(count.video, numbers, image_directory);
  std::map<int, std::vector<Detection>> detections;
  for (const int number : numbers) detections[number] = {};
  const ImageDetector detect = MakeVideoDetector(teacher, count.video.path);
  const Keyframes keyframes{[&](const Frame& frame) { return frames.Contains(frame); },
                            [&](const Frame& frame) {
                              frames.SaveFrame(frame);
                              return detections.at(frame.number) = detect(*frame.image);
                            }};
  const FlowTracker tracker({.score_threshold = score_threshold});
  std::vector<Track> tracks =
      ExtractTracks(tracker.TrackVideo(count.video.path, keyframes, context).counted);
  for (Track& track : tracks) {
    for (TrackBox& track_box : track.boxes) track_box.score = track.score;
  }
  const auto tracked = GroupAnnotationsByFrame(tracks, count.result.last_frame);
  return frames.AttachLabels(
      [&](int number) { return BlendWithTracks(detections.at(number), tracked[number - 1]); });
}

// Near an annotated keyframe, a bunch that only the student detects may have entered the image
// since that keyframe, so its region is excluded from the loss.
std::vector<AnnotatedImage> PropagateManualAnnotations(const VideoCount& count, int budget,
                                                       const BoxFile& file,
                                                       const fs::path& image_directory,
                                                       const Context& context) {
  const int last_frame = count.result.last_frame;
  std::vector<int> keyframes;
  for (int frame = 1; frame <= std::ssize(file.boxes); ++frame) {
    if (!file.boxes[frame - 1].empty()) keyframes.push_back(frame);
  }
  if (keyframes.back() > last_frame) {
    throw InputError("{}: has boxes on frame {}, but {} has {} frames. Is it for another video?",
                     file.path.string(), keyframes.back(), count.video.path.string(), last_frame);
  }
  const std::vector<int> candidates =
      GetFramesNearKeyframes(keyframes, last_frame, count.result.frames_per_second);
  LabeledFrames frames(count.video, SubsampleEvenly(candidates, budget), image_directory);
  const PseudoBoxes propagated = PropagateKeyframeBoxes(
      count.video.path, {SelectFramesWithBoxes(file.boxes), MakeKeyframeDetector(file.boxes)},
      Geometry::kFlow, context, [&](const Frame& frame) { frames.SaveFrame(frame); });
  const auto student_annotations = GroupAnnotationsByFrame(count.result.tracks, last_frame);
  return frames.AttachLabels([&](int number) {
    std::vector<Annotation> labels = propagated.boxes[number - 1];
    if (std::ranges::binary_search(keyframes, number)) return labels;
    for (const Annotation& bunch : student_annotations[number - 1]) {
      const auto overlaps_bunch = [&](const Annotation& label) {
        return ComputeIou(label.box, bunch.box) > 0.3;
      };
      if (std::ranges::none_of(propagated.boxes[number - 1], overlaps_bunch)) {
        labels.push_back({.box = bunch.box, .crowd = true});
      }
    }
    return labels;
  });
}

Detections LabelImages(const std::vector<AnnotatedImage>& images, int budget, const Model& teacher,
                       Device device, const Context& context) {
  Detections predictions = DetectInImages(SubsampleEvenly(images, budget), teacher,
                                          {MakeTeacherOptions(device)}, context);
  for (AnnotatedImage& image : predictions.dataset.images) {
    for (Annotation& label : image.annotations) label.crowd = label.score < teacher.score_threshold;
  }
  return predictions;
}

void AddImages(const std::vector<AnnotatedImage>& images, const fs::path& image_directory,
               Dataset& dataset) {
  for (AnnotatedImage image : images) {
    const fs::path original_name = image.path.filename();
    image.name = original_name.string();
    for (int suffix = 2; fs::exists(image_directory / image.name); ++suffix) {
      image.name = fmt::format("{}-{}{}", original_name.stem().string(), suffix,
                               original_name.extension().string());
    }
    WriteFileAtomically(image_directory / image.name, ReadImageWithoutLocation(image.path));
    image.path = image_directory / image.name;
    dataset.images.push_back(std::move(image));
  }
}

}  // namespace

Detections GeneratePseudoLabels(const AdaptInputs& inputs, std::span<const VideoCount> counts,
                                const Model& teacher, const AdaptOptions& options,
                                const fs::path& image_directory, const Context& context) {
  Detections labels{{.classes = options.use_boxes ? inputs.labeled.classes : teacher.classes}};
  labels.dataset.licence = teacher.licence;
  const auto video_count = static_cast<int>(inputs.videos.size());
  if (labels.dataset.classes.size() != teacher.classes.size() &&
      (video_count > 0 || !inputs.images.empty())) {
    throw InputError(
        "the teacher has {} classes, but the labelled inputs have {}. Adapt on those alone first",
        teacher.classes.size(), labels.dataset.classes.size());
  }
  const int budget = std::max(
      2, options.image_budget / std::max(1, video_count + (inputs.images.empty() ? 0 : 1)));
  if (inputs.manual_annotations) {
    labels.dataset.images = PropagateManualAnnotations(
        counts.front(), budget, *inputs.manual_annotations, image_directory, context);
  } else if (video_count > 0) {
    const auto detector =
        std::make_shared<const Detector>(teacher, MakeTeacherOptions(options.device), context);
    for (const VideoCount& count : counts) {
      labels.dataset.images.append_range(
          LabelVideo(count, budget, detector, teacher.score_threshold, image_directory, context));
    }
  }
  if (!inputs.images.empty()) {
    Detections predictions = LabelImages(inputs.images, budget, teacher, options.device, context);
    AddImages(predictions.dataset.images, image_directory, labels.dataset);
    labels.read_errors = std::move(predictions.read_errors);
  }
  AddImages(inputs.labeled.images, image_directory, labels.dataset);
  // The ids of a single video's frames are their numbers.
  if (video_count != 1 || !inputs.videos.front().frame_prefix.empty()) {
    int64_t id = 0;
    for (AnnotatedImage& image : labels.dataset.images) image.id = ++id;
  }
  if (!CanSegment(teacher) || labels.dataset.images.empty()) return labels;

  MaskOptions masks{.refine = MakeMaskRefiner(options.refine),
                    .crowds = false,
                    .refine_boxes = !options.use_boxes && !inputs.manual_annotations};
  masks.segmenter.device = options.device;
  Detections masked = AddMasks(std::move(labels.dataset), teacher, masks, context);
  masked.read_errors.insert_range(masked.read_errors.begin(), labels.read_errors);
  return masked;
}

}  // namespace vinea
