#include "vinea/sfm/loop_closure.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <opencv2/imgcodecs.hpp>
#include <span>
#include <utility>

#include "vinea/core/median.h"
#include "vinea/flow/shot_boundaries.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

// Lengths are in frame widths or heights, unless their names end in Px.
constexpr double kKeyframeSpacing = 0.15;
// These give about 10 kB a keyframe.
constexpr double kImageScale = 0.8;
constexpr int kJpegQuality = 40;
// A keyframe is a loop candidate if the path since it is this much longer than the straight line,
constexpr double kMinDetour = 0.35;
// and it is within this distance.
constexpr double kSearchRadius = 0.6;
constexpr size_t kMaxKeyframesPerCell = 24;
// While no candidate is verified, positions at multiples of this step to either side are tried.
constexpr double kRelocalizationStep = 0.4;
constexpr size_t kRelocalizationStepCount = 8;
// Over a shorter return, landmarks link the passes without a closure.
constexpr double kMinWarningLength = 1.5;
// The maximum factor by which the distance from the row changes.
constexpr double kMaxScale = 3;
// A box with a smaller fraction in both frames is not transferred.
constexpr double kMinSharedFraction = 0.4;

// The keyframes so far, in a grid by position.
class KeyframeGrid {
 public:
  void Insert(size_t keyframe, cv::Point2d position) {
    Entries& cell = cells_[GetCell(position)];
    // However many passes there are, the first and the latest stay.
    if (cell.size() == kMaxKeyframesPerCell) cell.erase(cell.begin() + kMaxKeyframesPerCell / 2);
    cell.emplace_back(keyframe, position);
  }

  // Within kSearchRadius, in ascending order of distance.
  [[nodiscard]] std::vector<size_t> FindNeighbors(cv::Point2d position) const {
    std::vector<std::pair<double, size_t>> neighbors;
    const auto [column, row] = GetCell(position);
    for (int i = 0; i < 9; ++i) {
      const auto cell = cells_.find({column - 1 + i % 3, row - 1 + i / 3});
      if (cell == cells_.end()) continue;
      for (const auto& [keyframe, other] : cell->second) {
        const double distance = cv::norm(other - position);
        if (distance < kSearchRadius) neighbors.emplace_back(distance, keyframe);
      }
    }
    std::ranges::sort(neighbors);
    std::vector<size_t> keyframes(neighbors.size());
    std::ranges::transform(neighbors, keyframes.begin(), &std::pair<double, size_t>::second);
    return keyframes;
  }

 private:
  using Entries = std::vector<std::pair<size_t, cv::Point2d>>;

  static std::pair<int, int> GetCell(cv::Point2d position) {
    return {cvFloor(position.x / kSearchRadius), cvFloor(position.y / kSearchRadius)};
  }

  std::map<std::pair<int, int>, Entries> cells_;
};

class LoopSearch {
 public:
  explicit LoopSearch(std::span<const LoopKeyframe> keyframes) : keyframes_(keyframes), nodes_(1) {}

  // For the keyframes from index 1, in order.
  void AddKeyframe(size_t query) {
    const Node previous = nodes_.back();
    grid_.Insert(query - 1, previous.position);
    // A new shot is assumed to resume at the same position, after a detour.
    const bool starts_shot = keyframes_[query].starts_shot;
    const cv::Point2d step =
        starts_shot ? cv::Point2d()
                    : previous.scale * (keyframes_[query].offset - keyframes_[query - 1].offset);
    nodes_.push_back({previous.position + step, previous.scale,
                      previous.path_length + (starts_shot ? 2 * kSearchRadius : cv::norm(step))});
    if (starts_shot) EndRelocalization();
    const std::vector<size_t> candidates = FindCandidates(nodes_[query].position);
    if (candidates.empty()) return EndRelocalization();

    bool is_closed = VerifyLoopCandidate(query, candidates.front());
    // A bunch that one pass missed is linked to the pass before that.
    const auto other_pass = std::ranges::find_if(candidates, [&](size_t candidate) {
      return std::abs(nodes_[candidate].path_length - nodes_[candidates.front()].path_length) >
             2 * kSearchRadius;
    });
    if (other_pass != candidates.end()) is_closed |= VerifyLoopCandidate(query, *other_pass);
    if (!is_closed && cv::norm(step) > 0) {
      const auto attempt = static_cast<int>(failures_.size() % (2 * kRelocalizationStepCount));
      const int step_count = (1 + attempt / 2) * (attempt % 2 == 0 ? 1 : -1);
      const auto distant = FindCandidates(
          nodes_[query].position + step * (step_count * kRelocalizationStep / cv::norm(step)));
      is_closed = !distant.empty() && distant.front() != candidates.front() &&
                  VerifyLoopCandidate(query, distant.front());
    }
    if (is_closed) return EndRelocalization();
    failures_.push_back(query);
  }

