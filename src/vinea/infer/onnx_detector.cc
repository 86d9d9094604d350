#include "vinea/infer/onnx_detector.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/infer/input_size.h"
#include "vinea/infer/nms.h"

namespace vinea {
namespace {

// Ultralytics' defaults for prediction.
constexpr double kLetterboxGray = 114;
constexpr double kYoloIouThreshold = 0.5;

[[noreturn]] void ThrowOutputMismatch(const OnnxDetector& detector) {
  throw InputError("{}: its output does not match its declared shape and classes. Export it again",
                   detector.file_name);
}

std::vector<Detection> DecodeRows(const OnnxDetector& detector, int class_count,
                                  std::span<const float> rows, float min_score) {
  if (rows.size() % OnnxDetector::kRowSize != 0) ThrowOutputMismatch(detector);
  std::vector<Detection> detections;
  for (size_t first = 0; first < rows.size(); first += OnnxDetector::kRowSize) {
    const float* row = &rows[first];
    if (!(row[4] >= min_score)) continue;
    if (!(row[5] >= 0 && row[5] < static_cast<float>(class_count)) || row[4] > 1)
      ThrowOutputMismatch(detector);
    detections.push_back(
        {{row[0], row[1], row[2] - row[0], row[3] - row[1]}, row[4], static_cast<int>(row[5])});
  }
  return detections;
}

// An anchor has only its best class.
std::vector<Detection> DecodePlanes(const OnnxDetector& detector, int class_count,
                                    std::span<const float> planes, float min_score) {
  if (planes.size() % (4 + class_count) != 0) ThrowOutputMismatch(detector);
  const size_t anchor_count = planes.size() / (4 + class_count);
  std::vector<Detection> detections;
  for (size_t anchor = 0; anchor < anchor_count; ++anchor) {
    const auto get_value = [&](int plane) { return planes[plane * anchor_count + anchor]; };
    int category = 0;
    for (int other = 1; other < class_count; ++other) {
      if (get_value(4 + other) > get_value(4 + category)) category = other;
    }
    const float score = get_value(4 + category);
    if (!(score >= min_score)) continue;
    if (score > 1) ThrowOutputMismatch(detector);
    detections.push_back(
        {MakeCenteredBox({get_value(0), get_value(1)}, {get_value(2), get_value(3)}), score,
         category});
  }
  return detections;
}

struct Letterbox {
  cv::Size input_size;
  // The part of the input that the image fills.
  cv::Rect content;
};

// A dynamic input is padded only to the next valid size.
Letterbox ComputeLetterbox(const OnnxDetector& detector, cv::Size image_size, float input_px) {
  const int multiple = detector.side_multiple_px;
  const auto round_up = [&](cv::Size size) {
    return cv::Size((size.width + multiple - 1) / multiple,
                    (size.height + multiple - 1) / multiple) *
           multiple;
  };
  const cv::Size2d file_size = detector.letterbox_size;
  const cv::Size bounds = detector.has_static_input
                              ? detector.letterbox_size
                              : round_up(file_size * (input_px / ComputeSidePx(file_size)));
  const double scale =
      std::min(1.0 * bounds.width / image_size.width, 1.0 * bounds.height / image_size.height);
  const cv::Size content(std::max(1, cvRound(scale * image_size.width)),
                         std::max(1, cvRound(scale * image_size.height)));
  const cv::Size input_size = detector.has_static_input ? bounds : round_up(content);
  const cv::Size padding = input_size - content;
  return {input_size, {{padding.width / 2, padding.height / 2}, content}};
}

}  // namespace

std::vector<Detection> DecodeOnnxOutput(const OnnxDetector& detector, int class_count,
                                        std::span<const float> output, float min_score) {
  return detector.output == OnnxDetector::Output::kYoloPlanes
             ? DecodePlanes(detector, class_count, output, min_score)
             : DecodeRows(detector, class_count, output, min_score);
}

std::vector<Detection> DetectLetterboxed(const OnnxDetector& detector, const Network& network,
                                         int class_count, const ImageSource& source, float input_px,
                                         float min_score) {
  const cv::Size image_size = source.GetSize();
  const auto [input_size, content] = ComputeLetterbox(detector, image_size, input_px);
  cv::Mat rgb(input_size, CV_8UC3, cv::Scalar::all(kLetterboxGray));
  // One bilinear step from the full size aliases, but the network was trained on such images.
  cv::Mat resized;
  cv::resize(source.GetBgr(image_size), resized, content.size());
  cv::cvtColor(resized, rgb(content), cv::COLOR_BGR2RGB);

  std::vector<Detection> detections =
      DecodeOnnxOutput(detector, class_count, network.Run(rgb), min_score);
  if (detector.output == OnnxDetector::Output::kYoloPlanes)
    detections = ApplyNms(std::move(detections), kYoloIouThreshold);
  for (Detection& detection : detections) {
    detection.box = ClipBox(
        ScaleBox(detection.box - cv::Point2d(content.tl()), 1.0 * image_size.width / content.width,
                 1.0 * image_size.height / content.height),
        image_size);
  }
  std::erase_if(detections, [](const Detection& detection) { return !(detection.box.area() > 0); });
  return detections;
}

}  // namespace vinea
