#include "vinea/adapt/label_boxes.h"

#include <tbb/concurrent_set.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "vinea/adapt/pseudo_boxes.h"
#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/option_check.h"
#include "vinea/dataset/io.h"
#include "vinea/infer/detect_images.h"
#include "vinea/infer/detector.h"
#include "vinea/media/image_file.h"
#include "vinea/sfm/correspondences.h"
#include "vinea/track/external_detections.h"
#include "vinea/track/flow_tracker.h"
#include "vinea/track/reconstruct_video.h"

namespace vinea {
namespace {

using FrameCallback = std::function<void(const Frame&)>;

PseudoBoxes PropagateByFlow(const std::filesystem::path& video, const Keyframes& keyframes,
                            const FrameCallback& on_frame, const Context& context) {
  const TrackerOptions options{.score_threshold = 0, .has_exact_boxes = true};
  TrackingResult tracked = AssociateTracklets(
      CollectTrackingData(video, keyframes, options, context, on_frame), options);
  auto boxes = GroupAnnotationsByFrame(ExtractTracks(std::move(tracked.counted)),
                                       static_cast<int>(tracked.frames.size()));
  return {std::move(tracked.frames), std::move(boxes), std::move(tracked.warnings),
          std::move(tracked.pass.read_errors)};
}

std::vector<Annotation> MakeClippedAnnotations(cv::Size size,
                                               const std::vector<Detection>& detections) {
  std::vector<Annotation> annotations;
  for (const Detection& detection : detections) {
    const Box box = ClipBox(detection.box, size);
    if (!box.empty()) annotations.push_back({box, detection.category, detection.score});
  }
  return annotations;
}

PseudoBoxes PropagateBySfm(const std::filesystem::path& video, const Keyframes& keyframes,
                           const std::filesystem::path& colmap, const FrameCallback& on_frame,
                           const Context& context) {
  ReconstructedVideo reconstructed = ReconstructVideo(video, keyframes, colmap, context, on_frame);
  const std::vector<Observations> points = ExtractCorrespondences(reconstructed.reconstruction);
  std::vector<std::vector<Annotation>> boxes(reconstructed.result.frames.size());
  for (const DetectedFrame& keyframe : reconstructed.keyframes) {
    const size_t first = keyframe.number - 1;
    boxes[first] =
        MakeClippedAnnotations(reconstructed.result.frames[first].size, keyframe.detections);
    for (size_t later = first + 1;
         later < boxes.size() && !reconstructed.result.frames[later].is_keyframe; ++later) {
      boxes[later] = MakeClippedAnnotations(
          reconstructed.result.frames[later].size,
          PropagateByMatches(keyframe.detections, MatchObservations(points[first], points[later])));
    }
  }
  return {std::move(reconstructed.result.frames), std::move(boxes),
          std::move(reconstructed.result.warnings),
          std::move(reconstructed.result.pass.read_errors)};
}

struct FeaturePropagationState {
  const Keyframes& keyframes;
  const FrameCallback& on_frame;
  std::shared_ptr<const FeatureKeyframe> last_keyframe;
  PseudoBoxes result;
};

class FeaturePropagationTask final : public FrameTask {
 public:
  FeaturePropagationTask(Frame frame, FeaturePropagationState& state)
      : state_(state), frame_(std::move(frame)), is_keyframe_(state.keyframes.rule(frame_)) {}

  void PrepareFrame() override {
    features_ = DetectSiftFeatures(*frame_.image);
    if (is_keyframe_) boxes_ = state_.keyframes.detector(frame_);
    if (state_.on_frame) state_.on_frame(frame_);
  }

  void LinkToPreviousFrame() override {
    if (is_keyframe_) state_.last_keyframe = std::make_shared<FeatureKeyframe>(boxes_, features_);
    keyframe_ = state_.last_keyframe;
  }

  void CompareWithPreviousFrame() override {
    if (!is_keyframe_ && keyframe_) boxes_ = PropagateByFeatures(*keyframe_, features_);
  }

  void CollectResults() override {
    const cv::Size size = frame_.image->GetSize();
    // The unreadable images before this frame keep their numbers.
    state_.result.frames.resize(frame_.number - 1, {frame_.time_s, size});
    state_.result.boxes.resize(frame_.number - 1);
    state_.result.frames.push_back({frame_.time_s, size, is_keyframe_});
    state_.result.boxes.push_back(MakeClippedAnnotations(size, boxes_));
  }