  [[nodiscard]] LoopClosures Finish() && {
    EndRelocalization();
    return std::move(result_);
  }

 private:
  struct Node {
    // The offset, as corrected by the closures so far.
    cv::Point2d position;
    // The length of a unit of offset, which increases with the distance from the row.
    double scale = 1;
    double path_length = 0;
  };

  void EndRelocalization() {
    if (failures_.empty()) return;
    const LoopKeyframe& first = keyframes_[failures_.front()];
    const LoopKeyframe& last = keyframes_[failures_.back()];
    failures_.clear();
    if (cv::norm(last.offset - first.offset) <= kMinWarningLength) return;
    result_.warnings.push_back(fmt::format(
        "From {:.1f} s to {:.1f} s the camera seems to go back the way it came, but the view is "
        "not recognised. If it shows the same vines, their bunches may count twice.",
        first.time_s, last.time_s));
  }

  [[nodiscard]] std::vector<size_t> FindCandidates(cv::Point2d position) const {
    const Node& query = nodes_.back();
    std::vector<size_t> candidates = grid_.FindNeighbors(position);
    std::erase_if(candidates, [&](size_t candidate) {
      const Node& node = nodes_[candidate];
      return query.path_length - node.path_length - cv::norm(query.position - node.position) <
             kMinDetour;
    });
    return candidates;
  }

  bool VerifyLoopCandidate(size_t query, size_t candidate) {
    const cv::Mat query_image = keyframes_[query].DecodeImage();
    const cv::Mat candidate_image = keyframes_[candidate].DecodeImage();
    const cv::Size2d size = candidate_image.size();
    const cv::Point2d center = cv::Point2d(query_image.size()) / 2;
    const Node& reference = nodes_[candidate];
    Node& node = nodes_[query];
    // Of the query's center from the candidate's.
    cv::Point2d shift = (reference.position - node.position) / reference.scale;
    const double scale = node.scale / reference.scale;
    std::optional<Registration> registration =
        RegisterImages(query_image, candidate_image,
                       {scale, 0, (0.5 + shift.x) * size.width - scale * center.x,  //
                        0, scale, (0.5 + shift.y) * size.height - scale * center.y});
    if (!registration) return false;
    const cv::Point2d warped_center = WarpPoint(registration->warp, center);
    shift = {warped_center.x / size.width - 0.5, warped_center.y / size.height - 0.5};
    node.position = reference.position - reference.scale * shift;
    node.scale =
        std::clamp(reference.scale * GetScale(registration->warp), 1 / kMaxScale, kMaxScale);
    result_.closures.push_back(
        {keyframes_[query], keyframes_[candidate], std::move(*registration)});
    return true;
  }

  std::span<const LoopKeyframe> keyframes_;
  std::vector<Node> nodes_;
  KeyframeGrid grid_;
  // The latest consecutive keyframes that had candidates but no closure.
  std::vector<size_t> failures_;
  LoopClosures result_;
};

// The median residual from the warp of the matches nearest to `point`.
cv::Point2d EstimateParallax(const Registration& registration, cv::Point2f point) {
  constexpr size_t kNeighborCount = 7;
  std::vector<PointMatch> neighbors(std::min(kNeighborCount, registration.matches.size()));
  const auto get_distance = [&](const PointMatch& match) { return cv::norm(match.from - point); };
  std::ranges::partial_sort_copy(registration.matches, neighbors, {}, get_distance, get_distance);
  for (PointMatch& match : neighbors) match.from = WarpPoint(registration.warp, match.from);
  return ComputeMedianShift(neighbors);
}

}  // namespace

cv::Mat LoopKeyframe::DecodeImage() const {
  const std::string jpeg = read_jpeg();
  return cv::imdecode(std::vector<uchar>(jpeg.begin(), jpeg.end()), cv::IMREAD_GRAYSCALE);
}

