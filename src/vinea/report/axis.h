#pragma once

#include <nlohmann/json_fwd.hpp>

namespace vinea {

// An axis of a plot, with ticks at round numbers.
class Axis {
 public:
  // Widened to a tick at both ends. `length` is in the plot's pixels.
  Axis(double low, double high, double length_px);
  // Not widened.
  [[nodiscard]] static Axis MakeExact(double low, double high, double length_px);

  // In pixels from the low end.
  [[nodiscard]] double ToPixels(double value) const {
    return length_px_ * (value / step_ - first_) / (last_ - first_);
  }

  // Template data: each tick has its position `at` and its `text`.
  [[nodiscard]] nlohmann::json LayOutTicks() const;

 private:
  double length_px_;
  double step_;
  // In steps.
  double first_;
  double last_;
};

}  // namespace vinea
