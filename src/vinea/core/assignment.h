#pragma once

#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <span>
#include <vector>

namespace vinea {

struct Match {
  int row = 0;
  int column = 0;

  bool operator==(const Match&) const = default;
};

// Returns the matching with the maximum total gain, in row order. A gain <= 0 forbids its pair;
// gains must be finite. Ties are broken as in SciPy's linear_sum_assignment(-gains), on which
// TrackEval's metrics depend.
[[nodiscard]] std::vector<Match> SolveLinearAssignment(const cv::Mat1d& gains);

struct SparseGain {
  int column = 0;
  int64_t gain = 0;
};

// Returns the maximum total gain of a problem too large for a dense matrix. `rows[i]` lists the
// columns that row i may be assigned to.
[[nodiscard]] int64_t ComputeMaxAssignmentGain(std::span<const std::vector<SparseGain>> rows,
                                               int columns);

}  // namespace vinea
