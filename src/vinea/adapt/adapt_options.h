#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "vinea/adapt/mask_refiners.h"
#include "vinea/core/device.h"
#include "vinea/model/trainer.h"

namespace vinea {

struct AdaptOptions {
  // The model to adapt: a file, or one of kBundledModels.
  std::string model = kDefaultModel;
  // The model that labels the keyframes and predicts the masks. By default, the bundled teacher
  // that adds no non-commercial terms to `model`.
  std::string teacher;
  // The terms of the inputs, recorded in the model.
  std::string licence;
  // A labeled dataset to train on as well, so that the model stays good on it.
  std::optional<std::filesystem::path> source;
  // A MOT file of manual annotations on some frames of the only video, in place of the teacher's.
  std::optional<std::filesystem::path> keyframes;
  // Trains on the boxes of the inputs that are datasets. Otherwise only their images are used.
  bool use_boxes = false;
  // For the teacher's masks.
  RefineOptions refine;
  // The approximate maximum number of frames and images to label and train on, over all inputs.
  int image_budget = 160;
  // The number of optimizer steps. By default, it grows with the number of labeled images.
  std::optional<int> steps;
  double checkpoint_s = TrainOptions().checkpoint_s;
  // For the teacher and for training. The student runs on the CPU.
  Device device = Device::kCpu;

  // Throws OptionError if a value is out of range.
  void Check() const;
};

}  // namespace vinea
