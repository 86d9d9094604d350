#pragma once

// vinea's public interface. It needs C++17 and no other library. The library never prints or exits.

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace vinea::api {

// Such as "0.1.0".
[[nodiscard]] std::string Version();

// An invalid option, file or frame, with the command line's message.
class InputError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// ---- Frame by frame ----

// A non-owning view of upright 8-bit BGR pixels. They are read during a call, and neither copied
// nor retained.
struct Image {
  const uint8_t* bgr = nullptr;
  int width = 0;
  int height = 0;
  // The row stride; 0 if the rows are contiguous.
  size_t row_bytes = 0;
};

// One instance's pixels in an image, run-length encoded as in COCO: column by column, starting with
// a run of background.
struct Mask {
  int width = 0;
  int height = 0;
  std::vector<uint32_t> runs;

  // Sets the instance's pixels to 1 in `pixels`, a zeroed row-major array of width * height.
  void Decode(uint8_t* pixels) const;
};

// In the current camera's frame: x right, y down and z forward. In meters if the tracker is given
// poses, and otherwise in an arbitrary unit.
struct Position {
  std::array<double, 3> xyz{};
  // Row-major.
  std::array<double, 9> covariance{};
};

// A box in pixels, with the origin at the image's top-left corner.
struct Bunch {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
  float score = 1;
  // An index into the model's classes.
  int category = 0;
  // A stable track ID, from 1 in the order of counting. 0 from a Detector, and while tentative.
  int id = 0;
  // Set with the option `masks`.
  std::optional<Mask> mask = std::nullopt;
  // Set by a Tracker once the track has enough parallax.
  std::optional<Position> position = std::nullopt;
};

// These are options of `vinea detect`, with its defaults and checks.
struct DetectorOptions {
  std::optional<std::string> model;
  std::optional<float> min_score;
  std::optional<float> input_px;
  bool masks = false;
};

// Returns the same detections as `vinea detect` on an image. Thread-safe.
class Detector {
 public:
  explicit Detector(const DetectorOptions& options = {});

  // Sorted by descending score.
  [[nodiscard]] std::vector<Bunch> Detect(const Image& image) const;
  [[nodiscard]] const std::vector<std::string>& Classes() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

// The camera matrix of undistorted frames, in pixels, as OpenCV's calibration gives it. `fx` and
// `fy` must agree to 2%.
struct Intrinsics {
  double fx = 0;
  double fy = 0;
  double cx = 0;
  double cy = 0;
};

// The transform from the camera's frame to a fixed world frame.
struct Pose {
  // Row-major.
  std::array<double, 9> rotation{1, 0, 0, 0, 1, 0, 0, 0, 1};
  std::array<double, 3> translation_m{};
};

struct TrackerOptions {
  // These are options of `vinea count`, with its defaults and checks.
  std::optional<std::string> model;
  std::optional<float> min_score;
  std::optional<double> detect_hz;
  std::optional<bool> rows_behind;
  // The caller supplies the detections, and no model runs.
  bool given_boxes = false;
  // Segments each returned bunch in each frame. With `given_boxes`, the default model does so.
  bool masks = false;
  // Also returns the tracks that are not counted yet, with an id of 0, after the counted ones.
  bool tentative = false;
  // Required with poses.
  std::optional<Intrinsics> intrinsics = std::nullopt;
};

// Tracks and counts online, as `vinea count --causal` does: it uses no later frame, and its memory
// does not grow with the number of frames. Not thread-safe.
class Tracker {
 public:
  explicit Tracker(const TrackerOptions& options = {});
  Tracker(Tracker&&) noexcept;
  Tracker& operator=(Tracker&&) noexcept;
  ~Tracker();

  // Processes the next frame, and returns the counted bunches visible in it. `time_s` is in seconds
  // on any clock, and must increase; a second consecutive interval of over 4 s is rejected. `boxes`
  // is for `given_boxes`: nullopt if the caller's detector did not run, and empty if it detected
  // nothing. `pose`, as from odometry, must be given for every frame or for none. A rejected frame
  // changes no track.
  std::vector<Bunch> Add(const Image& image, double time_s,
                         const std::optional<std::vector<Bunch>>& boxes = std::nullopt,
                         const std::optional<Pose>& pose = std::nullopt);

  // The number of bunches counted so far.
  [[nodiscard]] int Count() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// ---- Typed calls ----
// An unset option has the default of the command's option of that name.

class Stopped : public std::runtime_error {
 public:
  Stopped() : runtime_error("the command was stopped") {}
};

struct Progress {
  // Such as "Tracking".
  std::string_view stage;
  int64_t done = 0;
  // 0 if unknown.
  int64_t total = 0;
};

// The callbacks are optional. They are called from any thread, one call at a time.
struct RunOptions {
  // Receives the command's files. If empty, nothing is written. AdaptModel, TrainModel and
  // RunSurvey require it, and resume from it.
  std::filesystem::path output_directory;
  std::optional<int> threads;
  uint64_t seed = 0;
  std::function<void(const Progress&)> on_progress;
  // Polled at each progress update. True ends the call with Stopped, and keeps its checkpoints.
  std::function<bool()> stop;
};

struct Diagnostics {
  std::vector<std::string> warnings;
  // A message for each part of the input that was unreadable.
  std::vector<std::string> read_errors;
};

// The caller's detector, in place of a model.
struct CustomDetector {
  // Called for each keyframe, from any thread and in any order, one call at a time. An exception
  // ends the count and propagates.
  std::function<std::vector<Bunch>(const Image&)> detect;
  // The names of Bunch::category; may be empty.
  std::vector<std::string> classes;
};

struct CountOptions {
  std::optional<std::string> model;
  std::optional<CustomDetector> detector;
  std::optional<float> min_score;
  std::optional<double> detect_hz;
  std::optional<double> start_s;
  std::optional<double> end_s;
  std::optional<double> length_m;
  bool rows_behind = false;
  bool causal = false;
  std::vector<std::filesystem::path> corrections;
};

// The members are columns of bunches.csv.
struct CountedBunch {
  int id = 0;
  std::string class_name;
  float score = 0;
  double probability = 0;
  int first_frame = 0;
  int last_frame = 0;
  double first_time_s = 0;
  double last_time_s = 0;
  // Along the row, in depth and up.
  std::optional<std::array<double, 3>> position;
  std::optional<double> area_px;
  std::optional<double> along_m;
  std::optional<double> length_cm;
  std::optional<double> width_cm;
  std::optional<std::array<double, 3>> color_lab;
};

// A counted bunch in one frame.
struct TrackBox {
  // From 1.
  int frame = 0;
  int id = 0;
  double time_s = 0;
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
  // Of the whole track.
  float score = 0;
  int category = 0;
};

struct CountResult {
  int count = 0;
  // The lowest and highest likely count, if the tracker estimates probabilities.
  std::optional<std::array<int, 2>> count_range;
  std::map<std::string, int> count_by_class;
  int frame_count = 0;
  // By id.
  std::vector<CountedBunch> bunches;
  // By frame, and then by id.
  std::vector<TrackBox> tracks;
  // The contents of summary.json.
  std::string summary_json;
  Diagnostics diagnostics;
};

// `chapters` is a video or a directory of frames, or the files of one take in recording order.
[[nodiscard]] CountResult CountVideo(const std::vector<std::filesystem::path>& chapters,
                                     const CountOptions& options = {}, const RunOptions& run = {});

struct ImageDetections {
  std::string name;
  int width = 0;
  int height = 0;
  std::vector<Bunch> bunches;
};

struct DetectResult {
  std::vector<std::string> classes;
  std::vector<ImageDetections> images;
  // Whether each bunch has a mask.
  bool has_masks = false;
  Diagnostics diagnostics;
};

// `input` is a video, an image, a directory of images or a dataset.
[[nodiscard]] DetectResult DetectImages(const std::filesystem::path& input,
                                        const DetectorOptions& options = {},
                                        const RunOptions& run = {});

struct AdaptOptions {
  std::optional<std::string> model;
  std::string teacher;
  std::string licence;
  std::optional<std::filesystem::path> source;
  std::optional<std::filesystem::path> keyframes;
  bool use_boxes = false;
  // The command's --pictures.
  std::optional<int> image_budget;
  std::optional<int> steps;
};

struct AdaptResult {
  std::filesystem::path model;
  // False if the initial model was the better one, and is the result.
  bool is_new_model = false;
  std::string selection_reason;
  // One for each video, with the selected model.
  std::vector<CountResult> counts;
  Diagnostics diagnostics;
};

AdaptResult AdaptModel(const std::vector<std::filesystem::path>& inputs,
                       const AdaptOptions& options, const RunOptions& run);

// Fractions. An AP without ground truth instances is -1, as in pycocotools.
struct DetectionMetrics {
  double ap = 0;
  double ap50 = 0;
  double ap75 = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  std::vector<std::string> warnings;
};

struct TrainOptions {
  // A model to fine-tune, in place of `architecture` and `backbone`.
  std::string model;
  std::optional<std::string> architecture;
  std::string backbone;
  std::string licence;
  std::vector<std::filesystem::path> validation;
  std::optional<int> steps;
  std::optional<int> batch;
  std::optional<float> learning_rate;
};

struct TrainResult {
  std::filesystem::path model;
  // By the validation set's name.
  std::map<std::string, DetectionMetrics> validation;
};

TrainResult TrainModel(const std::vector<std::filesystem::path>& datasets,
                       const TrainOptions& options, const RunOptions& run);

struct SurveyOptions {
  std::optional<std::string> model;
  std::optional<float> min_score;
  std::optional<double> detect_hz;
  bool rows_behind = false;
  std::vector<std::filesystem::path> corrections;
};

struct Estimate {
  double value = 0;
  // The 95% confidence interval, if there are enough samples.
  std::optional<std::array<double, 2>> interval;
};

// Each is nullopt without the measurements that it needs.
struct YieldEstimate {
  std::optional<Estimate> bunches;
  std::optional<Estimate> yield_kg;
  std::optional<Estimate> yield_t_per_ha;
};

struct SurveyResult {
  // By name.
  std::map<std::string, YieldEstimate> blocks;
  YieldEstimate total;
  Diagnostics diagnostics;
};

SurveyResult RunSurvey(const std::filesystem::path& sheet, const SurveyOptions& options,
                       const RunOptions& run);

struct DetectionMetricsOptions {
  // Compares masks instead of boxes.
  bool masks = false;
  bool ignore_classes = false;
  std::optional<double> min_iou;
  std::optional<double> min_score;
};

[[nodiscard]] DetectionMetrics EvaluateDetections(const std::filesystem::path& ground_truth,
                                                  const std::filesystem::path& predictions,
                                                  const DetectionMetricsOptions& options = {});

struct TrackingMetricsOptions {
  std::optional<double> min_iou;
};

// Fractions and counts, of all sequences combined.
struct TrackingMetrics {
  double hota = 0;
  double mota = 0;
  double idf1 = 0;
  int64_t id_switches = 0;
  int64_t count = 0;
  int64_t true_count = 0;
  std::vector<std::string> warnings;
};

[[nodiscard]] TrackingMetrics EvaluateTracks(const std::filesystem::path& ground_truth,
                                             const std::filesystem::path& predictions,
                                             const TrackingMetricsOptions& options = {});

// ---- Any command, with all of its options ----

// Each callback is optional. They are called from any thread, one call at a time.
struct Hooks {
  // Receives the text that the command line writes on standard error: progress and warnings.
  std::function<void(std::string_view)> log;
  // If true, progress updates rewrite one line.
  bool log_is_terminal = false;
  // Polled at each progress update. True ends the command with Stopped, and keeps its checkpoints.
  std::function<bool()> stop;
  // Distributes a survey over other machines. It must run Answer() on each task, and pass each
  // result to `take` with the task's index, in any order and one at a time, before it returns.
  std::function<void(const std::vector<std::string>& tasks,
                     const std::function<void(size_t, const std::string&)>& take)>
      cluster;
  // For `count`: replaces the model.
  std::optional<CustomDetector> detector = std::nullopt;
  // For `count` and `detect`: if false, no output directory is created.
  bool write_files = true;
};

struct Result {
  // The output directory; empty if the command created none.
  std::filesystem::path folder;
  // What the command line writes on standard output.
  std::string text;
  std::vector<std::string> warnings;
  // False if part of the input was unreadable. A warning names each part.
  bool complete = true;
  // Set by the commands `count` and `detect`.
  std::optional<CountResult> count;
  std::optional<DetectResult> detections;
};

// Such as Run("count", {"row.mp4", "-o", "row"}).
Result Run(const std::string& command, const std::vector<std::string>& arguments,
           const Hooks& hooks = {});

// The command's arguments and options as JSON, with the type, default and help of each.
[[nodiscard]] std::string Describe(const std::string& command);

// Runs a task of Hooks::cluster, on one thread. `scratch` is an empty temporary directory.
[[nodiscard]] std::string Answer(const std::string& task, const std::filesystem::path& scratch);

}  // namespace vinea::api
