#include "benchmarks/counting/sources.h"

#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>
#include <optional>
#include <string_view>

#include "vinea/core/error.h"
#include "vinea/core/median.h"
#include "vinea/core/size.h"
#include "vinea/dataset/io.h"
#include "vinea/infer/segmenter.h"
#include "vinea/media/image_file.h"
#include "vinea/media/image_source.h"
#include "vinea/synth/rng.h"

namespace vinea::benchmark {
namespace {

constexpr double kMaxBunchSidePx = 320;
constexpr double kMaxPatchSidePx = 144;

struct SourceDataset {
  std::string_view path;
  std::string_view split;
  bool test_only = false;
  bool bunches = false;
  bool foliage = false;
  bool ground = false;
  bool pans = false;
};

constexpr auto kDatasets = std::to_array<SourceDataset>({
    {.path = "wgisd/test_masked.txt", .test_only = true, .bunches = true},
    {.path = "wgisd/test.txt", .test_only = true, .foliage = true, .ground = true, .pans = true},
    {.path = "vineyards/borden-night/data.yaml", .split = "val", .pans = true},
    {.path = "stills/close-green", .bunches = true, .foliage = true},
    {.path = "stills/wide-canopy", .bunches = true, .foliage = true, .ground = true},
    {.path = "vineyards/humain/data.yaml", .split = "val", .bunches = true},
    {.path = "vineyards/pinheiro/data.yaml", .split = "val", .bunches = true},
    {.path = "vineyards/ai4agriculture/data.yaml", .split = "val", .ground = true},
});

// The splits get alternate quarters by name, since consecutive images can show the same vine.
std::vector<AnnotatedImage> ReadImages(const std::filesystem::path& data_directory,
                                       const SourceDataset& dataset, Split split) {
  std::vector<AnnotatedImage> images =
      ReadDataset(data_directory / dataset.path,
                  {.masks = dataset.bunches, .split = std::string(dataset.split)})
          .images;
  std::ranges::sort(images, {}, &AnnotatedImage::path);
  std::vector<AnnotatedImage> selected;
  for (size_t i = 0; i < images.size(); ++i) {
    const bool is_test = dataset.test_only || 4 * i / images.size() % 2 == 1;
    if (is_test == (split == Split::kTest) && !images[i].annotations.empty())
      selected.push_back(images[i]);
  }
  return selected;
}

// Returns nullopt unless the annotation has the size and the shape of one whole bunch.
std::optional<cv::Mat4b> CutOutBunch(const cv::Mat3b& bgr, const Annotation& annotation,
                                     const Segmenter& segmenter) {
  constexpr double kMinHeightPx = 64;
  constexpr double kMinAspectRatio = 1.1;
  constexpr double kMaxAspectRatio = 2.6;
  constexpr double kMinSolidity = 0.82;
  const cv::Rect region = cv::Rect(annotation.box) + cv::Point(-2, -2) + cv::Size(4, 4);
  const double aspect_ratio = annotation.box.height / annotation.box.width;
  if ((region & cv::Rect({}, bgr.size())) != region || annotation.box.height < kMinHeightPx ||
      aspect_ratio < kMinAspectRatio || aspect_ratio > kMaxAspectRatio) {
    return std::nullopt;
  }
  const cv::Mat mask = DecodeMask(
      annotation.mask ? *annotation.mask : segmenter.Segment(bgr, annotation.box), region);
  std::vector<cv::Point> points;
  cv::findNonZero(mask, points);
  if (points.size() < static_cast<size_t>(region.area()) / 3) return std::nullopt;
  std::vector<cv::Point> hull;
  cv::convexHull(points, hull);
  if (static_cast<double>(points.size()) < kMinSolidity * cv::contourArea(hull))
    return std::nullopt;
  cv::Mat4b bgra;
  cv::merge(std::vector<cv::Mat>{bgr(region), mask}, bgra);
  cv::resize(bgra, bgra, LimitLongerSide(bgra.size(), kMaxBunchSidePx), 0, 0, cv::INTER_AREA);
  return bgra;
}

double ComputeGreenFraction(const cv::Mat3b& patch) {
  return static_cast<double>(std::ranges::count_if(patch,
                                                   [](const cv::Vec3b& pixel) {
                                                     return pixel[1] > pixel[2] + 4 &&
                                                            pixel[1] > pixel[0];
                                                   })) /
         static_cast<double>(patch.total());
}

// Foliage is sampled above the median bunch and ground below it, where unannotated bunches are
// rare.
std::vector<cv::Mat3b> SamplePatches(const cv::Mat3b& bgr, const AnnotatedImage& image,
                                     bool foliage, synth::Rng& rng) {
  constexpr int kMaxAttemptCount = 200;
  constexpr double kMinGroundRed = 150;
  const size_t max_patch_count = foliage ? 24 : 4;
  std::vector<double> tops;
  tops.reserve(image.annotations.size());
  for (const Annotation& annotation : image.annotations) tops.push_back(annotation.box.y);
  const double median_top = ComputeMedian(tops);
  const int side = bgr.rows / 5;
  std::vector<cv::Mat3b> patches;
  for (int attempt = 0; attempt < kMaxAttemptCount && patches.size() < max_patch_count; ++attempt) {
    const cv::Rect region{rng.SampleIndex(bgr.cols - side), rng.SampleIndex(bgr.rows - side), side,
                          side};
    if ((region.y + 0.8 * side < median_top) != foliage ||
        std::ranges::any_of(image.annotations, [&](const Annotation& annotation) {
          return ComputeIntersectionArea(annotation.box, Box(region)) > 0;
        })) {
      continue;
    }
    const double green_fraction = ComputeGreenFraction(bgr(region));
    if (foliage ? green_fraction < 0.75 : green_fraction > 0.1) continue;
    // A cut-out of shaded ground has the outline and the color of a black bunch.
    if (!foliage && cv::mean(bgr(region))[2] < kMinGroundRed) continue;
    patches.emplace_back(
        ResizeImage(bgr(region).clone(), LimitLongerSide(region.size(), kMaxPatchSidePx)));
  }
  return patches;
}

}  // namespace

Sources LoadSources(const std::filesystem::path& data_directory, Split split) {
  const Model model = LoadModel("fast");
  const Segmenter segmenter(model, {}, {});
  synth::Rng rng(synth::Stream::kTextures, 0);
  Sources sources;
  for (const SourceDataset& dataset : kDatasets) {
    if (dataset.test_only && split != Split::kTest) continue;
    const std::vector<AnnotatedImage> images = ReadImages(data_directory, dataset, split);
    std::vector<cv::Mat3b> foliage;
    for (const AnnotatedImage& image : images) {
      const cv::Mat3b bgr = DecodeImageFile(image.path);
      if (dataset.foliage) foliage.append_range(SamplePatches(bgr, image, /*foliage=*/true, rng));
      if (dataset.ground)
        sources.ground.append_range(SamplePatches(bgr, image, /*foliage=*/false, rng));
      if (!dataset.bunches) continue;
      for (const Annotation& annotation : image.annotations) {
        if (const auto bunch = CutOutBunch(bgr, annotation, segmenter))
          sources.bunches.push_back(*bunch);
      }
    }
    if (images.empty() || (dataset.foliage && foliage.empty())) {
      throw InputError("{}: has no usable image.", (data_directory / dataset.path).string());
    }
    if (dataset.foliage) sources.foliage.push_back(std::move(foliage));
    if (dataset.pans) sources.pan_datasets.push_back(images);
  }
  return sources;
}

}  // namespace vinea::benchmark
