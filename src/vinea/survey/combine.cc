#include "vinea/survey/combine.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "vinea/core/error.h"

namespace vinea {
namespace {

// A data entry error in the sheet can bias the estimate more than any counting error.
std::optional<std::string> GetHandCountWarning(const FilmedStretch& stretch) {
  constexpr int kCountTolerance = 5;
  if (!stretch.tally || !stretch.hand_count) return std::nullopt;
  const int visible_count = stretch.tally->GetEditedCount();
  if (visible_count <= 2 * *stretch.hand_count + kCountTolerance &&
      *stretch.hand_count <= 5 * visible_count + kCountTolerance) {
    return std::nullopt;
  }
  return fmt::format(
      "The hand count is {}, but {} were seen. Check that both are of the same stretch, and leave "
      "hand_count empty where nobody counted.",
      *stretch.hand_count, visible_count);
}

// Keeps the `max_count` items of all videos with the lowest `get_probability`.
template <typename Item>
void KeepLeastProbable(std::span<SurveyedVideo> videos, std::vector<Item> StretchCount::* member,
                       size_t max_count, const auto& get_probability) {
  // The probability, the video's index and the item's index.
  using Rank = std::tuple<double, size_t, size_t>;
  std::vector<Rank> ranks;
  for (size_t i = 0; i < videos.size(); ++i) {
    const std::vector<Item>& items = videos[i].count.*member;
    for (size_t j = 0; j < items.size(); ++j)
      ranks.emplace_back(get_probability(videos[i].count, items[j]), i, j);
  }
  if (ranks.size() <= max_count) return;
  std::ranges::sort(ranks);
  std::set<std::pair<size_t, size_t>, std::greater<>> dropped_indices;
  for (const auto& [probability, i, j] : std::span(ranks).subspan(max_count))
    dropped_indices.emplace(i, j);
  for (const auto& [i, j] : dropped_indices) {
    std::vector<Item>& items = videos[i].count.*member;
    items.erase(items.begin() + static_cast<std::ptrdiff_t>(j));
    if constexpr (std::is_same_v<Item, PreviewFrame>)
      videos[i].count.has_all_preview_frames = false;
  }
}

double GetMinProbability(const StretchCount& count, const PreviewFrame& frame) {
  double min_probability = 1;
  for (const PreviewFrame::LabeledBox& box : frame.boxes) {
    const auto bunch = std::ranges::lower_bound(count.thumbnails, box.id, {}, &BunchRecord::id);
    if (bunch == count.thumbnails.end() || bunch->id != box.id) continue;
    min_probability = std::min(min_probability, bunch->probability);
  }
  return min_probability;
}

}  // namespace

void RejectStaleEdits(std::span<const ManualEdit> manual_edits,
                      std::span<const SurveyedVideo> videos) {
  std::set<std::string_view> result_ids;
  for (const SurveyedVideo& video : videos) result_ids.insert(video.count.result_id);
  const auto matches_result = [&](const ManualEdit& entry) {
    return result_ids.contains(entry.result_id);
  };
  const bool any_matches = std::ranges::any_of(manual_edits, matches_result);
  std::vector<std::string_view> stale_videos;
  for (const ManualEdit& entry : manual_edits) {
    // A survey's file lists every video, and a video without manual input may be replaced.
    if (!matches_result(entry) && (!any_matches || entry.HasManualInput()))
      stale_videos.push_back(entry.video);
  }
  if (stale_videos.empty()) return;
  throw InputError(
      "The corrections for {} were made for another result: the video, the model, the options or "
      "vinea itself have changed, and the same ids now mean other bunches. Remove those entries "
      "from the file, or run without it, and correct the new report.",
      fmt::join(stale_videos, ", "));
}

void KeepLeastCertainImages(std::span<SurveyedVideo> videos) {
  for (SurveyedVideo& video : videos) {
    if (video.count.read_error.empty()) continue;
    video.count.thumbnails.clear();
    video.count.preview_frames.clear();
  }
  KeepLeastProbable(
      videos, &StretchCount::thumbnails, kMaxThumbnailCount,
      [](const StretchCount&, const BunchRecord& bunch) { return bunch.probability; });
  KeepLeastProbable(videos, &StretchCount::preview_frames, kMaxPreviewFrameCount,
                    GetMinProbability);
}

SurveyResult CombineStretches(SurveySheet sheet, std::vector<SurveyedVideo> videos,
                              std::span<const ManualEdit> manual_edits) {
  std::vector<BunchDistributions> distributions(sheet.blocks.size());
  for (size_t i = 0; i < sheet.lines.size(); ++i) {
    FilmedStretch& stretch = sheet.At(sheet.lines[i]);
    SurveyedVideo& video = videos.at(i);
    StretchCount& count = video.count;
    if (!count.read_error.empty()) {
      count.warnings.clear();
      continue;
    }
    const ManualEdit* manual_edit = FindManualEdit(manual_edits, count.result_id, stretch.video);
    if (manual_edit != nullptr) video.manual_edit = *manual_edit;
    const std::vector<std::vector<int>> remaining_ids =
        GroupRemainingIds(count.count, video.manual_edit);
    video.manual_edit.result_id = count.result_id;
    video.manual_edit.video = stretch.video;
    stretch.tally = Tally{count.count};
    if (manual_edit != nullptr) {
      stretch.tally->removed_count = count.count - static_cast<int>(remaining_ids.size());
      stretch.tally->added_count = manual_edit->added_count;
    }
    for (const std::vector<int>& ids : remaining_ids) {
      distributions[sheet.lines[i].block].AddBunch(count.measurements.at(ids.front() - 1));
    }
    if (const auto warning = GetHandCountWarning(stretch)) count.warnings.push_back(*warning);
  }
  YieldEstimate estimate = EstimateYield(sheet.blocks);
  return {std::move(sheet), std::move(videos), std::move(estimate), std::move(distributions)};
}

}  // namespace vinea
