#include "vinea/report/survey_page.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "vinea/core/json.h"
#include "vinea/report/gallery.h"
#include "vinea/report/page.h"
#include "vinea/survey/estimate_text.h"
#include "vinea/survey/name_matching.h"
#include "vinea/survey/stretch_groups.h"

namespace vinea {
namespace {

using Json = nlohmann::json;

std::string FormatStretchName(const FilmedStretch& stretch) {
  std::vector<std::string> parts = {stretch.row, stretch.stretch, stretch.side};
  std::erase(parts, "");
  return parts.empty() ? stretch.video : fmt::to_string(fmt::join(parts, " \u00B7 "));
}

// The page's script scales the numbers by the change in `basis`, the kilograms or the bunches.
Json LayOutQuantity(const FormattedEstimate& text) {
  const Interval interval = text.quantity.interval.value_or(Interval());
  return {{"text", text.value},
          {"unit", text.unit},
          {"range", text.range},
          {"value", text.quantity.value},
          {"low", interval.low},
          {"high", interval.high},
          {"is_integer", text.is_integer},
          {"basis", text.unit.contains("bunches") ? "bunches" : "kg"}};
}

template <typename Estimate>
Json LayOutEstimate(const Estimate& estimate) {
  Json others = Json::array();
  for (const FormattedEstimate& text : FormatUnitYields(estimate))
    others.push_back(LayOutQuantity(text));
  if (estimate.yield_kg)
    others.push_back(LayOutQuantity(FormatQuantity(estimate.bunches, "bunches", true)));
  return {{"answer", LayOutQuantity(FormatEstimate(estimate))},
          {"others", std::move(others)},
          {"notes", GetEstimateNotes(estimate)}};
}

Json LayOutBlock(const Block& block, const BlockEstimate& estimate) {
  std::vector<std::string> facts = {
      fmt::format("Filmed {:g} of {} m", estimate.filmed_m,
                  FormatRounded(block.length_m, block.length_m >= 10))};
  if (estimate.bunch_g) facts.push_back(fmt::format("{:.0f} g a bunch", *estimate.bunch_g));
  if (estimate.calibration_factor) {
    facts.push_back(fmt::format(
        "{} factor {:.2f}",
        estimate.calibration_source == CalibrationSource::kPerBlock ? "correction" : "borrowed",
        *estimate.calibration_factor));
  }
  Json layout = LayOutEstimate(estimate);
  layout.update({{"name", block.name},
                 {"facts", fmt::to_string(fmt::join(facts, " \u00B7 "))},
                 {"rows", Json::array()}});
  return layout;
}

// `index` is its index in the gallery's stretches, if it is among them.
Json LayOutStretch(const FilmedStretch& stretch, const SurveyedVideo& video, size_t index) {
  const int count = stretch.tally.value_or(Tally()).GetEditedCount();
  return {{"row", FormatStretchName(stretch)},
          {"video", stretch.video},
          {"link", PercentEncodePath(GetReportPath(video))},
          {"length", fmt::format("{:g}", stretch.length_m)},
          {"counted", stretch.tally.has_value()},
          {"count", count},
          {"density", fmt::format("{:.1f}", count / stretch.length_m)},
          {"index", index},
          {"hand_count", stretch.hand_count ? std::to_string(*stretch.hand_count) : ""},
          {"bunch_g", stretch.bunch_g ? fmt::format("{:.0f}", *stretch.bunch_g) : ""},
          {"warnings", video.count.warnings}};
}

// The input of templates/yield_estimate.js. `gallery_indices` has one element for each stretch.
Json SerializeBlock(const Block& block, const BlockEstimate& estimate,
                    std::span<const size_t> gallery_indices) {
  Json samples = Json::array();
  for (const StretchGroup& group : GroupByStretch(block)) {
    Json sample = {{"length_m", block.stretches[group.front()].length_m}, {"hand_count", nullptr}};
    std::map<std::string, std::vector<size_t>> indices_by_side;
    for (const size_t index : group) {
      const FilmedStretch& pass = block.stretches[index];
      if (pass.hand_count) sample["hand_count"] = *pass.hand_count;
      if (pass.tally)
        indices_by_side[MakeLooseNameKey(pass.side)].push_back(gallery_indices[index]);
    }
    sample["sides"] = indices_by_side;
    if (!indices_by_side.empty()) samples.push_back(std::move(sample));
  }
  return {{"length_m", block.length_m},
          {"bunch_g", estimate.bunch_g.value_or(0)},
          {"bunches", estimate.bunches.value_or(Quantity()).value},
          {"kg", estimate.yield_kg.value_or(Quantity()).value},
          {"samples", std::move(samples)}};
}

}  // namespace

std::string GetReportPath(const SurveyedVideo& video) {
  return video.directory.empty() ? "" : (video.directory / "report.html").string();
}

std::string RenderSurveyPage(const SurveyResult& result) {
  const SurveySheet& sheet = result.sheet;
  Json blocks = Json::array();
  for (size_t i = 0; i < sheet.blocks.size(); ++i) {
    blocks.push_back(LayOutBlock(sheet.blocks[i], result.estimate.blocks[i]));
  }
  std::vector<GalleryStretch> stretches;
  std::vector<std::vector<size_t>> gallery_indices(sheet.blocks.size());
  double max_density = 1;
  int warned_video_count = 0;
  for (size_t i = 0; i < sheet.lines.size(); ++i) {
    const SurveySheet::Line& line = sheet.lines[i];
    const FilmedStretch& stretch = sheet.At(line);
    const SurveyedVideo& video = result.videos[i];
    blocks[line.block]["rows"].push_back(LayOutStretch(stretch, video, stretches.size()));
    gallery_indices[line.block].push_back(stretches.size());
    warned_video_count += video.count.warnings.empty() ? 0 : 1;
    if (!stretch.tally) continue;
    max_density = std::max(max_density, stretch.tally->GetEditedCount() / stretch.length_m);
    stretches.push_back(
        {.label =
             fmt::format("{} \u00B7 {}", FormatStretchName(stretch), sheet.blocks[line.block].name),
         .count = stretch.tally->raw_count,
         .length_m = stretch.length_m,
         .bunches = video.count.thumbnails,
         .frames = video.count.preview_frames,
         .all_frames_link =
             video.count.has_all_preview_frames ? "" : PercentEncodePath(GetReportPath(video)),
         .manual_edit = video.manual_edit});
  }
  Json estimate_input = Json::array();
  for (size_t i = 0; i < sheet.blocks.size(); ++i) {
    estimate_input.push_back(
        SerializeBlock(sheet.blocks[i], result.estimate.blocks[i], gallery_indices[i]));
  }

  std::vector<std::string> warnings = result.GetReadErrors();
  warnings.append_range(result.warnings);
  if (warned_video_count > 0) {
    warnings.push_back(fmt::format("{} of the videos {} warnings, shown under {}.",
                                   warned_video_count, warned_video_count == 1 ? "has" : "have",
                                   warned_video_count == 1 ? "its row" : "their rows"));
  }
  const std::string name = sheet.file.filename().string();
  return RenderPage("survey.html", {{"title", "Survey of " + name},
                                    {"sheet", name},
                                    {"model", result.model},
                                    {"total", LayOutEstimate(result.estimate)},
                                    {"warnings", warnings},
                                    {"remarks", sheet.warnings},
                                    {"blocks", std::move(blocks)},
                                    {"max_density", max_density},
                                    {"estimate_input", DumpJson(estimate_input)},
                                    {"gallery", LayOutGallery(stretches)}});
}

}  // namespace vinea
