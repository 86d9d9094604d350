#include "vinea/infer/segmenter.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "vinea/core/error.h"
#include "vinea/core/pixel_rect.h"
#include "vinea/core/sigmoid.h"
#include "vinea/infer/input_size.h"
#include "vinea/media/image_source.h"
#include "vinea/model/onnx_layers.h"

namespace vinea {
namespace {

// A box's size in the crop, relative to the architecture's `object_px`: for a single pass, and for
// the two passes of test-time augmentation.
constexpr double kSinglePassScale = 1.5;
constexpr double kSmallScale = 1.2;
constexpr double kLargeScale = 1.75;
// An elongated box is scaled down, so that its length is at most this many object sizes.
constexpr double kMaxRelativeLength = 2.5;
// The crop's margin around the head's region, in object sizes.
constexpr double kContextMargin = 0.3;
// The weight of a large backbone's single pass, relative to one pass of another ensemble member.
constexpr float kSinglePassWeight = 2;
// A low threshold yields hundreds of boxes. Those under this score get only the last forward pass.
constexpr double kLowScoreThreshold = 0.1;
// A score's odds are multiplied by (expected mask IoU / kReferenceIou) to this power.
constexpr double kIouPower = 5;
constexpr double kReferenceIou = 0.85;

// Logits of 1.3 at the box's center and 0.3 on its ellipse, falling with the square of the radius.
cv::Mat MakeEllipsePrior(const MaskGrid& grid) {
  const double radius = grid.side / grid.region_scale / 2;
  const cv::Point2d center = cv::Point2d(grid.side - 1, grid.side - 1) / 2;
  cv::Mat1f prior(grid.side, grid.side);
  for (auto logit = prior.begin(); logit != prior.end(); ++logit) {
    const cv::Point2d offset = (cv::Point2d(logit.pos()) - center) / radius;
    *logit = static_cast<float>(1.3 - offset.dot(offset));
  }
  return prior;
}

// Resamples the `logits` of `region` to `pixels` and thresholds them, in an image of `size`.
Mask ThresholdLogits(cv::Rect pixels, const cv::Mat& logits, const Box& region, cv::Size size) {
  // Maps pixel coordinates to logit coordinates. OpenCV puts integer coordinates at pixel centers.
  const double scale_x = logits.cols / region.width;
  const double scale_y = logits.rows / region.height;
  const cv::Matx23d to_logits(scale_x, 0, (pixels.x + 0.5 - region.x) * scale_x - 0.5,  //
                              0, scale_y, (pixels.y + 0.5 - region.y) * scale_y - 0.5);
  cv::Mat resampled;
  cv::warpAffine(logits, resampled, to_logits, pixels.size(),
                 cv::INTER_LINEAR | cv::WARP_INVERSE_MAP, cv::BORDER_REPLICATE);
  // The box implies an object, so the threshold is lowered if no logit is confidently positive.
  double max_logit = 0;
  cv::minMaxLoc(resampled, nullptr, &max_logit);
  return EncodeMask(resampled > std::min(0.0, max_logit - 1), pixels.tl(), size);
}

// The expected IoU of the mask with the ground truth, if the head's probabilities are calibrated.
// Never 0.
double ComputeExpectedIou(const cv::Mat1f& logits) {
  double intersection = 1;
  double union_area = 1;
  for (const float logit : logits) {
    const double probability = Sigmoid(logit);
    intersection += logit > 0 ? probability : 0;
    union_area += logit > 0 ? 1 : probability;
  }
  return intersection / union_area;
}

}  // namespace

bool CanSegment(const Model& model) {
  return model.onnx || HasMaskHead(model) ||
         std::ranges::any_of(model.ensemble_members, HasMaskHead);
}

std::string GetMaskLicence(const Model& model) {
  std::string licence = model.licence;
  for (const TrainingSource& source : model.sources) AppendLicence(licence, source.licence);
  return licence;
}

void RequireMasks(const Model& model) {
  if (CanSegment(model)) return;
  throw InputError(
      "this model has no mask head, because {}. The models fast and accurate have one, as does any "
      "MobileNetV4, DINOv2 or Mask R-CNN that is trained on a dataset with masks",
      FindArchitecture(model.architecture).SupportsMaskHead()
          ? "it was trained without masks"
          : model.architecture + " finds only boxes");
}

Segmenter::Segmenter(const Model& model, const SegmenterOptions& options, const Context& context) {
  RequireMasks(model);
  SegmenterOptions effective_options = options;
  effective_options.test_time_augmentation |= !model.ensemble_members.empty();
  if (model.onnx) AddPasses(LoadModel(kDefaultModel), effective_options, context);
  AddPasses(model, effective_options, context);
  for (const Model& member : model.ensemble_members) AddPasses(member, effective_options, context);
  prior_ = options.use_box_prior ? MakeEllipsePrior(grid_)
                                 : cv::Mat::zeros(grid_.side, grid_.side, CV_32F);
}

void Segmenter::AddPasses(const Model& model, const SegmenterOptions& options,
                          const Context& context) {
  if (!HasMaskHead(model)) return;
  const Architecture& architecture = FindArchitecture(model.architecture);
  // The logits of two kinds of head cannot be averaged.
  if (!passes_.empty() && MaskGrid::FromArchitecture(architecture) != grid_) return;
  grid_ = MaskGrid::FromArchitecture(architecture);
  const Network& network =
      networks_.emplace_back(BuildOnnx(model, Head::kMasks, context), options.device);
  const auto add_pass = [&](double scale, bool flipped, float weight) {
    passes_.push_back(
        {&network, architecture.stride_px, scale * architecture.object_px, flipped, weight});
  };
  if (architecture.large_backbone || !options.test_time_augmentation) {
    add_pass(kSinglePassScale, false, kSinglePassWeight);
  } else {
    add_pass(kSmallScale, false, 1);
    add_pass(kLargeScale, true, 1);
  }
}

cv::Mat Segmenter::ComputeLogits(const PassConfig& pass, const cv::Mat& bgr, const Box& box) const {
  const double length_px = std::max(box.width, box.height);
  const double scale =
      pass.object_px / std::max(ComputeSidePx(box.size()), length_px / kMaxRelativeLength);
  const double context_px = kContextMargin * pass.object_px / scale;
  const Box region = grid_.GetRegion(box);
  const cv::Rect crop = ComputePixelRect(
      MakeCenteredBox(GetCenter(box), region.size() + cv::Size2d(2, 2) * context_px), bgr.size());
  cv::Mat rgb =
      ResizeImage(bgr(crop), RoundToStride(cv::Size2d(crop.size()) * scale, pass.stride_px));
  cv::cvtColor(rgb, rgb, cv::COLOR_BGR2RGB);
  Box input_region = ScaleBox(region - cv::Point2d(crop.tl()), 1.0 * rgb.cols / crop.width,
                              1.0 * rgb.rows / crop.height);
  if (pass.flipped) {
    cv::flip(rgb, rgb, 1);
    input_region.x = rgb.cols - input_region.br().x;
  }
  cv::Mat logits = grid_.UnpackValues(pass.network->Run(rgb, {&input_region, 1}));
  if (pass.flipped) cv::flip(logits, logits, 1);
  return logits;
}

cv::Mat Segmenter::ComputeMeanLogits(std::span<const PassConfig> passes, const cv::Mat& bgr,
                                     const Box& box) const {
  cv::Mat logits = cv::Mat::zeros(grid_.side, grid_.side, CV_32F);
  float weight_sum = 0;
  for (const PassConfig& pass : passes) {
    logits += pass.weight * ComputeLogits(pass, bgr, box);
    weight_sum += pass.weight;
  }
  return logits / weight_sum + prior_;
}

Mask Segmenter::Segment(const cv::Mat& bgr, const Box& box) const {
  const cv::Rect pixels = ComputePixelRect(box, bgr.size());
  if (pixels.empty()) return EncodeMask({}, {}, bgr.size());
  return ThresholdLogits(pixels, ComputeMeanLogits(passes_, bgr, pixels), grid_.GetRegion(pixels),
                         bgr.size());
}

void Segmenter::RefineDetection(const cv::Mat& bgr, Annotation& object) const {
  const Box box = ComputePixelRect(object.box, bgr.size());
  if (box.empty()) return;
  const double score = object.score.value_or(1);
  const std::span passes = std::span(passes_).last(score < kLowScoreThreshold ? 1 : passes_.size());
  const cv::Mat logits = ComputeMeanLogits(passes, bgr, box);
  const double gain = std::pow(ComputeExpectedIou(logits) / kReferenceIou, kIouPower);
  object.score = gain * score / (gain * score + 1 - score);
  object.box = ComputePixelRect(grid_.GetRegion(box), bgr.size());
  object.mask = ThresholdLogits(object.box, logits, grid_.GetRegion(box), bgr.size());
}

}  // namespace vinea
