#include "vinea/survey/estimate_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace vinea {
namespace {

std::string FormatInterval(const Interval& interval, bool is_integer) {
  return fmt::format("{} to {}", FormatRounded(interval.low, is_integer),
                     FormatRounded(interval.high, is_integer));
}

FormattedEstimate FormatEstimate(const std::optional<Quantity>& yield_kg,
                                 const std::optional<Quantity>& bunches, bool is_uncalibrated) {
  if (yield_kg) return FormatQuantity(yield_kg, "kg");
  return FormatQuantity(bunches, is_uncalibrated ? "visible bunches" : "bunches", true);
}

std::vector<FormattedEstimate> FormatUnitYields(const UnitYields& yields, bool is_uncalibrated) {
  std::vector<FormattedEstimate> texts = {
      FormatQuantity(yields.yield_t_per_ha, "t/ha"),
      FormatQuantity(yields.bunches_per_vine,
                     is_uncalibrated ? "visible bunches a vine" : "bunches a vine"),
      FormatQuantity(yields.kg_per_vine, "kg a vine")};
  std::erase_if(texts, [](const FormattedEstimate& text) { return text.value.empty(); });
  return texts;
}

bool IsUncalibrated(const YieldEstimate& survey) {
  return std::ranges::count(survey.blocks, CalibrationSource::kUncalibrated,
                            &BlockEstimate::calibration_source) > 0;
}

std::string DescribeMissingSamples(const BlockEstimate& block) {
  std::vector<std::string_view> requirements;
  for (const Measurement measurement : block.missing_measurements) {
    if (measurement == Measurement::kFilming)
      requirements.emplace_back("filmed stretches with bunches");
    if (measurement == Measurement::kHandCount)
      requirements.emplace_back("hand counts of some bunches");
    if (measurement == Measurement::kWeighing && block.bunch_g) {
      requirements.emplace_back("weighed stretches");
    }
  }
  if (requirements.empty()) return "";
  return fmt::format("Too few samples for an interval: it needs at least two {}. Four are better.",
                     fmt::join(requirements, ", and two "));
}

}  // namespace

std::string FormatRounded(double value, bool is_integer) {
  if (value < 99.95 && !is_integer) return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : 1);
  const double step = std::pow(10, std::max(0.0, std::floor(std::log10(value)) - 2));
  std::string digits = fmt::format("{:.0f}", std::round(value / step) * step);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string FormattedEstimate::ToString() const {
  if (value.empty()) return "no estimate";
  return fmt::format("{} {}{}", value, unit, range.empty() ? "" : " (95% interval " + range + ")");
}

FormattedEstimate FormatEstimate(const BlockEstimate& block) {
  return FormatEstimate(block.yield_kg, block.bunches,
                        block.calibration_source == CalibrationSource::kUncalibrated);
}

FormattedEstimate FormatEstimate(const YieldEstimate& survey) {
  return FormatEstimate(survey.yield_kg, survey.bunches, IsUncalibrated(survey));
}

FormattedEstimate FormatQuantity(const std::optional<Quantity>& quantity, std::string unit,
                                 bool is_integer) {
  if (!quantity) return {};
  return {FormatRounded(quantity->value, is_integer), std::move(unit),
          quantity->interval ? FormatInterval(*quantity->interval, is_integer) : "", *quantity,
          is_integer};
}

std::vector<FormattedEstimate> FormatUnitYields(const BlockEstimate& block) {
  return FormatUnitYields(block.unit_yields,
                          block.calibration_source == CalibrationSource::kUncalibrated);
}

std::vector<FormattedEstimate> FormatUnitYields(const YieldEstimate& survey) {
  return FormatUnitYields(survey.unit_yields, IsUncalibrated(survey));
}

std::vector<std::string> GetEstimateNotes(const BlockEstimate& block) {
  if (block.calibration_source == CalibrationSource::kNoData)
    return {"None of its videos could be read whole."};
  if (block.calibration_source == CalibrationSource::kUncalibrated) {
    return {fmt::format(
        "This is a lower bound, and not a yield: leaves hide bunches, and {}. Count four "
        "stretches by hand{}.",
        block.calibration_sample_count > 0 ? "vinea found none where you counted"
                                           : "no hand count says how many",
        block.bunch_g ? "" : ", and weigh bunches there")};
  }
  std::vector<std::string> notes;
  if (block.calibration_source == CalibrationSource::kPooled) {
    notes.push_back(fmt::format(
        "{}, so it borrows the survey's correction of {:.2f}. If its canopy is unlike the other "
        "blocks', count some of its stretches by hand.",
        block.calibration_sample_count > 0
            ? "vinea found no bunch where this block was counted by hand"
            : "This block has no hand count",
        *block.calibration_factor));
  }
  if (!block.bunch_g) {
    notes.emplace_back("No bunches were weighed, so there are no kilograms. Fill in bunch_g.");
  }
  if (std::string missing_samples_note = DescribeMissingSamples(block);
      !missing_samples_note.empty())
    notes.push_back(std::move(missing_samples_note));
  const std::optional<Interval>& interval =
      (block.yield_kg ? block.yield_kg : block.bunches)->interval;
  if (interval && interval->high > 4 * interval->low) {
    notes.emplace_back("These samples are too few, or differ too much, to say much.");
  }
  if (block.recommendation) {
    constexpr std::array kMeasurementPhrases = {"Filming {} more stretches",
                                                "Counting {} more stretches by hand",
                                                "Weighing bunches in {} more stretches"};
    notes.push_back(fmt::format("{} would narrow the interval most, to about {} {}.",
                                fmt::format(fmt::runtime(kMeasurementPhrases.at(static_cast<size_t>(
                                                block.recommendation->measurement))),
                                            SamplingRecommendation::kExtraStretchCount),
                                FormatInterval(block.recommendation->interval, !block.yield_kg),
                                FormatEstimate(block).unit));
  }
  return notes;
}

std::vector<std::string> GetEstimateNotes(const YieldEstimate& survey) {
  std::vector<std::string> notes;
  const auto included_count = std::ranges::count_if(survey.blocks, [&](const BlockEstimate& block) {
    return (survey.yield_kg ? block.yield_kg : block.bunches).has_value();
  });
  if (included_count > 0 && included_count < std::ssize(survey.blocks)) {
    notes.push_back(fmt::format("The total covers only {} of the {} blocks.", included_count,
                                survey.blocks.size()));
  }
  if (survey.is_partly_reviewed) {
    notes.emplace_back(
        "Only some stretches were checked for false or missed bunches. The others are taken to "
        "have the same share of them, so that the hand counts do not correct anything twice. "
        "Such corrections move the estimate in full once the hand-counted stretches are checked "
        "too.");
  }
  return notes;
}

std::string_view GetName(CalibrationSource calibration_source) {
  constexpr std::array kNames = {"nothing", "visible", "borrowed", "own"};
  return kNames.at(static_cast<size_t>(calibration_source));
}

std::string_view GetName(Measurement measurement) {
  constexpr std::array kNames = {"filming", "hand_count", "weighing"};
  return kNames.at(static_cast<size_t>(measurement));
}

}  // namespace vinea
