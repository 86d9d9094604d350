#include "vinea/report/bunches_csv.h"

#include <fmt/format.h>

#include <algorithm>

#include "vinea/dataset/csv_row.h"

namespace vinea {
namespace {

std::string FormatNumberCell(std::optional<double> value, int decimal_count) {
  return value ? fmt::format("{:.{}f}", *value, decimal_count) : "";
}

std::string FormatVectorCells(const std::optional<cv::Vec3d>& vector, int decimal_count) {
  if (!vector) return ",,";
  return fmt::format("{1:.{0}f},{2:.{0}f},{3:.{0}f}", decimal_count, (*vector)[0], (*vector)[1],
                     (*vector)[2]);
}

}  // namespace

std::string FormatBunchesCsv(const CountResult& result) {
  std::string csv =
      "id,score,first_frame,last_frame,first_time_s,last_time_s,best_frame,x,y,width,height,"
      "video,along,depth,up,area_px,report_id,class,probability,along_m,length_cm,width_cm,"
      "lab_l,lab_a,lab_b\n";
  const std::vector<BunchRecord> bunches = result.GetEditedBunches();
  for (const Track& track : result.GetEditedTracks()) {
    const TrackBox& first = track.boxes.at(0);
    const TrackBox& last = track.boxes.back();
    const TrackBox& best = *std::ranges::max_element(track.boxes, {}, &TrackBox::score);
    csv += fmt::format("{},{:.3f},{},{},{:.3f},{:.3f},{},{:.1f},{:.1f},{:.1f},{:.1f},{},", track.id,
                       track.score, first.frame, last.frame, first.time_s, last.time_s, best.frame,
                       best.box.x, best.box.y, best.box.width, best.box.height,
                       FormatTextCell(result.video));
    const BunchRecord& bunch = bunches[track.id - 1];
    const BunchMeasurements& measured = bunch.measurements;
    csv += fmt::format(
        "{},{},{},{},{:.3f},{},{},{},{}\n", FormatVectorCells(measured.position, 3),
        FormatNumberCell(measured.area_px, 0), bunch.id,
        FormatTextCell(result.GetClassName(track.category)), bunch.probability,
        FormatNumberCell(measured.along_m, 2), FormatNumberCell(measured.length_cm, 1),
        FormatNumberCell(measured.width_cm, 1), FormatVectorCells(measured.color_lab, 1));
  }
  return csv;
}

}  // namespace vinea
