#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "vinea/api/conversions.h"
#include "vinea/api/public_errors.h"
#include "vinea/count/detection_source.h"
#include "vinea/infer/detection_annotator.h"
#include "vinea/infer/segmenter.h"
#include "vinea/media/pixel_limits.h"
#include "vinea/track/online_tracker.h"

namespace vinea::api {
namespace {

cv::Mat WrapImageAsMat(const Image& image, int64_t max_pixels) {
  if (image.bgr == nullptr || image.width < 1 || image.height < 1 ||
      int64_t{image.width} * image.height > max_pixels) {
    throw InputError(fmt::format("a frame of {} x {} pixels must have from 1 to {} million of them",
                                 image.width, image.height, max_pixels / 1'000'000));
  }
  if (image.row_bytes != 0 && image.row_bytes < size_t{3} * image.width) {
    throw InputError(fmt::format("rows of {} bytes cannot hold {} pixels of 3 bytes each",
                                 image.row_bytes, image.width));
  }
  // cv::Mat has no read-only variant.
  return {image.height, image.width, CV_8UC3, const_cast<uint8_t*>(image.bgr), image.row_bytes};
}

Camera MakeCamera(const Intrinsics& intrinsics) {
  constexpr double kMaxPx = 1e6;
  constexpr double kMaxFocalDifference = 0.02;
  const auto [fx, fy, cx, cy] = intrinsics;
  const auto is_in_range = [](double value) { return value >= 2 && value <= kMaxPx; };
  if (!std::ranges::all_of(std::array{fx, fy, cx, cy}, is_in_range) ||
      std::abs(fx / fy - 1) > kMaxFocalDifference) {
    throw InputError(fmt::format(
        "intrinsics has fx {}, fy {}, cx {} and cy {}, but each must be from 2 to {} pixels, and "
        "fx must equal fy to 2%",
        fx, fy, cx, cy, kMaxPx));
  }
  // A Camera's principal point is half its size, with the origin at the first pixel's corner.
  return {.size = {cvRound(2 * cx + 1), cvRound(2 * cy + 1)}, .focal_px = (fx + fy) / 2};
}

vinea::Pose ConvertPose(const Pose& pose) {
  constexpr double kTolerance = 0.01;
  const cv::Matx33d rotation(pose.rotation.data());
  const cv::Vec3d center(pose.translation_m.data());
  // False for NaN.
  const bool is_rigid = cv::norm(rotation * rotation.t() - cv::Matx33d::eye()) < kTolerance &&
                        cv::determinant(rotation) > 0 && std::isfinite(cv::norm(center));
  if (!is_rigid) {
    throw InputError(
        "pose must have an orthonormal rotation with a determinant of 1, and a finite translation");
  }
  return {.rotation = rotation.t(), .center = center};
}

// Detects timestamps in a unit smaller than seconds. One long interval is a pause.
class FrameIntervalCheck {
 public:
  // Throws InputError at the second consecutive long interval. It records `time_s` even then, so
  // that a caller who paused twice can continue.
  void CheckTimestamp(double time_s) {
    const double interval_s = time_s - std::exchange(previous_time_s_, time_s).value_or(time_s);
    const double previous_interval_s = std::exchange(previous_interval_s_, interval_s);
    if (std::min(interval_s, previous_interval_s) <= kMaxIntervalS) return;
    throw InputError(fmt::format(
        "time_s rose by {:g} and then by {:g}, but must be in seconds, with frames at most {} s "
        "apart except for a pause. Divide milliseconds by 1000.",
        previous_interval_s, interval_s, kMaxIntervalS));
  }

 private:
  // Below the interval in milliseconds at 240 frames per second.
  static constexpr double kMaxIntervalS = 4;

  std::optional<double> previous_time_s_;
  double previous_interval_s_ = 0;
};

}  // namespace

void Mask::Decode(uint8_t* pixels) const {
  const vinea::Mask mask{{width, height}, runs};
  const cv::Rect bounds = ComputeMaskBounds(mask);
  if (bounds.empty()) return;
  cv::Mat(mask.size, CV_8U, pixels)(bounds).setTo(1, DecodeMask(mask, bounds));
}

struct Detector::State {
  std::vector<std::string> classes;
  ImageAnnotator annotate;
};

Detector::Detector(const DetectorOptions& options) {
  TranslateExceptions([&] {
    const DetectOptions detect_options = conversions::ConvertDetectorOptions(options);
    const Model model = LoadModel(options.model.value_or(kDefaultModel));
    const auto detect = [detector = std::make_shared<const vinea::Detector>(
                             model, detect_options.boxes, Context())](const ImageSource& source) {
      return detector->Detect(source);
    };
    state_ = std::make_shared<const State>(
        model.classes, MakeDetectionAnnotator(detect, model, detect_options, {}));
  });
}

std::vector<Bunch> Detector::Detect(const Image& image) const {
  AnnotatedImage annotated;
  const auto source = MakeImageSource(WrapImageAsMat(image, kMaxImagePixels));
  TranslateExceptions([&] { state_->annotate(*source, annotated); });
  return conversions::ConvertAnnotations(std::move(annotated.annotations));
}

const std::vector<std::string>& Detector::Classes() const { return state_->classes; }

struct Tracker::State {
  // `keyframes` is nullopt with `given_boxes`.
  State(const OnlineTrackerOptions& options, const std::optional<Keyframes>& keyframes)
      : has_detector(keyframes.has_value()),
        has_intrinsics(options.intrinsics.has_value()),
        tracker(options),
        analyzer(keyframes.value_or(Keyframes{[this](const Frame&) { return boxes.has_value(); },
                                              [this](const Frame&) { return boxes.value_or({}); }}),
                 {options.tracker.keyframes},
                 [this](const AnalyzedFrame& frame) { bunches = tracker.AddFrame(frame, pose); }) {}

