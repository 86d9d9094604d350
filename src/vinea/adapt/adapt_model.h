#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vinea/adapt/model_selection.h"

namespace vinea {

struct ModelComparison {
  // The labeled images that were held out from training.
  Dataset validation_set;
  LabelAgreement old_model;
  LabelAgreement new_model;
};

struct AdaptResult {
  // The selected model.
  Model model;
  // The SHA-256 of the initial model.
  std::string start_sha256;
  SelectionResult selection;
  // nullopt if the models were not compared.
  std::optional<ModelComparison> comparison;
  // The source of the labels, for display.
  std::string teacher;
  // Their image files are in the checkpoint directory.
  Dataset labels;
  // One for each training step.
  std::vector<float> losses;
  // One for each video, with the initial model.
  std::vector<VideoCount> old_counts;
  // The same with the trained model; empty if there is none.
  std::vector<VideoCount> new_counts;
  std::vector<std::string> warnings;
  // About the images that could not be labeled.
  std::vector<std::string> label_read_errors;

  [[nodiscard]] const std::vector<VideoCount>& GetSelectedCounts() const {
    return selection.keep_new ? new_counts : old_counts;
  }
  // Of the images and the videos.
  [[nodiscard]] std::vector<std::string> GetReadErrors() const;
};

// Adapts a model to videos and images by self-training. It writes only to `checkpoint_directory`,
// from which an interrupted run resumes, and which must be kept until the result is written.
[[nodiscard]] AdaptResult AdaptModel(std::span<const std::filesystem::path> paths,
                                     const AdaptOptions& options,
                                     const std::filesystem::path& checkpoint_directory,
                                     const Context& context);

}  // namespace vinea
