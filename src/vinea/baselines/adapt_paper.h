#pragma once

#include "vinea/adapt/adapt_model.h"
#include "vinea/baselines/recipe.h"

namespace vinea {

struct RecipeResult {
  // Its model is TDet, which counts the videos.
  AdaptResult adaptation;
  // SDet, SSeg and TSeg.
  Model source_detector;
  Model source_segmenter;
  Model target_segmenter;
  // The labels of TDet.
  Dataset pseudo_boxes;
};

// Adaptation as published by Ciarfuglia et al. 2023. `checkpoint_directory` is as for AdaptModel().
[[nodiscard]] RecipeResult AdaptByRecipe(std::span<const std::filesystem::path> paths,
                                         const std::filesystem::path& source, const Recipe& recipe,
                                         const std::filesystem::path& checkpoint_directory,
                                         const Context& context);

// WriteAdaptResult(), the other three models and the pseudo boxes.
void WriteRecipeResult(RecipeResult& result, const std::filesystem::path& output_directory);

}  // namespace vinea
