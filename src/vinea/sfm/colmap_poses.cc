#include "vinea/sfm/colmap_poses.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <opencv2/core.hpp>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/median.h"
#include "vinea/sfm/inverse_depth.h"

namespace vinea {
namespace {

// A model of downscaled frames has the same aspect ratio, except for rounding.
constexpr double kMaxAspectRatioError = 0.02;
// An image pair is an inlier if this fraction of its points matches the flow. The flow is measured
// a few pixels from each point, so even the correct model has outliers at depth discontinuities.
constexpr double kMinInlierPointFraction = 0.4;
constexpr double kMinInlierPairFraction = 0.6;
constexpr int kMinProbes = 5;
constexpr size_t kMaxProbes = 300;
constexpr int kMinPairsForEarlyRejection = 30;
// Numbering from 0 is chosen over numbering from 1 if its flow error is under this fraction.
constexpr double kMaxErrorRatio = 0.9;

cv::Point2f ScalePixel(cv::Point2f pixel, cv::Size image_size, cv::Size frame_size) {
  return cv::Point2d(double{pixel.x} * frame_size.width / image_size.width,
                     double{pixel.y} * frame_size.height / image_size.height);
}

std::string GetStem(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return std::filesystem::path(name).stem().string();
}

std::optional<int> ParseLastNumber(const std::string& stem) {
  constexpr const char* kDigits = "0123456789";
  const size_t last = stem.find_last_of(kDigits);
  if (last == std::string::npos) return std::nullopt;
  const size_t first = stem.find_last_not_of(kDigits, last) + 1;
  int number = 0;
  const auto result = std::from_chars(&stem[first], &stem[last + 1], number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

// Fits a Camera to the points and their features by least squares, for any COLMAP camera model.
class IntrinsicsEstimator {
 public:
  void Add(const cv::Vec3d& point, cv::Point2d offset_from_center) {
    const cv::Vec2d normalized_point(point[0] / point[2], point[1] / point[2]);
    const double radius_squared = normalized_point.dot(normalized_point);
    const cv::Matx23d terms =
        normalized_point * cv::Matx13d(1, radius_squared, radius_squared * radius_squared);
    normal_ += terms.t() * terms;
    sum_ += terms.t() * cv::Vec2d(offset_from_center);
  }

  [[nodiscard]] Camera EstimateCamera(cv::Size size) const {
    const cv::Vec3d solution = normal_.solve(sum_, cv::DECOMP_SVD);
    return {size, solution[0], {solution[1] / solution[0], solution[2] / solution[0]}};
  }

 private:
  cv::Matx33d normal_;
  cv::Vec3d sum_;
};

// One model and the frames of its images.
struct SubmapSource {
  const ColmapModel* model = nullptr;
  std::vector<std::pair<int, const ColmapModel::Image*>> images;
};

// Appends a submap, in the coordinates that PosedFrame describes. Images with no point get no pose.
void AppendSubmap(const SubmapSource& source, int submap_index, const std::vector<cv::Size>& sizes,
                  Reconstruction& result) {
  std::vector<ScenePoint> points(source.model->points.size());
  std::map<size_t, IntrinsicsEstimator> estimators;
  std::optional<PosedFrame> first;
  for (const auto& [frame, image] : source.images) {
    std::vector<double> inverse_depths;
    for (const auto& [pixel, index] : image->features) {
      const cv::Vec3d point = image->pose.TransformToCamera(source.model->points[index]);
      std::vector<PointObservation>& observations = points[index].observations;
      if (point[2] < 1e-9 || (!observations.empty() && observations.back().frame == frame))
        continue;
      observations.push_back({frame, pixel});
      inverse_depths.push_back(1 / point[2]);
      estimators[image->camera].Add(point, cv::Point2d(pixel) - cv::Point2d(sizes[frame - 1]) / 2);
    }
    if (inverse_depths.empty()) continue;
    const PosedFrame posed_frame{submap_index,
                                 {},
                                 image->pose,
                                 1 / ComputeMedian(inverse_depths),
                                 1 / ComputeNearPointQuantile(inverse_depths)};
    result.posed_frames[frame - 1] = posed_frame;
    if (!first) first = posed_frame;
  }
  if (!first) return;

  const auto normalize_point = [&](const cv::Vec3d& point) {
    return first->pose.TransformToCamera(point) / first->depth;
  };
  for (const auto& [frame, image] : source.images) {
    std::optional<PosedFrame>& posed_frame = result.posed_frames[frame - 1];
    if (!posed_frame) continue;
    posed_frame = PosedFrame{submap_index,
                             estimators[image->camera].EstimateCamera(sizes[frame - 1]),
                             {posed_frame->pose.rotation * first->pose.rotation.t(),
                              normalize_point(posed_frame->pose.center)},
                             posed_frame->depth / first->depth,
                             posed_frame->near_depth / first->depth};
  }
  for (size_t i = 0; i < points.size(); ++i) {
    if (points[i].observations.size() < 2) continue;
    result.points.push_back({submap_index, normalize_point(source.model->points[i]),
                             std::move(points[i].observations)});
  }
}

}  // namespace

ColmapPoses::ColmapPoses(std::filesystem::path directory)
    : directory_(std::move(directory)), models_(ReadColmapModels(directory_)) {
  for (size_t model = 0; model < models_.size(); ++model) {
    for (size_t image = 0; image < models_[model].images.size(); ++image) {
      const ImageIndex index{model, image};
      const std::string stem = GetStem(GetImage(index).name);
      const auto [entry, is_new] = by_stem_.try_emplace(stem, index);
      if (!is_new && entry->second.model == model) {
        ThrowMismatchError(fmt::format("it has two images named {:?}", stem));
      }
      if (const auto number = ParseLastNumber(stem); number && is_new) {
        by_number_.emplace(*number, index);
      }
    }
  }
  if (std::ranges::all_of(models_, [](const ColmapModel& model) { return model.points.empty(); })) {
    throw InputError("{}: the COLMAP model has no points. Run `colmap mapper` to make them.",
                     directory_.string());
  }
  // A model that lacks image 0 may still be numbered from 0: COLMAP omits unregistered images.
  if (!by_number_.contains(0)) alignments_.push_back({.first_number = 1});
  alignments_.push_back({.first_number = 0});
}

void ColmapPoses::ThrowMismatchError(const std::string& cause) const {
  throw InputError(
      "{}: this COLMAP model is not of this video: {}. Make one from the video's upright frames, "
      "each named by its number, or leave out --colmap.",
      directory_.string(), cause);
}

std::optional<ColmapPoses::ImageIndex> ColmapPoses::FindImage(const Frame& frame,
                                                              int first_number) const {
  std::optional<int> number = frame.number - 1 + first_number;
  if (!frame.file.empty()) {
    const std::string stem = frame.file.stem().string();
    if (const auto named = by_stem_.find(stem); named != by_stem_.end()) return named->second;
    number = ParseLastNumber(stem);
  }
  if (!number || by_number_.count(*number) != 1) return std::nullopt;
  return by_number_.find(*number)->second;
}

void ColmapPoses::Add(const Frame& frame, const SparseFlow& flow, bool is_shot_boundary) {
  sizes_.push_back(frame.image->GetSize());
  frame_motions_.push_back(
      SummarizeFrameMotion(frame.time_s, sizes_.back(), flow.GetMatches(), is_shot_boundary));
  for (Alignment& alignment : alignments_) ExtendAlignment(alignment, frame, flow);
  DropRejectedAlignments();
}

void ColmapPoses::ExtendAlignment(Alignment& alignment, const Frame& frame,
                                  const SparseFlow& flow) const {
  std::map<size_t, Probe>& probes = alignment.probes;
  for (auto entry = probes.begin(); entry != probes.end();) {
    const auto match = flow.FindMatch(entry->second.current);
    if (match) entry->second.current += match->GetShift();
    entry = match ? std::next(entry) : probes.erase(entry);
  }
  ++alignment.probe_step_count;

  const std::optional<ImageIndex> index =
      alignment.frames.emplace_back(FindImage(frame, alignment.first_number));
  if (!index) return;
  const cv::Size image_size = GetImageSize(*index);
  const cv::Size frame_size = sizes_.back();
  if (std::abs(image_size.aspectRatio() / frame_size.aspectRatio() - 1) > kMaxAspectRatioError) {
    alignment.rejection =
        fmt::format("its images are {}x{}, and the video's frames {}x{}", image_size.width,
                    image_size.height, frame_size.width, frame_size.height);
    return;
  }
  CompareProbes(alignment, *index,
                flow.GetWorkingPixelSize() * std::sqrt(alignment.probe_step_count));
  if (alignment.pair_count >= kMinPairsForEarlyRejection) CheckFlowConsistency(alignment);

  probes.clear();
  alignment.probed_model = index->model;
  alignment.probe_step_count = 0;
  const auto& features = GetImage(*index).features;
  for (size_t i = 0; i < features.size(); i += features.size() / kMaxProbes + 1) {
    const cv::Point2f pixel = ScalePixel(features[i].pixel, image_size, frame_size);
    probes[features[i].point] = {pixel, pixel};
  }
}

void ColmapPoses::CompareProbes(Alignment& alignment, ImageIndex index, double tolerance_px) const {
  if (index.model != alignment.probed_model) return;
  std::vector<double> errors_px;
  double inlier_count = 0;
  for (const auto& [image_pixel, point] : GetImage(index).features) {
    const auto probe = alignment.probes.find(point);
    if (probe == alignment.probes.end()) continue;
    const auto& [start, current] = probe->second;
    const cv::Point2f pixel = ScalePixel(image_pixel, GetImageSize(index), sizes_.back());
    errors_px.push_back(cv::norm(current - pixel));
    if (errors_px.back() < tolerance_px + 0.05 * cv::norm(pixel - start)) ++inlier_count;
  }
  if (std::ssize(errors_px) < kMinProbes) return;
  ++alignment.pair_count;
  if (inlier_count >= kMinInlierPointFraction * static_cast<double>(errors_px.size())) {
    ++alignment.inlier_pair_count;
  }
  alignment.error_sum_px += ComputeMedian(errors_px);
}

void ColmapPoses::CheckFlowConsistency(Alignment& alignment) {
  if (alignment.pair_count == 0) {
    alignment.rejection = "none of its points can be followed from one frame to another";
  } else if (alignment.inlier_pair_count < kMinInlierPairFraction * alignment.pair_count) {
    alignment.rejection =
        fmt::format("its points move as the video does in only {} of {} pairs of frames",
                    alignment.inlier_pair_count, alignment.pair_count);
  }
}

void ColmapPoses::CheckEveryImageHasOneFrame(Alignment& alignment) const {
  std::map<const ColmapModel::Image*, int> frame_counts;
  for (const std::optional<ImageIndex>& index : alignment.frames) {
    if (index) ++frame_counts[&GetImage(*index)];
  }
  for (const auto& [stem, index] : by_stem_) {
    const ColmapModel::Image& image = GetImage(index);
    const int frame_count = frame_counts[&image];
    if (frame_count == 1) continue;
    alignment.rejection =
        frame_count == 0 ? fmt::format("its image {:?} is none of the video's {} frames",
                                       image.name, sizes_.size())
                         : fmt::format("two frames have the number of its image {:?}", image.name);
    return;
  }
}

void ColmapPoses::DropRejectedAlignments() {
  const auto is_rejected = [](const Alignment& alignment) { return !alignment.rejection.empty(); };
  if (std::ranges::all_of(alignments_, is_rejected))
    ThrowMismatchError(alignments_.front().rejection);
  std::erase_if(alignments_, is_rejected);
}

const ColmapPoses::Alignment& ColmapPoses::SelectAlignment() {
  for (Alignment& alignment : alignments_) {
    CheckEveryImageHasOneFrame(alignment);
    if (alignment.rejection.empty()) CheckFlowConsistency(alignment);
  }
  DropRejectedAlignments();
  const auto get_mean_error = [](const Alignment& alignment) {
    return alignment.error_sum_px / alignment.pair_count;
  };
  const bool is_alternative_better =
      get_mean_error(alignments_.back()) < kMaxErrorRatio * get_mean_error(alignments_.front());
  return is_alternative_better ? alignments_.back() : alignments_.front();
}

Reconstruction ColmapPoses::Finish() && {
  const std::vector<std::optional<ImageIndex>>& frames = SelectAlignment().frames;
  std::vector<SubmapSource> sources;
  for (int frame = 1; frame <= std::ssize(frames); ++frame) {
    const std::optional<ImageIndex>& index = frames[frame - 1];
    if (!index) continue;
    ColmapModel* model = &models_[index->model];
    for (auto& [pixel, point] : model->images[index->image].features) {
      pixel = ScalePixel(pixel, GetImageSize(*index), sizes_[frame - 1]);
    }
    auto source = std::ranges::find(sources, model, &SubmapSource::model);
    if (source == sources.end()) source = sources.insert(source, {model});
    source->images.emplace_back(frame, &GetImage(*index));
  }

  Reconstruction result{.posed_frames = std::vector<std::optional<PosedFrame>>(frames.size())};
  for (int submap_index = 0; submap_index < std::ssize(sources); ++submap_index) {
    AppendSubmap(sources[submap_index], submap_index, sizes_, result);
  }
  result.segments = FindSegments(frame_motions_, result.posed_frames);
  return result;
}

}  // namespace vinea
