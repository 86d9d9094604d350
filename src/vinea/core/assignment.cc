#include "vinea/core/assignment.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <queue>
#include <tuple>
#include <utility>

namespace vinea {
namespace {

constexpr int kUnassigned = -1;

// The state of the shortest augmenting path method: D. F. Crouse, "On implementing 2D rectangular
// assignment algorithms", 2016. Rows are added one at a time, each by a shortest augmenting path.
template <typename Cost>
struct Assignment {
  static constexpr Cost kInfinity = std::numeric_limits<Cost>::max();

  Assignment(size_t rows, size_t columns)
      : row_dual(rows),
        column_dual(columns),
        distance(columns, kInfinity),
        column_for_row(rows, kUnassigned),
        row_for_column(columns, kUnassigned),
        predecessor_row(columns, kUnassigned) {}

  // Returns whether the path through `row`, reached at `path_cost`, shortens the distance to
  // `column`.
  bool Relax(int row, int column, Cost path_cost, Cost cost) {
    const Cost new_distance = path_cost + cost - row_dual[row] - column_dual[column];
    if (new_distance >= distance[column]) return false;
    distance[column] = new_distance;
    predecessor_row[column] = row;
    return true;
  }

  // `settled` holds the columns that the search from `start` visited; the last is unassigned.
  void Augment(int start, const std::vector<int>& settled) {
    const Cost length = distance[settled.back()];
    row_dual[start] += length;
    for (const int column : settled) {
      const Cost slack = length - distance[column];
      if (row_for_column[column] != kUnassigned) row_dual[row_for_column[column]] += slack;
      column_dual[column] -= slack;
    }
    for (int column = settled.back(); column != kUnassigned;) {
      row_for_column[column] = predecessor_row[column];
      column = std::exchange(column_for_row[row_for_column[column]], column);
    }
  }

  std::vector<Cost> row_dual;
  std::vector<Cost> column_dual;
  std::vector<Cost> distance;
  std::vector<int> column_for_row;
  std::vector<int> row_for_column;
  std::vector<int> predecessor_row;
};

// Returns the column of each row. Requires `rows` <= `columns`.
template <typename CostFunction>
std::vector<int> AssignRows(int rows, int columns, const CostFunction& get_cost) {
  Assignment<double> state(rows, columns);
  std::vector<int> unvisited;
  std::vector<int> settled;
  for (int start = 0; start < rows; ++start) {
    // The order of `unvisited`, and the preference for unassigned columns below, break ties.
    unvisited.resize(columns);
    std::iota(unvisited.rbegin(), unvisited.rend(), 0);
    settled.clear();
    std::ranges::fill(state.distance, Assignment<double>::kInfinity);
    double path_cost = 0;
    for (int row = start; row != kUnassigned; row = state.row_for_column[settled.back()]) {
      size_t nearest = 0;
      for (size_t i = 0; i < unvisited.size(); ++i) {
        state.Relax(row, unvisited[i], path_cost, get_cost(row, unvisited[i]));
        const double candidate_distance = state.distance[unvisited[i]];
        const double min_distance = state.distance[unvisited[nearest]];
        if (candidate_distance < min_distance ||
            (candidate_distance == min_distance &&
             state.row_for_column[unvisited[i]] == kUnassigned))
          nearest = i;
      }
      path_cost = state.distance[unvisited[nearest]];
      settled.push_back(std::exchange(unvisited[nearest], unvisited.back()));
      unvisited.pop_back();
    }
    state.Augment(start, settled);
  }
  return std::move(state.column_for_row);
}

}  // namespace

std::vector<Match> SolveLinearAssignment(const cv::Mat1d& gains) {
  if (gains.empty()) return {};
  const bool is_transposed = gains.rows > gains.cols;
  const auto match = [is_transposed](int i, int j) {
    return is_transposed ? Match{j, i} : Match{i, j};
  };
  const auto get_cost = [&](int i, int j) {
    const double gain = gains(match(i, j).row, match(i, j).column);
    return gain > 0 ? -gain : 0;
  };
  const auto [min_dimension, max_dimension] = std::minmax(gains.rows, gains.cols);
  const std::vector<int> assigned_columns = AssignRows(min_dimension, max_dimension, get_cost);
  std::vector<Match> matches;
  for (int i = 0; i < min_dimension; ++i) {
    if (get_cost(i, assigned_columns[i]) < 0) matches.push_back(match(i, assigned_columns[i]));
  }
  if (is_transposed) std::ranges::sort(matches, {}, &Match::row);
  return matches;
}

int64_t ComputeMaxAssignmentGain(std::span<const std::vector<SparseGain>> rows, int columns) {
  // Each row also has a dummy column with zero gain, which represents being unmatched.
  Assignment<int64_t> state(rows.size(), columns + rows.size());
  for (int start = 0; start < std::ssize(rows); ++start) {
    // (distance, is assigned, column): unassigned columns sort first, and end the search early.
    using Entry = std::tuple<int64_t, bool, int>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> unvisited;
    std::vector<int> settled;
    int64_t path_cost = 0;
    for (int row = start; row != kUnassigned; row = state.row_for_column[settled.back()]) {
      const auto relax_edge = [&](int column, int64_t gain) {
        if (!state.Relax(row, column, path_cost, -gain)) return;
        unvisited.emplace(state.distance[column], state.row_for_column[column] != kUnassigned,
                          column);
      };
      for (const SparseGain& entry : rows[row]) relax_edge(entry.column, entry.gain);
      relax_edge(columns + row, 0);
      while (std::get<0>(unvisited.top()) != state.distance[std::get<2>(unvisited.top())])
        unvisited.pop();
      path_cost = std::get<0>(unvisited.top());
      settled.push_back(std::get<2>(unvisited.top()));
      unvisited.pop();
    }
    state.Augment(start, settled);
    for (; !unvisited.empty(); unvisited.pop()) settled.push_back(std::get<2>(unvisited.top()));
    for (const int column : settled) state.distance[column] = Assignment<int64_t>::kInfinity;
  }
  int64_t total = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto assigned_edge =
        std::ranges::find(rows[row], state.column_for_row[row], &SparseGain::column);
    if (assigned_edge != rows[row].end()) total += assigned_edge->gain;
  }
  return total;
}

}  // namespace vinea
