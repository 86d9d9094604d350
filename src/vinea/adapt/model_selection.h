#pragma once

#include <expected>
#include <optional>
#include <span>
#include <string>

#include "vinea/adapt/video_counts.h"

// Self-training can make a model worse. Model selection compares the old and the new model on
// pseudo-labeled images that were excluded from training, and on the tracks of their counts.

namespace vinea {

struct DatasetSplit {
  Dataset training;
  Dataset validation;
};

// Holds out about one image in eight, in consecutive runs, since adjacent frames are
// near-duplicates. Both parts have objects. The error is a sentence on why `labels` are too few.
[[nodiscard]] std::expected<DatasetSplit, std::string> SplitValidationSet(const Dataset& labels);

// A model's agreement with the pseudo-labels, from 0 to 1.
struct LabelAgreement {
  // On the held-out images.
  double ap50 = 0;
  // Of its counts' tracks, on all labeled frames; nullopt if the labels have no tracks.
  std::optional<double> hota;
  // On the held-out images, in their order, from the model's threshold.
  Dataset detections;
};

// `counts` are those of `model`.
[[nodiscard]] LabelAgreement MeasureAgreement(const Model& model,
                                              std::span<const VideoCount> counts,
                                              const Dataset& labels, const Dataset& validation_set,
                                              const Context& context);

// LabelAgreement::hota.
[[nodiscard]] std::optional<double> ComputeTrackAgreement(std::span<const VideoCount> counts,
                                                          const Dataset& labels);

struct SelectionResult {
  bool keep_new = false;
  // One sentence.
  std::string reason;
};

[[nodiscard]] SelectionResult SelectModel(const LabelAgreement& old_model,
                                          const LabelAgreement& new_model);

}  // namespace vinea
