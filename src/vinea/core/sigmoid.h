#pragma once

#include <cmath>

namespace vinea {

[[nodiscard]] inline double Sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

[[nodiscard]] inline float ComputeLogit(float score) { return std::log(score / (1 - score)); }

}  // namespace vinea