void LoopDetector::AddFrame(int index, double time_s, cv::Point2d offset, const Pyramid& pyramid,
                            bool is_shot_boundary) {
  if (is_shot_boundary) {
    KeepLatestFrame();
    starts_shot_ = true;
  }
  if (IsBlank(pyramid)) return;
  latest_ = {index, time_s, pyramid.frame_size, offset, std::exchange(starts_shot_, false)};
  latest_gray_ = pyramid.levels.front();
  if (keyframes_.empty() || latest_.starts_shot ||
      cv::norm(offset - keyframes_.back().offset) >= kKeyframeSpacing) {
    KeepLatestFrame();
  }
}

void LoopDetector::KeepLatestFrame() {
  if (latest_gray_.empty()) return;
  const cv::Mat image = ResizeImage(latest_gray_, cv::Size2d(latest_gray_.size()) * kImageScale);
  latest_.read_jpeg = image_store_.Store(EncodeJpeg(image, kJpegQuality));
  keyframes_.push_back(latest_);
  latest_gray_ = cv::Mat();
}

LoopClosures LoopDetector::Finish(const Context& context) && {
  KeepLatestFrame();
  const std::vector<LoopKeyframe> keyframes = std::move(keyframes_);
  LoopSearch search(keyframes);
  for (size_t i = 1; i < keyframes.size(); ++i) {
    search.AddKeyframe(i);
    context.progress({"Closing loops", "keyframes", static_cast<int>(i + 1),
                      static_cast<int>(keyframes.size())});
  }
  return std::move(search).Finish();
}

LoopBoxTransfer::LoopBoxTransfer(const LoopClosure& closure)
    : closure_(closure), match_image_(closure.match.DecodeImage()) {
  const cv::Mat query_image = closure.query.DecodeImage();
  const cv::Matx23d& warp = closure.registration.warp;
  warped_query_image_ = WarpImage(query_image, warp, match_image_.size());
  query_scale_ = static_cast<double>(query_image.cols) / closure.query.frame_size.width;
  match_scale_ = static_cast<double>(match_image_.cols) / closure.match.frame_size.width;
  shared_area_ = ClipBox(WarpBox(warp, Box({}, query_image.size())), match_image_.size());
}

std::optional<LoopBoxTransfer::Result> LoopBoxTransfer::TransferBox(const Box& query_box) const {
  // A smaller patch is not distinctive, so a small bunch's includes its surroundings.
  constexpr double kMinPatchSidePx = 22;
  // The search radius is this, plus a fraction of the box's side.
  constexpr double kSearchRadiusPx = 6;
  constexpr double kSearchRadiusFraction = 0.3;
  // Below this, the box follows the nearest matches, with a lower confidence.
  constexpr double kMinCorrelation = 0.5;
  constexpr double kUnmatchedConfidence = 0.5;

  const Box box = ScaleBox(query_box, query_scale_, query_scale_);
  const Box warped = WarpBox(closure_.registration.warp, box);
  const cv::Point parallax = EstimateParallax(closure_.registration, GetCenter(box));
  const Box template_box = MakeCenteredBox(
      GetCenter(warped),
      {std::max(warped.width, kMinPatchSidePx), std::max(warped.height, kMinPatchSidePx)});
  const cv::Rect bounds({}, match_image_.size());
  const cv::Rect patch = cv::Rect(template_box & shared_area_) & bounds & (bounds - parallax);
  if (patch.area() < kMinSharedFraction * template_box.area()) return std::nullopt;
  const PatchMatch match =
      MatchPatch(warped_query_image_, patch, match_image_, parallax,
                 cvRound(kSearchRadiusPx + kSearchRadiusFraction * std::sqrt(warped.area())));
  const bool is_matched = match.correlation >= kMinCorrelation;
  const Box shifted = warped + cv::Point2d(is_matched ? match.shift : parallax);
  const Box clipped = ClipToSharedArea(ScaleBox(shifted, 1 / match_scale_, 1 / match_scale_));
  if (clipped.empty()) return std::nullopt;
  return Result{clipped, is_matched ? std::sqrt(match.correlation) : kUnmatchedConfidence};
}

Box LoopBoxTransfer::ClipToSharedArea(const Box& match_box) const {
  const Box clipped = match_box & ScaleBox(shared_area_, 1 / match_scale_, 1 / match_scale_);
  return clipped.area() >= kMinSharedFraction * match_box.area() ? clipped : Box();
}

}  // namespace vinea
