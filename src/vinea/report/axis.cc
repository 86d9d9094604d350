#include "vinea/report/axis.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace vinea {

Axis::Axis(double low, double high, double length_px) : length_px_(length_px) {
  if (high == low) high = low + 1;
  // About five steps, each 1, 2 or 5 times a power of ten.
  const double raw_step = (high - low) / 5;
  const double power = std::pow(10, std::floor(std::log10(raw_step)));
  step_ = power * (raw_step > 5 * power ? 10 : raw_step > 2 * power ? 5 : raw_step > power ? 2 : 1);
  first_ = std::floor(low / step_);
  last_ = std::ceil(high / step_);
}

Axis Axis::MakeExact(double low, double high, double length_px) {
  Axis axis(low, high, length_px);
  if (high > low) {
    axis.first_ = low / axis.step_;
    axis.last_ = high / axis.step_;
  }
  return axis;
}

nlohmann::json Axis::LayOutTicks() const {
  nlohmann::json ticks = nlohmann::json::array();
  for (auto tick = static_cast<int>(std::ceil(first_)); tick <= last_; ++tick) {
    ticks.push_back({{"at", fmt::format("{:.1f}", ToPixels(tick * step_))},
                     {"text", fmt::format("{:g}", tick * step_)}});
  }
  return ticks;
}

}  // namespace vinea
