#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vinea/media/video_tags.h"

namespace vinea {

// The automatic count of one stretch, and its manual edits.
struct Tally {
  int raw_count = 0;
  // Rejected or merged tracks; nullopt if the thumbnails were not reviewed.
  std::optional<int> removed_count;
  // nullopt if the stretch was not reviewed for missed bunches.
  std::optional<int> added_count;

  [[nodiscard]] int GetEditedCount() const {
    return raw_count - removed_count.value_or(0) + added_count.value_or(0);
  }
};

// One pass along a length of row: a line of the sheet.
struct FilmedStretch {
  // Display names.
  std::string row;
  std::string video;
  // Optional. Passes with equal `row` and `stretch` are one sample; see GroupByStretch().
  std::string stretch;
  std::string side;
  double length_m = 0;
  // The bunches that a person counted there, hidden ones included.
  std::optional<int> hand_count;
  // The mean mass of bunches weighed there.
  std::optional<double> bunch_g;
  // nullopt if the video is unreadable. Then only `bunch_g` is used.
  std::optional<Tally> tally;
  // The times at which the end posts cross the image's center; nullopt for the video's own ends.
  std::optional<double> start_s;
  std::optional<double> end_s;
  // In ISO 8601, or as typed if that is ambiguous; empty if unknown.
  std::string date;
  std::optional<GeoPosition> position;
};

struct Block {
  std::string name;
  // Of all of its rows together.
  double length_m = 0;
  std::vector<FilmedStretch> stretches;
  // From the sheet, or from `length_m` and the row spacing.
  std::optional<double> area_ha;
  std::optional<double> vine_spacing_m;
};

// Whether two stretches of one video share any of its time.
[[nodiscard]] inline bool OverlapInTime(const FilmedStretch& a, const FilmedStretch& b) {
  const auto ends_before = [](const FilmedStretch& first, const FilmedStretch& second) {
    return first.end_s && second.start_s && *first.end_s <= *second.start_s;
  };
  return !ends_before(a, b) && !ends_before(b, a);
}

// Hand counts already calibrate for counting errors. If only some stretches have manual edits, a
// calibration factor from edited stretches is wrong for unedited ones and vice versa: an error is
// corrected twice or not at all. So each unreviewed stretch is assigned the fractions of removed
// and added bunches of the reviewed ones.
class EditExtrapolator {
 public:
  explicit EditExtrapolator(std::span<const Block> blocks);

  [[nodiscard]] double EstimateEditedCount(const Tally& tally) const;
  // Whether any count differs from Tally::GetEditedCount().
  [[nodiscard]] bool IsExtrapolating() const { return is_extrapolating_; }

 private:
  double removed_fraction_ = 0;
  double added_fraction_ = 0;
  bool is_extrapolating_ = false;
};

}  // namespace vinea
