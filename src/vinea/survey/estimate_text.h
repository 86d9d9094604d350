#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "vinea/survey/estimate.h"

namespace vinea {

// Rounds `value` to three significant digits, as in "12,300". Decimals are shown only below 100,
// and only if `is_integer` is false.
[[nodiscard]] std::string FormatRounded(double value, bool is_integer = false);

// An estimate as text, for a terminal or a report.
struct FormattedEstimate {
  // Such as "12,300" and "kg". `value` is empty if there is no estimate.
  std::string value;
  std::string unit;
  // Such as "10,100 to 15,000"; empty if there is no interval.
  std::string range;
  // What was formatted.
  Quantity quantity;
  bool is_integer = false;

  [[nodiscard]] std::string ToString() const;
};

// In kilograms where there are any, and otherwise in bunches.
[[nodiscard]] FormattedEstimate FormatEstimate(const BlockEstimate& block);
[[nodiscard]] FormattedEstimate FormatEstimate(const YieldEstimate& survey);

// `unit` is such as "t/ha".
[[nodiscard]] FormattedEstimate FormatQuantity(const std::optional<Quantity>& quantity,
                                               std::string unit, bool is_integer = false);

// Tonnes a hectare, bunches a vine and kilograms a vine, where they are known.
[[nodiscard]] std::vector<FormattedEstimate> FormatUnitYields(const BlockEstimate& block);
[[nodiscard]] std::vector<FormattedEstimate> FormatUnitYields(const YieldEstimate& survey);

// Notes for growers: pooled calibration, missing measurements, and what to measure next.
[[nodiscard]] std::vector<std::string> GetEstimateNotes(const BlockEstimate& block);
[[nodiscard]] std::vector<std::string> GetEstimateNotes(const YieldEstimate& survey);

// The enumerator's name in summary.json.
[[nodiscard]] std::string_view GetName(CalibrationSource calibration_source);
[[nodiscard]] std::string_view GetName(Measurement measurement);

}  // namespace vinea
