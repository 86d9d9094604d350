#include "vinea/infer/box_masks.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <opencv2/ximgproc/edge_filter.hpp>

#include "vinea/core/error.h"
#include "vinea/core/pixel_rect.h"
#include "vinea/core/size.h"
#include "vinea/dataset/image_loading.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// The guided filter's radius, as a fraction of the box's shorter side.
constexpr double kFilterRadiusFraction = 0.08;
// A larger box is filtered at this size.
constexpr double kMaxFilterSidePx = 160;
// The guided filter's epsilon, in squared intensity levels: a window with less variance has no
// edge.
constexpr double kNoiseVariance = 100;
// Slightly under half of 255, since smoothing erodes corners and thin structures.
constexpr double kMaskThreshold = 119;

// A guided filter (He et al. 2010) fits the mask to the colors in each window, so the contour moves
// to a nearby edge and is unchanged where there is none. It is applied twice.
cv::Mat RefineByGuidedFilter(const cv::Mat& bgr, const Mask& mask, cv::Rect box) {
  const cv::Size size = LimitLongerSide(box.size(), kMaxFilterSidePx);
  const int radius_px = cvRound(kFilterRadiusFraction * std::min(size.width, size.height));
  cv::Mat pixels = DecodeMask(mask, box);
  if (radius_px == 0) return pixels;
  const auto filter =
      cv::ximgproc::createGuidedFilter(ResizeImage(bgr(box), size), radius_px, kNoiseVariance);
  filter->filter(ResizeImage(pixels, size), pixels);
  filter->filter(cv::Mat(pixels > kMaskThreshold), pixels);
  cv::resize(pixels, pixels, box.size());
  return pixels > kMaskThreshold;
}

void CheckBoxes(const AnnotatedImage& image, const fs::path& source) {
  for (size_t index = 0; index < image.annotations.size(); ++index) {
    const Box& box = image.annotations[index].box;
    if (box.x < image.size.width && box.y < image.size.height && box.br().x > 0 && box.br().y > 0) {
      continue;
    }
    throw InputError(
        "{}: box {} of {}, at {:g},{:g} and {:g}x{:g} in size, lies wholly outside the image's "
        "{}x{} "
        "pixels. Correct or remove it",
        source.string(), index + 1, GetImageFileName(image), box.x, box.y, box.width, box.height,
        image.size.width, image.size.height);
  }
}

}  // namespace

void ReplaceMaskPixels(cv::Size image_size, std::span<Annotation> objects,
                       const std::function<cv::Mat(const Mask&, cv::Rect box)>& compute_pixels) {
  for (Annotation& object : objects) {
    const cv::Rect box = ComputePixelRect(object.box, image_size);
    if (!object.mask || (ComputeMaskBounds(*object.mask) & box).empty()) continue;
    cv::Mat pixels = compute_pixels(*object.mask, box);
    if (cv::countNonZero(pixels) == 0) pixels = DecodeMask(*object.mask, box);
    object.mask = EncodeMask(pixels, box.tl(), image_size);
    object.stated_area.reset();
  }
}

void RefineMasksByGuidedFilter(const cv::Mat& bgr, std::span<Annotation> objects) {
  ReplaceMaskPixels(bgr.size(), objects, std::bind_front(RefineByGuidedFilter, bgr));
}

void SegmentObjects(const Segmenter& segmenter, const cv::Mat& bgr, std::span<Annotation> objects,
                    const MaskOptions& options) {
  for (Annotation& object : objects) {
    if (object.crowd && !options.crowds) continue;
    object.stated_area.reset();
    if (options.refine_boxes) {
      segmenter.RefineDetection(bgr, object);
    } else {
      object.mask = segmenter.Segment(bgr, object.box);
    }
  }
  options.refine(bgr, objects);
  for (Annotation& object : objects) {
    if (options.refine_boxes && object.mask) object.box = ComputeMaskBounds(*object.mask);
  }
}

Detections AddMasks(Dataset labels, const Model& model, const MaskOptions& options,
                    const Context& context) {
  const fs::path source = labels.source;
  for (const AnnotatedImage& image : labels.images) {
    if (image.path.empty()) {
      throw InputError("{}: the image {} is missing. Give its directory or video with --images",
                       source.string(), GetImageFileName(image));
    }
    if (!image.size.empty()) CheckBoxes(image, source);
  }
  const Segmenter segmenter(model, options.segmenter, context);
  AppendLicence(labels.licence, GetMaskLicence(model));
  const auto segment_image = [&](const ImageSource& image_source, AnnotatedImage& image) {
    const cv::Mat bgr = image_source.GetBgr(image_source.GetSize());
    CheckAnnotatedSize(image, bgr.size(), source);
    CheckBoxes(image, source);
    SegmentObjects(segmenter, bgr, image.annotations, options);
  };
  return AnnotateImages(std::move(labels), segment_image, "Drawing masks", context);
}

}  // namespace vinea