  [[nodiscard]] Bunch MakeBunch(const OnlineBunch& tracked, const cv::Mat& bgr) const {
    Bunch bunch = conversions::MakeBunch(tracked.box, tracked.mean_score, tracked.category);
    bunch.id = tracked.id;
    if (segmenter) bunch.mask = conversions::ConvertMask(segmenter->Segment(bgr, tracked.box));
    if (tracked.position) {
      bunch.position = {std::to_array(tracked.position->position.val),
                        std::to_array(tracked.position->covariance.val)};
    }
    return bunch;
  }

  bool has_detector;
  bool has_intrinsics;
  bool returns_tentative = false;
  std::optional<Segmenter> segmenter;
  // The caller's pose and boxes, and the tracker's output, for the current frame.
  std::optional<vinea::Pose> pose;
  std::optional<std::vector<Detection>> boxes;
  std::vector<OnlineBunch> bunches;
  OnlineTracker tracker;
  FrameAnalyzer analyzer;
  int frame_count = 0;
  double first_time_s = 0;
  double last_time_s = 0;
  FrameIntervalCheck interval_check;
};

Tracker::Tracker(const TrackerOptions& options) {
  if (options.given_boxes && (options.model || options.detect_hz)) {
    throw InputError("given_boxes replaces a model. Leave out model and detect_hz.");
  }
  TranslateExceptions([&] {
    const vinea::CountOptions count_options{
        .min_score = options.min_score, .detect_hz = options.detect_hz, .causal = true};
    count_options.Check();
    OnlineTrackerOptions online_options{
        .tracker = {.score_threshold = options.min_score.value_or(0),
                    .count_background_rows = options.rows_behind.value_or(false)},
        .estimate_score_threshold = options.given_boxes && !options.min_score};
    if (options.given_boxes) online_options.tracker.tracklets.min_score_ratio = 0;
    if (options.intrinsics) online_options.intrinsics = MakeCamera(*options.intrinsics);
    const Model model = options.given_boxes && !options.masks
                            ? Model()
                            : LoadModel(options.model.value_or(kDefaultModel));
    std::optional<Keyframes> keyframes;
    if (!options.given_boxes) {
      online_options.tracker.score_threshold = options.min_score.value_or(model.score_threshold);
      keyframes = MakeOnlineKeyframes(model, count_options, {});
    }
    state_ = std::make_unique<State>(online_options, keyframes);
    state_->returns_tentative = options.tentative;
    if (options.masks) state_->segmenter.emplace(model, SegmenterOptions(), Context());
  });
}

Tracker::Tracker(Tracker&&) noexcept = default;
Tracker& Tracker::operator=(Tracker&&) noexcept = default;
Tracker::~Tracker() = default;

std::vector<Bunch> Tracker::Add(const Image& image, double time_s,
                                const std::optional<std::vector<Bunch>>& boxes,
                                const std::optional<Pose>& pose) {
  State& state = *state_;
  const cv::Mat bgr = WrapImageAsMat(image, kMaxFramePixels);
  // Rounded to microseconds, so that the tracks do not depend on the clock's origin.
  const auto get_elapsed_s = [&](double timestamp_s) {
    return std::round((timestamp_s - state.first_time_s) * 1e6) / 1e6;
  };
  if (!std::isfinite(time_s) ||
      (state.frame_count > 0 && get_elapsed_s(time_s) <= get_elapsed_s(state.last_time_s))) {
    throw InputError(fmt::format("a frame's time is {} s, but must be later than the last, {} s",
                                 time_s, state.last_time_s));
  }
  if (boxes && state.has_detector) {
    throw InputError("this tracker finds its own boxes. To give them, make it with given_boxes.");
  }
  if (pose && !state.has_intrinsics) throw InputError("pose needs the tracker's intrinsics");
  if (state.frame_count > 0 && pose.has_value() != state.pose.has_value()) {
    throw InputError("pose must be given for every frame or for none");
  }
  const auto camera_pose = pose.transform(ConvertPose);
  auto detections = boxes.transform(conversions::ConvertToDetections);
  state.interval_check.CheckTimestamp(time_s);

  if (state.frame_count == 0) state.first_time_s = time_s;
  state.last_time_s = time_s;
  const Frame frame{++state.frame_count, get_elapsed_s(time_s), MakeImageSource(bgr)};
  state.boxes = std::move(detections);
  state.pose = camera_pose;
  TranslateExceptions([&] { state.analyzer.AddFrame(frame); });
  std::vector<Bunch> bunches;
  for (const OnlineBunch& bunch : state.bunches) {
    if (bunch.id != 0 || state.returns_tentative) bunches.push_back(state.MakeBunch(bunch, bgr));
  }
  return bunches;
}

int Tracker::Count() const { return state_->tracker.GetCount(); }

}  // namespace vinea::api
