#include "vinea/infer/detector.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "vinea/core/median.h"
#include "vinea/core/option_check.h"
#include "vinea/infer/input_size.h"
#include "vinea/infer/onnx_detector.h"
#include "vinea/media/take_reader.h"
#include "vinea/model/box_head.h"
#include "vinea/model/onnx_layers.h"

namespace vinea {
namespace {

// A scale-estimation pass within this factor of the selected input size is reused in the fusion.
constexpr float kMaxReuseSizeRatio = 1.45F;
// Relative to the initial input size. Small enough that even a close-up bunch fits the receptive
// field.
constexpr float kMinInputScale = 0.32F;
constexpr int kSizeEstimationFrameCount = 5;
// Each is an input scale, and whether the image is flipped horizontally.
constexpr std::array<std::pair<float, bool>, 4> kTestTimeAugmentations = {
    {{0.75F, true}, {1.0F, false}, {1.0F, true}, {1.3F, false}}};
// The weight of the large member's single pass, relative to one pass of the base member.
constexpr float kLargeMemberWeight = 3;
// The cost of attention grows with the fourth power of the size.
constexpr float kMaxLargeMemberInputPx = 720;

// True for a uniform image, as from a covered lens. No training sample is uniform, and a network
// may predict false positives at its borders.
bool IsBlank(const cv::Mat& rgb) {
  constexpr double kMaxBlankStdDev = 1;
  cv::Scalar std_dev;
  cv::Scalar mean;
  constexpr int kRowStep = 8;
  const cv::Mat sampled_rows(rgb.rows / kRowStep, rgb.cols, rgb.type(), rgb.data,
                             kRowStep * rgb.step[0]);
  cv::meanStdDev(sampled_rows, mean, std_dev);
  return cv::norm(std_dev, cv::NORM_INF) < kMaxBlankStdDev;
}

}  // namespace

void DetectorOptions::Check() const {
  CheckRange("min_score", min_score, 0, 1);
  CheckRange("input_px", input_px, 64, Model::kMaxInputPx);
}

Detector::EnsembleMember::EnsembleMember(const Model& model, Device device, const Context& context)
    : onnx(model.onnx),
      architecture(onnx ? nullptr : &FindArchitecture(model.architecture)),
      class_count(static_cast<int>(model.classes.size())),
      stride_px(onnx ? onnx->side_multiple_px / 2 : architecture->stride_px),
      initial_input_px(model.input_px),
      object_px(onnx ? onnx->object_px : model.zoom * architecture->object_px),
      network(onnx ? Network(onnx->graph, device, onnx->file_name)
                   : Network(BuildOnnx(model, Head::kBoxes, context), device)) {}

Detector::Detector(const Model& model, const DetectorOptions& options, const Context& context)
    : min_score_(options.min_score.value_or(model.score_threshold)),
      input_px_(options.input_px),
      input_scale_(options.input_scale),
      test_time_augmentation_(options.test_time_augmentation || !model.ensemble_members.empty()),
      base_member_(model.ensemble_members.empty() ? model : model.ensemble_members.front(),
                   options.device, context) {
  options.Check();
  if (!model.ensemble_members.empty()) large_member_.emplace(model, options.device, context);
  if (!model.onnx || !model.onnx->IsLetterboxed()) return;
  if (input_px_ && model.onnx->has_static_input) {
    throw OptionError(
        "input_px cannot be set, since {} has a static input of {}x{}. Export it with another "
        "imgsz, or with dynamic=True",
        model.onnx->file_name, model.onnx->letterbox_size.width, model.onnx->letterbox_size.height);
  }
  // The file states no object size, so it runs once per image, at the size that it was trained at.
  input_px_ = input_px_.value_or(model.input_px);
  test_time_augmentation_ = false;
}

ForwardPassResult Detector::RunForwardPass(const EnsembleMember& member, const ImageSource& source,
                                           float input_px, bool flipped) const {
  const OnnxDetector* onnx = member.onnx.get();
  if (onnx != nullptr && onnx->IsLetterboxed()) {
    return {DetectLetterboxed(*onnx, member.network, member.class_count, source, input_px,
                              std::max(min_score_, GetMinVotingScore(0))),
            input_px};
  }
  const cv::Size image_size = source.GetSize();
  const cv::Size input = RoundToStride(
      cv::Size2d(image_size) * (input_px / ComputeSidePx(image_size)), member.stride_px);
  cv::Mat rgb;
  cv::cvtColor(source.GetBgr(input), rgb, cv::COLOR_BGR2RGB);
  if (IsBlank(rgb)) return {{}, input_px};
  if (flipped) cv::flip(rgb, rgb, 1);

  const float min_voting_score = GetMinVotingScore(min_score_);
  std::vector<Detection> candidates;
  const std::vector<float> output = member.network.Run(rgb);
  for (Detection detection :
       onnx != nullptr
           ? DecodeOnnxOutput(*onnx, member.class_count, output, min_voting_score)
           : member.architecture->box_head->decode({input, member.stride_px, member.class_count},
                                                   output, min_voting_score)) {
    Box box = ClipBox(detection.box, input);
    if (!(box.area() >= 1)) continue;
    if (flipped) box.x = input.width - box.br().x;
    detection.box = ScaleBox(box, static_cast<double>(image_size.width) / input.width,
                             static_cast<double>(image_size.height) / input.height);
    candidates.push_back(detection);
  }
  if (onnx != nullptr && onnx->output == OnnxDetector::Output::kDetections)
    return {std::move(candidates), input_px};
  return {ApplySoftNms(std::move(candidates), {.min_score = min_voting_score}), input_px};
}

Detector::ScaleEstimate Detector::EstimateObjectScale(const ImageSource& source) const {
  ScaleEstimate estimate;
  std::vector<Detection> detections;
  for (const float scale : {kMinInputScale, 0.5F, 1.0F}) {
    estimate.passes.push_back(
        RunForwardPass(base_member_, source, scale * base_member_.initial_input_px, false));
    detections.append_range(estimate.passes.back().boxes);
  }
  estimate.best_input_px =
      EstimateInputPx(detections, source.GetSize(), input_scale_ * base_member_.object_px,
                      base_member_.initial_input_px);
  return estimate;
}

std::vector<Detection> Detector::Detect(const ImageSource& source, float input_px) const {
  std::vector<ForwardPassResult> passes;
  if (test_time_augmentation_) {
    for (const auto& [scale, flipped] : kTestTimeAugmentations) {
      passes.push_back(RunForwardPass(base_member_, source, scale * input_px, flipped));
    }
  } else {
    passes.push_back(RunForwardPass(base_member_, source, input_px, false));
  }
  if (large_member_) {
    const float large_input_px = input_px * large_member_->object_px / base_member_.object_px;
    passes.push_back(RunForwardPass(*large_member_, source,
                                    std::min(large_input_px, kMaxLargeMemberInputPx), false));
    passes.back().weight = kLargeMemberWeight;
  }
  return FuseWeightedBoxes(passes, min_score_);
}

std::vector<Detection> Detector::Detect(const ImageSource& source) const {
  if (input_px_) return Detect(source, *input_px_);
  auto [passes, input_px] = EstimateObjectScale(source);
  if (test_time_augmentation_) return Detect(source, input_px);
  std::erase_if(passes, [&](const ForwardPassResult& pass) {
    return std::max(pass.input_px / input_px, input_px / pass.input_px) > kMaxReuseSizeRatio;
  });
  passes.push_back(RunForwardPass(base_member_, source, input_px, true));
  return FuseWeightedBoxes(passes, min_score_);
}

float Detector::RefineInputPx(const ImageSource& source, std::vector<Detection> detections) const {
  if (input_px_) return *input_px_;
  detections.append_range(
      RunForwardPass(base_member_, source, kMinInputScale * base_member_.initial_input_px, false)
          .boxes);
  return EstimateInputPx(detections, source.GetSize(), input_scale_ * base_member_.object_px,
                         base_member_.initial_input_px);
}

float Detector::ChooseInputPx(std::span<const std::shared_ptr<const ImageSource>> sources) const {
  if (input_px_) return *input_px_;
  if (sources.empty()) return base_member_.initial_input_px;
  std::vector<float> sizes(sources.size());
  tbb::parallel_for(size_t{0}, sources.size(), [&](size_t index) {
    sizes[index] = EstimateObjectScale(*sources[index]).best_input_px;
  });
  return ComputeMedian(sizes);
}

ImageDetector MakeVideoDetector(const Model& model, const Take& video,
                                const DetectorOptions& options, const Context& context) {
  return MakeVideoDetector(std::make_shared<const Detector>(model, options, context), video);
}

ImageDetector MakeVideoDetector(const std::shared_ptr<const Detector>& detector,
                                const Take& video) {
  const auto sources = SampleTake(video, kSizeEstimationFrameCount);
  return [detector, input_px = detector->ChooseInputPx(sources)](const ImageSource& source) {
    return detector->Detect(source, input_px);
  };
}

}  // namespace vinea
