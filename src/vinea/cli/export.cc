#include "vinea/infer/export.h"

#include <fmt/format.h>

#include "vinea/cli/command.h"
#include "vinea/core/error.h"
#include "vinea/dataset/text_row_reader.h"

namespace vinea::cli {
namespace {

int Run(Invocation& invocation) {
  std::string model_name = kDefaultModel;
  std::filesystem::path file = "model.onnx";
  ExportOptions options;
  invocation.AddOption("--model", model_name, "A model file, or the name of a bundled model");
  invocation.AddOption("-o,--output", file,
                       "The .onnx file to write, or a directory for model.onnx");
  invocation.AddChoice<std::optional<bool>>(
      "--precision", options.int8, {{"auto", std::nullopt}, {"float", false}, {"int8", true}},
      "auto is the precision in which vinea runs the model");
  invocation.AddOption("--min-score", options.min_score,
                       "The minimum score of a box; by default, the model's threshold");
  invocation.AddOption("--suppress,!--no-suppress", options.apply_nms,
                       "Apply non-maximum suppression; without it, the graph returns every "
                       "candidate and has no loop");
  invocation.AddOption("--masks", options.masks, "Include the mask head, for a mask of each box");
  invocation.Parse(Invocation::OutputMode::kNoDirectory);
  if (ToLowerCase(file.extension()) != ".onnx") {
    if (std::filesystem::is_regular_file(file)) {
      throw InputError("{}: is a file of another format. Give -o a path with the extension .onnx.",
                       file.string());
    }
    file /= "model.onnx";
  }

  const Model model = LoadModel(model_name);
  const auto backup_path = WriteWithBackup(file, ExportOnnx(model, options, invocation.Context()));
  if (!model.ensemble_members.empty()) {
    invocation.Warn(
        fmt::format("The file holds the {} network alone. vinea fuses its boxes with those of "
                    "the model's ensemble member, so they differ from the file's.",
                    model.architecture));
  }
  if (backup_path)
    invocation.Context().notify("What was there before is now " + backup_path->string());
  invocation.Print("Model: " + file.string());
  return invocation.Finish();
}

const Registration kExport({.name = "export",
                            .help = "Export a model's detector as an ONNX file",
                            .example = "--model mine/model.safetensors -o mine.onnx",
                            .run = Run});

}  // namespace
}  // namespace vinea::cli
