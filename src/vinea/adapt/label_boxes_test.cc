#include "vinea/adapt/label_boxes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "vinea/core/assignment.h"
#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/dataset/io.h"
#include "vinea/flow/testing.h"
#include "vinea/media/image_file.h"
#include "vinea/track/external_detections.h"

namespace vinea {
namespace {

class LabelBoxesTest : public testing::Test {
 protected:
  // Seven frames of a texture that translates by 5 px per frame, annotated on frames 1 and 5.
  LabelBoxesTest() {
    const cv::Mat texture = MakeRandomTexture({360, 180}, 1);
    for (int frame = 1; frame <= 7; ++frame) {
      WriteFileAtomically(video_ / fmt::format("{}.jpg", frame),
                          EncodeJpeg(texture.colRange(40 - 5 * frame, 360 - 5 * frame).clone()));
    }
    WriteFileAtomically(annotations_path_, "1,-1,105,30,100,120\n5,-1,125,30,120,120\n");
  }

  Dataset RunLabelBoxes(const LabelBoxesOptions& options) {
    summary_ = LabelBoxes(video_, options, directory_ / "out", {});
    return ReadDataset(directory_ / "out" / "annotations.json");
  }

  ScopedTestDirectory directory_;
  std::filesystem::path video_ = directory_ / "row";
  std::filesystem::path annotations_path_ = directory_ / "drawn.txt";
  LabelBoxesSummary summary_;
};

TEST_F(LabelBoxesTest, FlowBlendsTheKeyframesOnBothSides) {
  const Dataset dataset = RunLabelBoxes({.keyframes = annotations_path_});
  ASSERT_EQ(dataset.images.size(), 7);
  EXPECT_EQ(summary_.box_count, 7);
  EXPECT_EQ(dataset.images[2].id, 3);
  EXPECT_EQ(DecodeImageFile(dataset.images[2].path).size(), cv::Size(320, 180));
  EXPECT_EQ(dataset.images[4].annotations.at(0).box, Box(125, 30, 120, 120));
  EXPECT_GT(ComputeIou(dataset.images[2].annotations.at(0).box, {115, 30, 110, 120}), 0.98);
  EXPECT_GT(ComputeIou(dataset.images[6].annotations.at(0).box, {135, 30, 120, 120}), 0.98);
}

TEST_F(LabelBoxesTest, FeaturesKeepBoxSizeOfPreviousKeyframe) {
  const Dataset dataset =
      RunLabelBoxes({.keyframes = annotations_path_, .geometry = Geometry::kFeatures});
  const Box box = dataset.images.at(3).annotations.at(0).box;
  EXPECT_NEAR(box.width, 100, 0.01);
  EXPECT_GT(ComputeIou(box, {120, 30, 100, 120}), 0.8);
  EXPECT_NEAR(dataset.images.at(5).annotations.at(0).box.width, 120, 0.01);
}

TEST_F(LabelBoxesTest, WarnsIfSkipLeavesManualAnnotationsUnused) {
  const Dataset dataset = RunLabelBoxes({.keyframes = annotations_path_, .skip = 3});
  EXPECT_TRUE(dataset.images.at(4).annotations.empty());
  ASSERT_EQ(summary_.warnings.size(), 1);
  EXPECT_TRUE(summary_.warnings[0].contains("--skip"));

  WriteFileAtomically(annotations_path_, "2,-1,105,30,100,120\n");
  EXPECT_THROW(RunLabelBoxes({.keyframes = annotations_path_, .skip = 3}), InputError);
}

TEST(PropagateKeyframeBoxes, MatchesGroundTruthOnRealClip) {
  const std::filesystem::path clip = GetRealDataDirectory() / "clips" / "pizzutello-a";
  if (!std::filesystem::exists(clip)) GTEST_SKIP() << clip << " is absent";
  const BoxesByFrame ground_truth = ReadManualAnnotations(clip / "gt.txt").boxes;

  for (const auto& [geometry, skip, min_iou] :
       std::array{std::tuple(Geometry::kFlow, 2, 0.88), std::tuple(Geometry::kFlow, 5, 0.83),
                  std::tuple(Geometry::kFlow, 10, 0.76), std::tuple(Geometry::kSfm, 5, 0.6)}) {
    const PseudoBoxes propagated = PropagateKeyframeBoxes(
        clip / "video.mp4", {SelectEveryNthFrame(skip), MakeKeyframeDetector(ground_truth)},
        geometry, {.threads = 2});
    double iou_sum = 0;
    double ground_truth_count = 0;
    double prediction_count = 0;
    for (size_t i = 0; i < ground_truth.size(); ++i) {
      if (i % skip == 0) continue;
      const std::vector<Annotation>& predictions = propagated.boxes.at(i);
      cv::Mat1d ious(static_cast<int>(ground_truth[i].size()),
                     static_cast<int>(predictions.size()));
      for (int row = 0; row < ious.rows; ++row) {
        for (int column = 0; column < ious.cols; ++column) {
          ious(row, column) = ComputeIou(ground_truth[i][row].box, predictions[column].box);
        }
      }
      for (const Match& match : SolveLinearAssignment(ious))
        iou_sum += ious(match.row, match.column);
      ground_truth_count += ious.rows;
      prediction_count += ious.cols;
    }
    fmt::print("{}, skip {}: mean IoU {:.3f}, {:.3f} boxes for each true one\n",
               geometry == Geometry::kFlow ? "flow" : "sfm", skip, iou_sum / ground_truth_count,
               prediction_count / ground_truth_count);
    EXPECT_GE(iou_sum / ground_truth_count, min_iou);
    EXPECT_LE(prediction_count / ground_truth_count, 1.15);
  }
}

}  // namespace
}  // namespace vinea
