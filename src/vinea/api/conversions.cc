#include "vinea/api/conversions.h"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <ranges>
#include <utility>

#include "vinea/dataset/label_limits.h"
#include "vinea/report/count_summary.h"
#include "vinea/track/tracker_options.h"

namespace vinea::conversions {
namespace {

api::CountedBunch MakeCountedBunch(const Track& track, const BunchRecord& record,
                                   std::string class_name) {
  const auto convert_to_array = [](const cv::Vec3d& vector) { return std::to_array(vector.val); };
  const BunchMeasurements& measured = record.measurements;
  return {.id = track.id,
          .class_name = std::move(class_name),
          .score = track.score,
          .probability = record.probability,
          .first_frame = track.boxes.at(0).frame,
          .last_frame = track.boxes.back().frame,
          .first_time_s = track.boxes.front().time_s,
          .last_time_s = track.boxes.back().time_s,
          .position = measured.position.transform(convert_to_array),
          .area_px = measured.area_px,
          .along_m = measured.along_m,
          .length_cm = measured.length_cm,
          .width_cm = measured.width_cm,
          .color_lab = measured.color_lab.transform(convert_to_array)};
}

}  // namespace

api::Bunch MakeBunch(const cv::Rect2f& box, float score, int category) {
  return {box.x, box.y, box.br().x, box.br().y, score, category};
}

api::Mask ConvertMask(Mask mask) {
  return {mask.size.width, mask.size.height, std::move(mask.runs)};
}

std::vector<api::Bunch> ConvertAnnotations(std::vector<Annotation> annotations) {
  std::vector<api::Bunch> bunches;
  bunches.reserve(annotations.size());
  for (Annotation& object : annotations) {
    bunches.push_back(
        MakeBunch(object.box, static_cast<float>(object.score.value_or(1)), object.category));
    bunches.back().mask = std::move(object.mask).transform(ConvertMask);
  }
  return bunches;
}

api::DetectResult ConvertDetections(Detections detections, bool has_masks) {
  api::DetectResult result{.classes = std::move(detections.dataset.classes),
                           .has_masks = has_masks,
                           .diagnostics = {.read_errors = std::move(detections.read_errors)}};
  for (AnnotatedImage& image : detections.dataset.images) {
    result.images.push_back({GetImageFileName(image), image.size.width, image.size.height,
                             ConvertAnnotations(std::move(image.annotations))});
  }
  return result;
}

api::CountResult ConvertCountResult(const CountResult& result) {
  api::CountResult converted{.count = result.GetCount(),
                             .frame_count = result.decoded_frame_count,
                             .summary_json = FormatSummaryJson(result),
                             .diagnostics = {result.warnings, result.read_errors}};
  if (const auto range = result.ComputeCountRange())
    converted.count_range = std::array{range->low, range->high};
  for (const auto& [name, count] : result.CountByClass()) converted.count_by_class[name] += count;
  const std::vector<BunchRecord> records = result.GetEditedBunches();
  for (const Track& track : result.GetEditedTracks()) {
    converted.bunches.push_back(
        MakeCountedBunch(track, records.at(track.id - 1), result.GetClassName(track.category)));
    for (const TrackBox& entry : track.boxes) {
      const cv::Rect2f box = entry.box;
      converted.tracks.push_back({entry.frame, track.id, entry.time_s, box.x, box.y, box.br().x,
                                  box.br().y, track.score, track.category});
    }
  }
  std::ranges::stable_sort(converted.tracks, {}, &api::TrackBox::frame);
  return converted;
}

DetectOptions ConvertDetectorOptions(const api::DetectorOptions& options) {
  DetectOptions converted{.boxes = {.min_score = options.min_score, .input_px = options.input_px},
                          .masks = options.masks};
  converted.Check();
  return converted;
}

std::vector<Detection> ConvertToDetections(const std::vector<api::Bunch>& bunches) {
  if (bunches.size() > kMaxBoxesPerImage) {
    throw api::InputError(fmt::format(
        "a frame has {} boxes, which is past the limit of {}; keep those with the highest scores",
        bunches.size(), kMaxBoxesPerImage));
  }
  std::vector<Detection> detections;
  for (const api::Bunch& bunch : bunches) {
    const Box box(bunch.left, bunch.top, bunch.right - bunch.left, bunch.bottom - bunch.top);
    const char* error = std::isfinite(bunch.score) ? GetBoxError(box) : "the score is not finite";
    if (error != nullptr) {
      throw api::InputError(fmt::format(
          "({}, {}, {}, {}) with the score {}: {}. Give left, top, right and bottom, in pixels.",
          bunch.left, bunch.top, bunch.right, bunch.bottom, bunch.score, error));
    }
    if (!box.empty()) detections.push_back({box, bunch.score, bunch.category});
  }
  const auto is_normalized = [](const api::Bunch& bunch) {
    return std::max(bunch.right, bunch.bottom) <= 1;
  };
  const auto is_in_frame = [](const Detection& detection) {
    return detection.box.x >= 0 && detection.box.y >= 0;
  };
  if (std::ranges::all_of(bunches, is_normalized) && std::ranges::any_of(detections, is_in_frame)) {
    throw api::InputError(
        "every box ends at or below 1, as normalized coordinates do. Give left, top, right and "
        "bottom, in pixels.");
  }
  return detections;
}

DetectionSource MakeCustomSource(const api::CustomDetector& detector, const CountOptions& options,
                                 const Context& context) {
  if (!detector.detect) throw api::InputError("detector has no detect function");
  const auto detect_image = [detect = detector.detect,
                             mutex = std::make_shared<std::mutex>()](const ImageSource& source) {
    const cv::Mat bgr = source.GetBgr(source.GetSize());
    const std::scoped_lock lock(*mutex);
    // Without isolation, a parallel loop in `detect` could steal another keyframe's task, which
    // would deadlock on `mutex`.
    std::vector<Detection> detections = ConvertToDetections(
        tbb::this_task_arena::isolate([&] { return detect({bgr.data, bgr.cols, bgr.rows}); }));
    std::ranges::stable_sort(detections, std::greater(), &Detection::score);
    return detections;
  };
  DetectionSource source =
      MakeFunctionSource(detect_image, static_cast<float>(TrackerOptions().score_threshold),
                         "custom detector", options, context);
  source.classes = detector.classes;
  return source;
}

}  // namespace vinea::conversions
