#include "vinea/metrics/detection_metrics.h"

#include <gtest/gtest.h>

#include "vinea/core/error.h"

namespace vinea {
namespace {

const Box kLeftBox(0, 0, 10, 10);
const Box kRightBox(50, 0, 10, 10);

// An image for each name, with ids from 1; the image at `index` has the one box.
Dataset MakeImageDataset(const std::vector<std::string>& names, size_t index,
                         const char* class_name = "grape") {
  Dataset dataset{.classes = {class_name}};
  for (const std::string& name : names) {
    dataset.images.push_back({.id = std::ssize(dataset.images) + 1, .name = name});
  }
  dataset.images.at(index).annotations = {{kLeftBox}};
  return dataset;
}

Dataset MakeVideoDataset(const std::string& video, size_t frame_count, size_t index) {
  Dataset dataset = MakeImageDataset(std::vector<std::string>(frame_count), index);
  for (AnnotatedImage& image : dataset.images) {
    image.video = video;
    image.frame = static_cast<int>(image.id);
  }
  return dataset;
}

TEST(DetectionMetrics, MatchesAnalyticValues) {
  Dataset ground_truth = MakeImageDataset({"a.jpg"}, 0);
  Dataset predictions = ground_truth;
  ground_truth.images[0].annotations = {
      {kLeftBox}, {kRightBox}, {.box = {0, 50, 40, 40}, .crowd = true}};
  predictions.images[0].annotations = {{.box = {5, 55, 9, 9}, .score = 0.95},
                                       {.box = {0, 0, 10, 8.2}, .score = 0.9},
                                       {.box = {20, 0, 10, 10}, .score = 0.4}};
  const DetectionMetrics metrics =
      ComputeDetectionMetrics(ground_truth, predictions, {.worst_image_count = 5});
  EXPECT_NEAR(metrics.ap50, 51.0 / 101, 1e-12);
  EXPECT_NEAR(metrics.ap, 0.7 * 51 / 101, 1e-12);
  EXPECT_EQ(metrics.ap_by_size[2], kUndefined);
  EXPECT_EQ(metrics.matches.ComputePrecision(), 0.5);
  EXPECT_EQ(metrics.matches.ComputeRecall(), 0.5);
  EXPECT_NEAR(metrics.matches.ComputeMeanIou(), 0.82, 1e-12);
  EXPECT_EQ(metrics.best_min_score, 0.9);
  EXPECT_EQ(metrics.worst_images.at(0).false_negatives, std::vector<Box>{kRightBox});
  EXPECT_EQ(ComputeDetectionMetrics(ground_truth, predictions, {.min_score = 0.5})
                .matches.ComputePrecision(),
            1);
  EXPECT_EQ(
      ComputeDetectionMetrics(ground_truth, predictions, {.min_iou = 0.9}).matches.ComputeRecall(),
      0);
}

TEST(DetectionMetrics, PairsImagesByNameAndSingleClassRegardlessOfName) {
  const Dataset ground_truth = MakeImageDataset({"images/a.jpg", "images/b.jpg"}, 0);
  EXPECT_EQ(
      ComputeDetectionMetrics(ground_truth, MakeImageDataset({"b.jpg", "a.png"}, 1, "uva")).ap, 1);
  EXPECT_EQ(ComputeDetectionMetrics(MakeImageDataset({"x/a.jpg", "y/a.jpg"}, 0),
                                    MakeImageDataset({"in/y/a.jpg", "in/x/a.jpg"}, 1))
                .ap,
            1);
  EXPECT_THROW(static_cast<void>(
                   ComputeDetectionMetrics(ground_truth, MakeImageDataset({"c.jpg", "d.jpg"}, 0))),
               InputError);
}

TEST(DetectionMetrics, PairsFramesByNumber) {
  Dataset ground_truth = MakeVideoDataset("clip", 2, 1);
  ground_truth.format = LabelFormat::kMot;
  EXPECT_EQ(ComputeDetectionMetrics(ground_truth, MakeVideoDataset("video.mp4", 3, 1)).ap, 1);
  EXPECT_EQ(
      ComputeDetectionMetrics(ground_truth, MakeImageDataset({"frame_0.png", "frame_1.png"}, 1)).ap,
      1);
  EXPECT_EQ(ComputeDetectionMetrics(ground_truth, MakeVideoDataset("video.mp4", 3, 2))
                .matches.false_positives,
            1);
  EXPECT_THROW(static_cast<void>(
                   ComputeDetectionMetrics(ground_truth, MakeImageDataset({"a.jpg", "b.jpg"}, 1))),
               InputError);

  Dataset two_videos = MakeVideoDataset("other.mp4", 2, 0);
  AppendDataset(two_videos, MakeVideoDataset("clip.mp4", 2, 1));
  EXPECT_EQ(ComputeDetectionMetrics(ground_truth, two_videos).matches.ComputeF1(), 1);
}

TEST(DetectionMetrics, PairsSeveralClassesByName) {
  Dataset ground_truth = MakeImageDataset({"a.jpg"}, 0);
  ground_truth.classes = {"grape", "leaf"};
  ground_truth.images[0].annotations = {{kLeftBox, 0}, {kRightBox, 1}};
  Dataset predictions = ground_truth;
  predictions.classes = {"Leaf", "grape"};
  EXPECT_EQ(ComputeDetectionMetrics(ground_truth, predictions).ap, 0);
  predictions.images[0].annotations = {{kLeftBox, 1}, {kRightBox, 0}};
  EXPECT_EQ(ComputeDetectionMetrics(ground_truth, predictions).ap, 1);
  predictions.classes = {"cat", "dog"};
  EXPECT_THROW(static_cast<void>(ComputeDetectionMetrics(ground_truth, predictions)), InputError);
  EXPECT_EQ(ComputeDetectionMetrics(ground_truth, predictions, {.ignore_classes = true}).ap, 1);
}

TEST(DetectionMetrics, EvaluatesOnlySplitsWithPredictions) {
  Dataset ground_truth = MakeImageDataset({"a.jpg", "b.jpg", "c.jpg"}, 0);
  ground_truth.images[1].split = "train";
  ground_truth.images[1].annotations = ground_truth.images[2].annotations = {{kLeftBox}};
  const DetectionMetrics metrics =
      ComputeDetectionMetrics(ground_truth, MakeImageDataset({"a.jpg"}, 0));
  EXPECT_EQ(metrics.matches.ComputeRecall(), 0.5);
  EXPECT_EQ(metrics.warnings.size(), 2);
}

TEST(DetectionMetrics, EmptyPredictionsGiveZeroAndMissingMasksThrow) {
  const Dataset ground_truth = MakeImageDataset({"a.jpg"}, 0);
  EXPECT_EQ(ComputeDetectionMetrics(ground_truth, {}).ap, 0);
  EXPECT_THROW(
      static_cast<void>(ComputeDetectionMetrics(ground_truth, ground_truth, {.masks = true})),
      InputError);
}

}  // namespace
}  // namespace vinea
