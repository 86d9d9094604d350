#include "vinea/adapt/model_selection.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "vinea/adapt/student_training.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/infer/annotate_images.h"
#include "vinea/media/image_file.h"
#include "vinea/model/trainer.h"
#include "vinea/synth/row.h"
#include "vinea/train/training_sets.h"
#include "vinea/train/validation.h"

namespace vinea {
namespace {

Dataset RenderDataset(const ScopedTestDirectory& directory, int count) {
  const RenderedRow row({.seed = 2, .size = {640, 360}});
  Dataset labels{{"grape"}};
  for (int index = 0; index < count; ++index) {
    const RenderedView rendered = row.Render(30 + 5 * index);
    const std::string name = std::to_string(index) + ".jpg";
    WriteFileAtomically(directory / name, EncodeJpeg(rendered.bgr));
    labels.images.push_back({.id = index,
                             .name = name,
                             .path = directory / name,
                             .size = rendered.bgr.size(),
                             .annotations = rendered.bunches});
  }
  return labels;
}

TEST(SplitValidationSet, HoldsOutConsecutiveFrames) {
  Dataset labels{{"grape"}};
  for (int id = 0; id < 96; ++id) labels.images.push_back({.id = id, .annotations = {{}}});
  const DatasetSplit split = SplitValidationSet(labels).value();
  EXPECT_EQ(split.training.images.size(), 84);
  ASSERT_EQ(split.validation.images.size(), 12);
  EXPECT_EQ(split.validation.images[2].id, split.validation.images[0].id + 2);
  for (const AnnotatedImage& image : split.validation.images) {
    EXPECT_EQ(std::ranges::count(split.training.images, image.id, &AnnotatedImage::id), 0);
  }
}

TEST(SplitValidationSet, NeverValidatesOnATrainingImage) {
  for (int first = 0; first < 19; ++first) {
    Dataset labels{{"grape"}};
    for (int id = 0; id < 20; ++id) labels.images.push_back({.id = id});
    labels.images[first].annotations.resize(5);
    EXPECT_FALSE(SplitValidationSet(labels));
    labels.images.back().annotations.resize(3);
    const DatasetSplit split = SplitValidationSet(labels).value();
    EXPECT_EQ(CountObjects(split.training), 5);
    EXPECT_EQ(CountObjects(split.validation), 3);
    EXPECT_EQ(split.training.images.size() + split.validation.images.size(), 20);
  }
}

TEST(ModelSelection, KeepsTheOldModelAfterTrainingOnPoisonedLabels) {
  const ScopedTestDirectory directory;
  DatasetSplit split = SplitValidationSet(RenderDataset(directory, 16)).value();
  for (AnnotatedImage& image : split.training.images) {
    for (Annotation& label : image.annotations) {
      label = {.box = label.box + cv::Point2d(0, -label.box.height)};
    }
  }
  const Model old_model = LoadModel(kDefaultModel);
  const Context context{.threads = 2};
  const Model poisoned =
      Train({old_model, {{split.training}}, {.steps = 15}, directory / "checkpoint"}, context)
          .model;

  const double before = ValidateModel(old_model, split.validation, context).metrics.ap50;
  const double after = ValidateModel(poisoned, split.validation, context).metrics.ap50;
  EXPECT_GT(before, 0.7);
  EXPECT_FALSE(SelectModel({before}, {after}).keep_new);
  EXPECT_TRUE(SelectModel({after}, {before}).keep_new);
}

TEST(TrainStudent, CalibratesTheThresholdOnlyOnManualAnnotations) {
  const ScopedTestDirectory directory;
  const Dataset labels = RenderDataset(directory, 2);
  Model student = LoadModel(kDefaultModel);
  student.score_threshold = 0.11F;
  const auto train = [&](bool use_boxes) {
    return TrainStudent(student, labels, {}, {.use_boxes = use_boxes, .steps = 1},
                        directory / "checkpoint", {})
        .model;
  };
  EXPECT_EQ(train(false).score_threshold, 0.11F);
  const Model calibrated = train(true);
  EXPECT_EQ(calibrated.score_threshold,
            CalibrateScoreThreshold(ValidateModel(calibrated, labels, {}).predictions, labels));
}

TEST(ModelSelection, RejectsBetterModelBelowMinAp50) {
  EXPECT_FALSE(SelectModel({0.02}, {0.1}).keep_new);
}

TEST(ModelSelection, RejectsBetterBoxesWithWorseTracks) {
  EXPECT_FALSE(SelectModel({0.7, 0.6}, {0.8, 0.5}).keep_new);
  EXPECT_TRUE(SelectModel({0.7, 0.6}, {0.8, 0.59}).keep_new);
}

TEST(ComputeTrackAgreement, ScoresEachVideoOnItsOwnLabeledFrames) {
  const Box box(10, 10, 40, 60);
  std::vector<VideoCount> counts = {
      {{.frame_prefix = "a_"}, {.last_frame = 9, .tracks = {{.id = 7}}}}};
  for (int frame = 1; frame <= 9; ++frame) {
    counts[0].result.tracks[0].boxes.push_back({.frame = frame, .box = box});
  }
  Dataset labels;
  EXPECT_FALSE(ComputeTrackAgreement(counts, labels));
  for (const auto& [prefix, frame] : {std::pair("a_", 2), {"a_", 8}, {"b_", 5}}) {
    labels.images.push_back(
        {.name = prefix + FormatFrameFileName(frame),
         .video = "row.mp4",
         .frame = frame,
         .annotations = {{.box = box, .track_id = 1}, {.box = box, .crowd = true}}});
  }
  EXPECT_DOUBLE_EQ(ComputeTrackAgreement(counts, labels).value(), 1);
  // The count merges two bunches: DetA is 1, and AssA 0.5.
  labels.images[1].annotations[0].track_id = 2;
  EXPECT_NEAR(ComputeTrackAgreement(counts, labels).value(), std::sqrt(0.5), 1e-9);
}

}  // namespace
}  // namespace vinea
