#include "vinea/baselines/adapt_paper.h"

#include "vinea/baselines/paper_system.h"
#include "vinea/core/fingerprint.h"
#include "vinea/core/source_fingerprint.h"
#include "vinea/report/adapt_report.h"

namespace vinea {

namespace fs = std::filesystem;

RecipeResult AdaptByRecipe(std::span<const fs::path> paths, const fs::path& source,
                           const Recipe& recipe, const fs::path& checkpoint_directory,
                           const Context& context) {
  recipe.Check();
  const AdaptInputs inputs = ReadAdaptInputs(paths, {});
  const ArtifactCache cache(checkpoint_directory, HashValues(GetSourceFingerprint(), context.seed));
  const PaperSystem system(recipe, source, cache, context);
  const TargetSet images = system.CollectImages(inputs);

  const Model sdet = system.GetSourceModel(recipe.detector);
  const TargetSet boxes = system.GeneratePseudoBoxes(images, sdet, recipe.skip, recipe.geometry);
  const Model tdet = system.GetTargetModel(recipe.detector, sdet, {&boxes, 1});
  const Model sseg = system.GetSourceModel(recipe.segmenter);
  const TargetSet predictions = system.DetectBoxes(images, tdet, tdet.score_threshold);
  const TargetSet masks = system.GeneratePseudoMasks(predictions, sseg, recipe.refine);
  const Model tseg = system.GetTargetModel(recipe.segmenter, sseg, {&masks, 1});

  const bool is_trained = tdet.hash != sdet.hash;
  const CountOptions options = SelectTracker(recipe.tracker);
  AdaptResult adaptation{
      .model = tdet,
      .start_sha256 = sdet.hash,
      .selection = {is_trained,
                    is_trained ? "The paper's recipe does not compare it with the source detector."
                               : "The source detector found nothing sure enough to learn from."},
      .teacher = fmt::format("{}, with masks by {}", sdet.architecture, sseg.architecture),
      .labels = masks.dataset,
      .old_counts = CountVideos(inputs.videos, sdet, "the source detector", options, context)};
  if (is_trained) {
    adaptation.new_counts =
        CountVideos(inputs.videos, tdet, "the target detector", options, context);
  }
  return {std::move(adaptation), sdet, sseg, tseg, boxes.dataset};
}

void WriteRecipeResult(RecipeResult& result, const fs::path& output_directory) {
  WriteAdaptResult(result.adaptation, output_directory);
  SaveModel(result.source_detector, output_directory / "source-detector.safetensors");
  SaveModel(result.source_segmenter, output_directory / "source-segmenter.safetensors");
  SaveModel(result.target_segmenter, output_directory / "segmenter.safetensors");
  WriteLabelsWithImages(result.pseudo_boxes, output_directory / "labels" / "pseudo-boxes.json");
}

}  // namespace vinea
