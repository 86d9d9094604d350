#include "vinea/metrics/tracking_metrics.h"

#include <gtest/gtest.h>

#include <cmath>

#include "vinea/core/error.h"

namespace vinea {
namespace {

// One static box, with the given id in each frame; 0 for no box.
Dataset MakeSequence(const std::vector<int64_t>& ids) {
  Dataset dataset{.classes = {"grape"}, .format = LabelFormat::kMot};
  for (int frame = 1; const int64_t id : ids) {
    dataset.images.push_back({.id = frame, .frame = frame});
    if (id > 0) dataset.images.back().annotations = {{.box = {0, 0, 10, 10}, .track_id = id}};
    ++frame;
  }
  return dataset;
}

TEST(TrackingMetrics, CountsSyntheticIdSwitch) {
  const TrackingMetrics metrics =
      ComputeTrackingMetrics(MakeSequence({1, 1, 1, 1, 1}), MakeSequence({7, 7, 0, 8, 8, 8}));
  EXPECT_EQ(metrics.id_switches, 1);
  EXPECT_EQ(metrics.CountFalseNegatives(), 1);
  EXPECT_EQ(metrics.CountFalsePositives(), 1);
  EXPECT_DOUBLE_EQ(metrics.ComputeMota(), 2.0 / 5);
  EXPECT_DOUBLE_EQ(metrics.ComputeIdf1(), 2.0 / 5);
  EXPECT_NEAR(metrics.ComputeHota(), std::sqrt(4.0 / 6 * (2.0 / 5 + 2.0 / 6) / 2), 1e-12);
  EXPECT_EQ(metrics.ComputeCountError(), 1);
  const std::vector<MatchSegment>& segments = metrics.ground_truth_trajectories.at(0).segments;
  ASSERT_EQ(segments.size(), 3);
  EXPECT_EQ(segments[1].matched_id, std::nullopt);
  EXPECT_EQ(segments[2].matched_id, 8);
}

TEST(TrackingMetrics, OnlyMotChallengeClassesAreDistractors) {
  Dataset ground_truth = MakeSequence({1, 2});
  ground_truth.classes = {"grape", "leaf"};
  ground_truth.images[1].annotations[0].category = 1;
  EXPECT_EQ(ComputeTrackingMetrics(ground_truth, MakeSequence({1, 2})).count, 2);
  ground_truth.classes_named = false;
  EXPECT_EQ(ComputeTrackingMetrics(ground_truth, MakeSequence({1, 2})).count, 2);
  ground_truth.images[1].annotations[0].crowd = true;
  EXPECT_EQ(ComputeTrackingMetrics(ground_truth, MakeSequence({1, 2})).count, 1);
  EXPECT_EQ(
      ComputeTrackingMetrics(ground_truth, MakeSequence({1, 2}), {.rules = MotRules::kMot15}).count,
      2);
}

TEST(TrackingMetrics, RejectsMissingAndDuplicateTrackIds) {
  Dataset predictions = MakeSequence({1});
  predictions.images[0].annotations.push_back({.box = {5, 5, 10, 10}});
  EXPECT_THROW(static_cast<void>(ComputeTrackingMetrics(MakeSequence({1}), predictions)),
               InputError);
  predictions.images[0].annotations[1].track_id = 1;
  EXPECT_THROW(static_cast<void>(ComputeTrackingMetrics(MakeSequence({1}), predictions)),
               InputError);
}

}  // namespace
}  // namespace vinea
