#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "vinea/metrics/detection_metrics.h"
#include "vinea/model/trainer.h"

namespace vinea {

inline constexpr const char* kModelFile = "model.safetensors";

struct TrainModelOptions {
  // The network to train from a backbone.
  std::string architecture = "mobilenetv4-lite";
  // A hub name or directory of pretrained weights. By default, the architecture's own.
  std::string backbone;
  // A model to fine-tune, in place of `architecture` and `backbone`.
  std::string model;
  // A trained model of the same classes, stored in the result, whose boxes are fused with its own.
  std::string ensemble_member;
  // The terms of the data, recorded in the model. A model's own terms are kept as well.
  std::string licence;
  // A trained model of the same classes, to distil into the result.
  std::string teacher;
  // Datasets or directories of images that only the teacher supervises.
  std::vector<std::filesystem::path> unlabeled;
  // The relative number of samples from each dataset, then from each of `unlabeled`. By default,
  // the number of images.
  std::vector<double> weights;
  // In place of the datasets' own validation splits. Their images are never trained on.
  std::vector<std::filesystem::path> validation;
  bool validate = true;
  TrainOptions training;

  // Throws InputError if a value is out of range or two options conflict.
  void Check() const;
};

struct TrainModelResult {
  TrainingResult training;
  // The name of each validation set, and the selected weights' metrics on it.
  std::vector<std::pair<std::string, DetectionMetrics>> validation;
};

// Trains on the datasets together. A run resumes from its checkpoint in `checkpoint_directory`.
[[nodiscard]] TrainModelResult TrainModel(std::span<const std::filesystem::path> datasets,
                                          const TrainModelOptions& options,
                                          const std::filesystem::path& checkpoint_directory,
                                          const Context& context);

}  // namespace vinea
