#include "vinea/count/detection_source.h"

#include <utility>

#include "vinea/infer/detector.h"
#include "vinea/infer/segmenter.h"
#include "vinea/track/external_detections.h"
#include "vinea/track/tracker_options.h"

namespace vinea {
namespace {

// A track has many frames to be detected in, so counting can use a smaller input scale.
constexpr float kCountingInputScale = 0.92F;

KeyframeRule MakeKeyframeRule(const CountOptions& options) {
  return options.detect_hz ? SelectFramesAtRate(*options.detect_hz) : KeyframeRule();
}

std::shared_ptr<const Detector> MakeDetector(const Model& model, const CountOptions& options,
                                             const Context& context) {
  options.Check();
  const TrackerOptions tracker{.score_threshold =
                                   options.min_score.value_or(model.score_threshold)};
  return std::make_shared<const Detector>(
      model,
      DetectorOptions{.min_score = static_cast<float>(tracker.GetMinDetectionScore()),
                      .input_scale = kCountingInputScale},
      context);
}

BoxSegmenter MakeBoxSegmenter(const Model& model, const CountOptions& options,
                              const Context& context) {
  if (!options.make_thumbnails || !CanSegment(model)) return {};
  return std::bind_front(&Segmenter::Segment,
                         std::make_shared<const Segmenter>(model, SegmenterOptions(), context));
}

}  // namespace

DetectionSource MakeModelSource(const Model& model, std::string name, const CountOptions& options,
                                const Context& context) {
  const auto make_keyframes = [detector = MakeDetector(model, options, context)](
                                  const Take& video, const CountOptions& video_options) {
    KeyframeRule rule = MakeKeyframeRule(video_options);
    if (video_options.causal) return MakeAdaptiveKeyframes(std::move(rule), detector);
    return Keyframes{std::move(rule), MakeKeyframeDetector(MakeVideoDetector(detector, video))};
  };
  return {.name = std::move(name),
          .classes = model.classes,
          .score_threshold = options.min_score.value_or(model.score_threshold),
          .make_keyframes = make_keyframes,
          .segment_box = MakeBoxSegmenter(model, options, context)};
}

DetectionSource MakeMotFileSource(const std::filesystem::path& path, const CountOptions& options,
                                  const Context& context) {
  options.Check();
  const auto file = std::make_shared<const BoxFile>(ReadDetections(path));
  const auto make_keyframes = [file](const Take&, const CountOptions& video_options) {
    return Keyframes{video_options.causal ? SelectFramesWithBoxes(file->boxes)
                                          : SelectFramesAtStride(file->boxes),
                     MakeKeyframeDetector(file->boxes)};
  };
  return {.name = path.filename().string(),
          .classes = {"bunch"},
          .score_threshold = options.min_score.value_or(EstimateScoreThreshold(file->boxes)),
          .make_keyframes = make_keyframes,
          .segment_box = MakeBoxSegmenter(LoadModel(kDefaultModel), options, context),
          .file = file};
}

DetectionSource MakeFunctionSource(ImageDetector detector, float score_threshold, std::string name,
                                   const CountOptions& options, const Context& context) {
  options.Check();
  const auto make_keyframes = [keyframe_detector = MakeKeyframeDetector(std::move(detector))](
                                  const Take&, const CountOptions& video_options) {
    return Keyframes{MakeKeyframeRule(video_options), keyframe_detector};
  };
  return {.name = std::move(name),
          .score_threshold = options.min_score.value_or(score_threshold),
          .make_keyframes = make_keyframes,
          .segment_box = MakeBoxSegmenter(LoadModel(kDefaultModel), options, context)};
}

Keyframes MakeOnlineKeyframes(const Model& model, const CountOptions& options,
                              const Context& context) {
  const auto detector = MakeDetector(model, options, context);
  return MakeAdaptiveKeyframes(MakeKeyframeRule(options), detector);
}

}  // namespace vinea
