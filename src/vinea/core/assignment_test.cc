#include "vinea/core/assignment.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <opencv2/core.hpp>

namespace vinea {
namespace {

double ComputeMaxGainByBruteForce(const cv::Mat1d& gains) {
  std::vector<int> columns(std::max(gains.rows, gains.cols));
  std::iota(columns.begin(), columns.end(), 0);
  double max_gain = 0;
  do {
    double total = 0;
    for (int row = 0; row < gains.rows; ++row) {
      if (columns[row] < gains.cols) total += std::max(gains(row, columns[row]), 0.0);
    }
    max_gain = std::max(max_gain, total);
  } while (std::ranges::next_permutation(columns).found);
  return max_gain;
}

TEST(Assignment, BeatsGreedyMatchingAndSkipsForbiddenPairs) {
  const cv::Mat1d gains({3, 2}, {0.9, 0.8, 0.7, 0, 0, -1});
  EXPECT_EQ(SolveLinearAssignment(gains), (std::vector<Match>{{0, 1}, {1, 0}}));
  EXPECT_TRUE(SolveLinearAssignment(cv::Mat1d(2, 2, 0.0)).empty());
  EXPECT_TRUE(SolveLinearAssignment(cv::Mat1d(0, 3)).empty());
}

TEST(Assignment, MatchesBruteForceTotalGain) {
  cv::RNG rng(2);
  for (int trial = 0; trial < 300; ++trial) {
    cv::Mat1d gains(rng.uniform(1, 7), rng.uniform(1, 7));
    std::vector<std::vector<SparseGain>> sparse(gains.rows);
    for (int row = 0; row < gains.rows; ++row) {
      for (int column = 0; column < gains.cols; ++column) {
        const int gain = rng.uniform(-3, 7);
        gains(row, column) = gain;
        if (gain > 0) sparse[row].push_back({column, gain});
      }
    }
    double total = 0;
    for (const Match& match : SolveLinearAssignment(gains)) total += gains(match.row, match.column);
    EXPECT_EQ(total, ComputeMaxGainByBruteForce(gains));
    EXPECT_EQ(ComputeMaxAssignmentGain(sparse, gains.cols), total);
  }
}

}  // namespace
}  // namespace vinea
