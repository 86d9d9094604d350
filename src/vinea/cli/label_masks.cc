#include "vinea/adapt/pseudo_masks.h"

#include <fmt/format.h>

#include "vinea/cli/choices.h"
#include "vinea/cli/command.h"

namespace vinea::cli {
namespace {

int Run(Invocation& invocation) {
  std::filesystem::path dataset;
  LabelMasksOptions options;
  RefineOptions& refine = options.refine;
  invocation.AddArgument("DATASET", dataset, "Images with boxes, in any supported format");
  invocation.AddOption("--model", options.model, "A model file, or the name of a bundled model");
  invocation.AddOption("--images", options.images,
                       "The image directory or video, for labels that include no images");
  AddRefineOption(invocation, refine);
  invocation.AddOption("--kernel-px", refine.kernel_px,
                       "For dilation and grabcut: the kernel's diameter");
  invocation.AddOption("--superpixels", refine.superpixels,
                       "For slic: the approximate number per image");
  invocation.AddOption("--compactness", refine.compactness, "For slic: on scikit-image's scale");
  invocation.Parse();

  const auto [labels, model_sha256] =
      LabelMasks(dataset, options, invocation.GetOutput().GetStagingPath(), invocation.Context());
  invocation.Commit({{"model_sha256", model_sha256}});
  for (const std::string& warning : labels.dataset.warnings) invocation.Warn(warning);
  invocation.Print(
      fmt::format("{} masks in {} images",
                  CountAnnotations(labels.dataset, [](const Annotation&) { return true; }),
                  labels.dataset.images.size()));
  return invocation.Finish(labels.read_errors);
}

const Registration kLabelMasks({.name = "label masks",
                                .help = "Predict a mask for each box of a dataset",
                                .example = "boxes/data.yaml -o masks",
                                .run = Run});

}  // namespace
}  // namespace vinea::cli
