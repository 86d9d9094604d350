#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "vinea/adapt/adapt_inputs.h"
#include "vinea/baselines/recipe.h"
#include "vinea/core/artifact_cache.h"

namespace vinea {

// Images of the target, with or without labels.
struct TargetSet {
  Dataset dataset;
  // The videos that its frames are of. Each frame's `video` is a stem of these.
  std::vector<InputVideo> videos;
  // Changes when the images or the labels do.
  std::string fingerprint;
};

// The stages of Ciarfuglia et al. 2023. Each is computed once, and cached.
class PaperSystem {
 public:
  // Throws InputError, before any training, if `recipe` is incompatible with `source`.
  PaperSystem(Recipe recipe, const std::filesystem::path& source, const ArtifactCache& cache,
              const Context& context);

  // SDet and SSeg.
  [[nodiscard]] Model GetSourceModel(const Recipe::Network& network) const;
  // TDet and TSeg: `start` fine-tuned on the source set and `labels`.
  [[nodiscard]] Model GetTargetModel(const Recipe::Network& network, const Model& start,
                                     std::span<const TargetSet> labels) const;

  // At most the recipe's number of the inputs' frames and images, without labels.
  [[nodiscard]] TargetSet CollectImages(const AdaptInputs& inputs) const;
  // DPLG. An image is a keyframe with no frames after it.
  [[nodiscard]] TargetSet GeneratePseudoBoxes(const TargetSet& images, const Model& detector,
                                              int skip, Geometry geometry) const;
  [[nodiscard]] TargetSet DetectBoxes(const TargetSet& images, const Model& detector,
                                      float min_score) const;
  // SPLG.
  [[nodiscard]] TargetSet GeneratePseudoMasks(const TargetSet& boxes, const Model& segmenter,
                                              const RefineOptions& refine) const;

 private:
  // Returns the model as read back from its file.
  [[nodiscard]] Model GetOrTrainModel(TrainingJob job) const;
  // `images` with the labels that `make` returns.
  [[nodiscard]] TargetSet GetOrComputeLabels(const TargetSet& images, std::string_view kind,
                                             const std::string& inputs,
                                             const std::function<Dataset()>& make) const;

  Recipe recipe_;
  TrainingSet source_;
  const ArtifactCache& cache_;
  const Context& context_;
};

}  // namespace vinea
