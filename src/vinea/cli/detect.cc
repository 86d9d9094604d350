#include "vinea/infer/detect_images.h"

#include <fmt/format.h>

#include "vinea/cli/caller_options.h"
#include "vinea/cli/command.h"
#include "vinea/core/error.h"
#include "vinea/dataset/io.h"

namespace vinea::cli {
namespace {

int Run(Invocation& invocation) { return RunDetect(invocation, {}); }

const Registration kDetect({.name = "detect",
                            .help = "Detect the bunches in images, or in each frame of a video",
                            .example = "photos -o found",
                            .run = Run});

}  // namespace

int RunDetect(Invocation& invocation, const CallerOptions& caller) {
  std::filesystem::path input;
  std::string model_name = kDefaultModel;
  DetectOptions options;
  invocation.AddArgument("INPUT", input, "A video, an image, a directory of images or a dataset");
  invocation.AddOption("--model", model_name,
                       "A model file, an ONNX detector, or the name of a bundled model");
  invocation.AddOption("--masks", options.masks,
                       "Predict a mask for each object, which also refines its box");
  invocation.AddOption("--min-score", options.boxes.min_score,
                       "The minimum score of a box; by default, the model's threshold");
  invocation.AddOption(
      "--input-px", options.boxes.input_px,
      "The network's input size, as the square root of the area; by default, chosen "
      "from the estimated object size");
  invocation.Parse();
  options.Check();
  if (!caller.write_files && invocation.IsSpecified("-o,--output")) {
    throw InputError("--output cannot be given if write_files is false.");
  }

  const Model model = LoadModel(model_name);
  const std::filesystem::path directory =
      caller.write_files ? invocation.GetOutput().GetStagingPath() : "";
  Detections predictions = DetectImages(input, model, options, invocation.Context());
  if (caller.write_files) {
    WriteCoco(predictions.dataset, directory / "annotations.json");
    invocation.Commit({{"model_sha256", model.hash}});
  }
  size_t box_count = 0;
  for (const AnnotatedImage& image : predictions.dataset.images)
    box_count += image.annotations.size();
  invocation.Print(fmt::format("{} {} in {} images", box_count, options.masks ? "masks" : "boxes",
                               predictions.dataset.images.size()));
  const int status = invocation.Finish(predictions.read_errors);
  if (caller.on_detections) caller.on_detections(std::move(predictions), options.masks);
  return status;
}

}  // namespace vinea::cli
