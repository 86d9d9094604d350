#pragma once

// Converts between the public types of vinea.h and the layers' types. The namespace is outside
// vinea::api, all of which the library exports.

#include <vector>

#include "vinea/api/vinea.h"
#include "vinea/count/count_result.h"
#include "vinea/count/detection_source.h"
#include "vinea/infer/detect_images.h"

namespace vinea::conversions {

[[nodiscard]] api::Bunch MakeBunch(const cv::Rect2f& box, float score, int category);
[[nodiscard]] api::Mask ConvertMask(Mask mask);
[[nodiscard]] std::vector<api::Bunch> ConvertAnnotations(std::vector<Annotation> annotations);
[[nodiscard]] api::DetectResult ConvertDetections(Detections detections, bool has_masks);
[[nodiscard]] api::CountResult ConvertCountResult(const CountResult& result);

// Throws OptionError.
[[nodiscard]] DetectOptions ConvertDetectorOptions(const api::DetectorOptions& options);
// Drops empty boxes. Throws api::InputError for invalid ones.
[[nodiscard]] std::vector<Detection> ConvertToDetections(const std::vector<api::Bunch>& bunches);
// The source serializes the calls of `detector`, and validates its boxes.
[[nodiscard]] DetectionSource MakeCustomSource(const api::CustomDetector& detector,
                                               const CountOptions& options, const Context& context);

}  // namespace vinea::conversions
