#include "vinea/dataset/convert.h"

#include <fmt/format.h>

#include "vinea/cli/command.h"

namespace vinea::cli {
namespace {

int Run(Invocation& invocation) {
  std::filesystem::path dataset;
  ConvertOptions options;
  invocation.AddArgument("DATASET", dataset,
                         "COCO, YOLO, VOC, MOT, LabelMe or WGISD labels, or a zip from CVAT");
  invocation
      .AddChoice("--to", options.write.format,
                 {{"coco", LabelFormat::kCoco},
                  {"yolo", LabelFormat::kYolo},
                  {"voc", LabelFormat::kVoc},
                  {"mot", LabelFormat::kMot}},
                 "The output format")
      .SetRequired();
  invocation.AddOption("--cvat", options.write.for_cvat, "Write cvat.zip, for CVAT to import");
  invocation.AddOption("--masks,!--no-masks", options.masks,
                       "Keep masks if the format supports them");
  invocation.AddOption("--split", options.split, "Only this split, such as train");
  invocation.AddOption("--images", options.images,
                       "The image directory or video, for labels that include no images");
  invocation.Parse();

  const ConvertSummary summary = ConvertDataset(dataset, invocation.GetOutput().GetStagingPath(),
                                                options, invocation.Context());
  invocation.Commit();
  for (const std::string& warning : summary.warnings) invocation.Warn(warning);
  invocation.Print(fmt::format("{} labels in {} images", summary.annotations, summary.images));
  return invocation.Finish(summary.read_errors);
}

const Registration kConvert({.name = "convert",
                             .help = "Convert labels to another format, or for CVAT",
                             .example = "labels/annotations.json --to yolo -o yolo",
                             .run = Run});

}  // namespace
}  // namespace vinea::cli
