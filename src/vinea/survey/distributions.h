#pragma once

#include <vector>

#include "vinea/count/bunch_record.h"

namespace vinea {

// The measurements of a block's counted bunches, which are of their visible parts. Each list omits
// the bunches that lack that measurement.
struct BunchDistributions {
  std::vector<double> lengths_cm;
  std::vector<double> widths_cm;
  std::vector<cv::Vec3d> colors_lab;

  void AddBunch(const BunchMeasurements& bunch) {
    if (bunch.length_cm) lengths_cm.push_back(*bunch.length_cm);
    if (bunch.width_cm) widths_cm.push_back(*bunch.width_cm);
    if (bunch.color_lab) colors_lab.push_back(*bunch.color_lab);
  }
};

// Interpolates linearly between order statistics. `values` must not be empty.
[[nodiscard]] double ComputeQuantile(std::vector<double> values, double probability);

}  // namespace vinea