 private:
  FeaturePropagationState& state_;
  Frame frame_;
  bool is_keyframe_;
  Features features_;
  std::shared_ptr<const FeatureKeyframe> keyframe_;
  std::vector<Detection> boxes_;
};

PseudoBoxes PropagateBySift(const std::filesystem::path& video, const Keyframes& keyframes,
                            const FrameCallback& on_frame, const Context& context) {
  FeaturePropagationState state{keyframes, on_frame};
  const VideoPass pass = ProcessFrames(
      video, "Matching features",
      [&](Frame frame) {
        return std::make_unique<FeaturePropagationTask>(std::move(frame), state);
      },
      context);
  state.result.read_errors = pass.read_errors;
  return std::move(state.result);
}

// Warns if --skip leaves manual annotations unused, and throws InputError if it leaves all unused.
void CheckAnnotationsAgainstSkip(const BoxFile& file, int skip,
                                 std::vector<std::string>& warnings) {
  int used_count = 0;
  int unused_count = 0;
  for (size_t i = 0; i < file.boxes.size(); ++i) {
    if (!file.boxes[i].empty()) ++(i % skip == 0 ? used_count : unused_count);
  }
  if (unused_count == 0) return;
  const std::string message = fmt::format(
      "{}: a skip of {} makes frames 1, {}, {} and so on the keyframes, which leaves the boxes of "
      "{} other frames unused. Leave out --skip to use them all.",
      file.path.string(), skip, 1 + int64_t{skip}, 1 + 2 * int64_t{skip}, unused_count);
  if (used_count == 0) throw InputError("{}", message);
  warnings.push_back(message);
}

Dataset MakeDataset(PseudoBoxes& propagated, std::vector<std::string> classes,
                    const std::string& video) {
  Dataset dataset{std::move(classes)};
  for (int frame = 1; frame <= std::ssize(propagated.frames); ++frame) {
    dataset.images.push_back({.id = frame,
                              .name = FormatFrameFileName(frame),
                              .size = propagated.frames[frame - 1].size,
                              .video = video,
                              .frame = frame,
                              .annotations = std::move(propagated.boxes[frame - 1])});
  }
  return dataset;
}

}  // namespace

PseudoBoxes PropagateKeyframeBoxes(const std::filesystem::path& video, const Keyframes& keyframes,
                                   Geometry geometry, const Context& context,
                                   const FrameCallback& on_frame,
                                   const std::filesystem::path& colmap) {
  if (geometry == Geometry::kSfm)
    return PropagateBySfm(video, keyframes, colmap, on_frame, context);
  return geometry == Geometry::kFlow ? PropagateByFlow(video, keyframes, on_frame, context)
                                     : PropagateBySift(video, keyframes, on_frame, context);
}

void LabelBoxesOptions::Check() const {
  CheckRange("skip", skip, 1);
  CheckRange("min_score", min_score, 0.01, 1);
  if (keyframes && (min_score || model != LabelBoxesOptions().model)) {
    throw InputError("--keyframes replaces a detector. Leave out --model and --min-score.");
  }
  if (colmap && geometry != Geometry::kSfm) {
    throw InputError("Only --geometry sfm reads --colmap. Add the one, or leave out the other.");
  }
}

LabelBoxesSummary LabelBoxes(const std::filesystem::path& video, const LabelBoxesOptions& options,
                             const std::filesystem::path& directory, const Context& context) {
  options.Check();
  LabelBoxesSummary summary;
  Keyframes keyframes{SelectEveryNthFrame(options.skip.value_or(LabelBoxesOptions::kDefaultSkip))};
  std::vector<std::string> classes = {"grape"};
  std::string licence;
  BoxFile manual_annotations;
  if (options.keyframes) {
    manual_annotations = ReadManualAnnotations(*options.keyframes);
    keyframes.detector = MakeKeyframeDetector(manual_annotations.boxes);
    if (options.skip) {
      CheckAnnotationsAgainstSkip(manual_annotations, *options.skip, summary.warnings);
    } else {
      keyframes.rule = SelectFramesWithBoxes(manual_annotations.boxes);
    }
  } else {
    const Model model = LoadModel(options.model);
    const float min_score = options.min_score.value_or(LabelBoxesOptions::kScoreThresholdFactor *
                                                       model.score_threshold);
    keyframes.detector =
        MakeKeyframeDetector(MakeVideoDetector(model, video, {.min_score = min_score}, context));
    classes = model.classes;
    licence = model.licence;
    summary.model_sha256 = model.hash;
  }

  tbb::concurrent_set<int> readable_frames;
  PseudoBoxes propagated = PropagateKeyframeBoxes(
      video, keyframes, options.geometry, context,
      [&](const Frame& frame) {
        readable_frames.insert(frame.number);
        if (!options.images) return;
        WriteFileAtomically(directory / "images" / FormatFrameFileName(frame.number),
                            EncodeJpeg(frame.image->GetBgr(frame.image->GetSize())));
      },
      options.colmap.value_or(""));

  Dataset dataset = MakeDataset(propagated, std::move(classes), GetVideoName(video));
  dataset.licence = licence;
  std::erase_if(dataset.images, [&](const AnnotatedImage& image) {
    return !readable_frames.contains(image.frame);
  });
  summary.frame_count = static_cast<int>(dataset.images.size());
  for (const AnnotatedImage& image : dataset.images)
    summary.box_count += std::ssize(image.annotations);
  summary.warnings.append_range(propagated.shot_boundary_warnings);
  if (options.keyframes)
    CheckBoxesAgainstVideo(manual_annotations, propagated.frames, summary.warnings);
  summary.read_errors = propagated.read_errors;
  WriteCoco(dataset, directory / "annotations.json");
  return summary;
}

}  // namespace vinea
