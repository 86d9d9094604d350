#include "vinea/report/adapt_page.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <opencv2/imgproc.hpp>
#include <ranges>

#include "vinea/media/image_file.h"
#include "vinea/report/line_chart.h"
#include "vinea/report/overlay.h"
#include "vinea/report/page.h"
#include "vinea/train/training_sets.h"

namespace vinea {
namespace {

// A copy of a sample's image, resized for the page, to draw on.
class ImageCanvas {
 public:
  explicit ImageCanvas(const cv::Mat& bgr)
      : scale_(std::min(1.0, 720.0 / std::max(bgr.cols, bgr.rows))) {
    cv::resize(bgr, bgr_, {}, scale_, scale_, cv::INTER_AREA);
  }

  void DrawOutline(const Box& box, const std::string& label = "") {
    DrawBox(bgr_, ScaleBox(box, scale_, scale_), {255, 130, 255}, label);
  }

  void DrawTintedMask(const Mask& mask) { DrawMask(bgr_, mask, {255, 255, 130}); }

  void GrayOutRegion(const Box& box) {
    cv::Mat region = bgr_(cv::Rect(ScaleBox(box, scale_, scale_)) & cv::Rect({}, bgr_.size()));
    region.convertTo(region, -1, 0.45, 110);
  }

  [[nodiscard]] std::string EncodeDataUri() const { return MakeJpegDataUri(EncodeJpeg(bgr_, 75)); }

 private:
  double scale_;
  cv::Mat bgr_;
};

std::string DrawPseudoLabels(const cv::Mat& bgr, const AnnotatedImage& image) {
  ImageCanvas canvas(bgr);
  for (const Annotation& label : image.annotations) {
    if (label.crowd) canvas.GrayOutRegion(label.box);
  }
  for (const Annotation& label : image.annotations) {
    if (label.mask) canvas.DrawTintedMask(*label.mask);
    if (!label.crowd) canvas.DrawOutline(label.box);
  }
  return canvas.EncodeDataUri();
}

nlohmann::json DrawDetections(const cv::Mat& bgr, const AnnotatedImage& image) {
  ImageCanvas canvas(bgr);
  for (const Annotation& detection : image.annotations) {
    canvas.DrawOutline(detection.box, fmt::format("{:.2f}", detection.score.value_or(0)));
  }
  return {{"picture", canvas.EncodeDataUri()}, {"boxes", image.annotations.size()}};
}

// A few held-out images with both models' detections, or else a few of the labeled images.
nlohmann::json DrawSamples(const AdaptResult& result) {
  constexpr size_t kMaxSampleCount = 4;
  const auto& images =
      (result.comparison ? result.comparison->validation_set : result.labels).images;
  const size_t sample_count = std::min(kMaxSampleCount, images.size());
  nlohmann::json samples = nlohmann::json::array();
  for (size_t sample = 0; sample < sample_count; ++sample) {
    const size_t index = sample * images.size() / sample_count;
    const AnnotatedImage& image = images[index];
    const cv::Mat bgr = DecodeImageFile(image.path);
    samples.push_back(
        {{"caption",
          image.video.empty() ? image.name : fmt::format("{}, frame {}", image.video, image.frame)},
         {"labels", DrawPseudoLabels(bgr, image)}});
    if (!result.comparison) continue;
    const auto& [validation_set, old_model, new_model] = *result.comparison;
    samples.back()["before"] = DrawDetections(bgr, old_model.detections.images.at(index));
    samples.back()["after"] = DrawDetections(bgr, new_model.detections.images.at(index));
  }
  return samples;
}

// Percent-encodes `name` as one URL path segment.
std::string PercentEncodeSegment(std::string_view name) {
  constexpr std::string_view kUnreservedCharacters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  std::string encoded;
  for (const char byte : name) {
    encoded += kUnreservedCharacters.contains(byte)
                   ? std::string(1, byte)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return encoded;
}

std::string FormatAgreement(const LabelAgreement& agreement) {
  return agreement.hota
             ? fmt::format("{:.3f} in boxes, {:.3f} in tracks", agreement.ap50, *agreement.hota)
             : fmt::format("{:.3f}", agreement.ap50);
}

}  // namespace

std::string RenderAdaptPage(const AdaptResult& result) {
  nlohmann::json counts = nlohmann::json::array();
  for (const auto& [before, after] :
       std::views::zip(result.old_counts, result.GetSelectedCounts())) {
    counts.push_back(
        {{"video", after.result.video},
         {"link", fmt::format("count/{}/report.html", PercentEncodeSegment(after.video.stem))},
         {"before", before.result.GetCount()},
         {"after", after.result.GetCount()}});
  }
  std::vector<std::string> warnings = result.warnings;
  warnings.append_range(result.GetReadErrors());
  const auto& comparison = result.comparison;
  return RenderPage(
      "adapt.html",
      {{"title", "Adaptation"},
       {"kept_new_model", result.selection.keep_new},
       {"reason", result.selection.reason},
       {"old_agreement", comparison ? FormatAgreement(comparison->old_model) : "not measured"},
       {"new_agreement", comparison ? FormatAgreement(comparison->new_model) : "not measured"},
       {"teacher", result.teacher},
       {"frames", result.labels.images.size()},
       {"boxes", CountObjects(result.labels)},
       {"samples", DrawSamples(result)},
       {"trained", comparison.has_value()},
       {"has_loss", !result.losses.empty()},
       {"loss", LayOutChart({"Step", "Loss", {{"", SmoothLossCurve(result.losses)}}})},
       {"counts", std::move(counts)},
       {"warnings", warnings}});
}

}  // namespace vinea
