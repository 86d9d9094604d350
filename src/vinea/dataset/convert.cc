#include "vinea/dataset/convert.h"

#include <algorithm>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/dataset/image_loading.h"
#include "vinea/dataset/io.h"

namespace vinea {

ConvertSummary ConvertDataset(const std::filesystem::path& input,
                              const std::filesystem::path& output_directory,
                              const ConvertOptions& options, const Context& context) {
  const std::vector<AnnotatedImage> known_images = ScanImageDirectory(options.images);
  Dataset dataset = ReadDataset(input, {.masks = options.masks,
                                        .split = options.split,
                                        .known_images = known_images,
                                        .follow_external_links = false});
  if (dataset.images.empty()) throw InputError("{}: has no images to convert", input.string());
  ConvertSummary summary{.images = std::ssize(dataset.images), .warnings = dataset.warnings};

  std::vector<AnnotatedImage*> images;
  for (AnnotatedImage& image : dataset.images) {
    images.push_back(&image);
    summary.annotations += std::ssize(image.annotations);
  }
  const std::filesystem::path scratch_directory = output_directory / ".frames";
  summary.read_errors =
      SaveFrames(FindSourceVideo(dataset, options.images), images, scratch_directory, context);
  std::ranges::move(WriteDataset(std::move(dataset), output_directory, options.write, context),
                    std::back_inserter(summary.warnings));
  std::filesystem::remove_all(scratch_directory);
  return summary;
}

}  // namespace vinea
