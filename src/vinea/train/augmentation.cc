#include "vinea/train/augmentation.h"

#include <algorithm>
#include <numbers>
#include <opencv2/imgproc.hpp>
#include <optional>

#include "vinea/train/photometric_jitter.h"
#include "vinea/train/synthetic_shapes.h"

namespace vinea {
namespace {

constexpr double kMinVisibleFraction = 0.25;
constexpr double kMinSidePx = 8;
// Copy-paste occludes at most this fraction of another object's box, so that the box stays valid.
constexpr double kMaxOccludedFraction = 0.35;

// Maps image coordinates to sample coordinates.
struct AffineTransform {
  cv::Matx22d linear;
  cv::Point2d translation;

  [[nodiscard]] cv::Point2d Apply(cv::Point2d point) const {
    return cv::Point2d(linear * cv::Vec2d(point)) + translation;
  }
  // Bounds the transformed inscribed ellipse, which approximates fruit better than the box does.
  [[nodiscard]] Box Apply(const Box& box) const {
    return MakeCenteredBox(Apply(GetCenter(box)),
                           {std::hypot(linear(0, 0) * box.width, linear(0, 1) * box.height),
                            std::hypot(linear(1, 0) * box.width, linear(1, 1) * box.height)});
  }
  void AlignPoints(cv::Point2d from, cv::Point2d to) { translation += to - Apply(from); }
};

AffineTransform SampleAffineTransform(double scale, Rng& rng) {
  const double angle = rng.SampleNormal(5 * std::numbers::pi / 180);
  const double aspect_factor = rng.SampleScaleFactor(1.15);
  const double flip_sign = rng.SampleBernoulli(0.5) ? -1 : 1;
  return {cv::Matx22d(std::cos(angle), -std::sin(angle), std::sin(angle), std::cos(angle)) *
          cv::Matx22d(flip_sign * scale / aspect_factor, 0, 0, scale * aspect_factor)};
}

// Resamples `pixels`, which cover `extent` of the image, into `region` of the sample.
cv::Mat WarpRegion(const cv::Mat& pixels, const Box& extent, const AffineTransform& affine,
                   cv::Rect region, double border_value) {
  const cv::Matx22d linear =
      affine.linear * cv::Matx22d(extent.width / pixels.cols, 0, 0, extent.height / pixels.rows);
  // OpenCV's coordinates refer to pixel centers, and those of boxes to pixel corners.
  const cv::Vec2d half(0.5, 0.5);
  const cv::Vec2d translation =
      cv::Vec2d(affine.Apply(extent.tl()) - cv::Point2d(region.tl())) + linear * half - half;
  cv::Mat warped;
  cv::warpAffine(pixels, warped,
                 cv::Matx23d(linear(0, 0), linear(0, 1), translation[0], linear(1, 0), linear(1, 1),
                             translation[1]),
                 region.size(), cv::INTER_LINEAR, cv::BORDER_CONSTANT,
                 cv::Scalar::all(border_value));
  return warped;
}

cv::Mat WarpTrainingImage(const TrainingImage& image, const AffineTransform& affine,
                          cv::Rect region) {
  const double required_width =
      std::sqrt(std::abs(cv::determinant(affine.linear))) * image.size.width;
  auto level = image.levels.begin();
  while (level + 1 != image.levels.end() && (level + 1)->cols > 0.8 * required_width) ++level;
  return WarpRegion(*level, Box({}, cv::Size2d(image.size)), affine, region, kInputZero);
}

// An object's mask in sample coordinates.
struct WarpedMask {
  // Empty if the object is outside the sample or has no mask.
  cv::Rect region;
  // From 0 to 255.
  cv::Mat alpha;
};

WarpedMask WarpMask(const Annotation& object, const AffineTransform& affine, cv::Size sample_size) {
  if (!object.mask) return {};
  const cv::Rect extent = cv::Rect(object.box) & cv::Rect({}, object.mask->size);
  // A rotated object can extend slightly beyond its box.
  const Box box = affine.Apply(object.box);
  const cv::Rect region = ClipBox(MakeCenteredBox(GetCenter(box), box.size() * 1.15), sample_size);
  if (extent.empty() || region.empty()) return {};
  return {region, WarpRegion(DecodeMask(*object.mask, extent), extent, affine, region, 0)};
}

// `object` holds the pixels of `warped_mask.region`.
void AlphaBlend(const cv::Mat& object, const WarpedMask& warped_mask, cv::Mat& bgr) {
  cv::Mat opacity;
  warped_mask.alpha.convertTo(opacity, CV_32F, 1 / 255.0);
  cv::blur(opacity, opacity, {3, 3});
  cv::blendLinear(object, bgr(warped_mask.region), opacity, 1 - opacity, bgr(warped_mask.region));
}

// Draws a masked object over the sample, with its colors transformed.
void DrawObject(const TrainingImage& image, const WarpedMask& warped_mask,
                const AffineTransform& affine, const cv::Matx33d& color_transform, cv::Mat& bgr) {
  if (warped_mask.region.empty()) return;
  cv::Mat object = WarpTrainingImage(image, affine, warped_mask.region);
  cv::transform(object, object, color_transform);
  AlphaBlend(object, warped_mask, bgr);
}

// Appends the visible part of `source`. `full_box` is its unclipped box in sample coordinates.
void AddObject(const Annotation& source, const Box& full_box, const WarpedMask& warped_mask,
               cv::Size sample_size, std::vector<Annotation>& objects) {
  const Box box = ClipBox(full_box, sample_size);
  if (box.empty()) return;
  const bool is_truncated = box.area() < kMinVisibleFraction * full_box.area() ||
                            std::min(box.width, box.height) < kMinSidePx;
  objects.push_back({.box = box,
                     .category = source.category,
                     .score = is_truncated ? std::nullopt : source.score,
                     .crowd = source.crowd || is_truncated});
  if (!warped_mask.region.empty()) {
    objects.back().mask = EncodeMask(warped_mask.alpha > 127, warped_mask.region.tl(), sample_size);
  }
}

// Subtracts `occluder` from the masks of `objects`.
void OccludeMasks(const WarpedMask& occluder, std::vector<Annotation>& objects) {
  for (Annotation& object : objects) {
    if (!object.mask) continue;
    const cv::Rect bounds = ComputeMaskBounds(*object.mask);
    const cv::Rect intersection = bounds & occluder.region;
    if (intersection.empty()) continue;
    cv::Mat pixels = DecodeMask(*object.mask, bounds);
    pixels(intersection - bounds.tl())
        .setTo(0, occluder.alpha(intersection - occluder.region.tl()) > 127);
    object.mask = EncodeMask(pixels, bounds.tl(), object.mask->size);
  }
}

// Sets the translation. The crop is usually near an object, and inside the image if it fits.
void SampleCropPosition(const TrainingImage& image, int side_px, Rng& rng,
                        AffineTransform& affine) {
  const double half_side_px = side_px / 2.0 / std::sqrt(std::abs(cv::determinant(affine.linear)));
  cv::Point2d center;
  center.x = rng.SampleUniform(0, image.size.width);
  center.y = rng.SampleUniform(0, image.size.height);
  if (!image.annotations.empty() && rng.SampleBernoulli(0.7)) {
    center = GetCenter(image.annotations[rng.SampleIndex(image.annotations.size())].box);
    center.x += rng.SampleUniform(-half_side_px, half_side_px);
    center.y += rng.SampleUniform(-half_side_px, half_side_px);
  }
  const auto clamp_center = [&](double coordinate, double length) {
    return std::clamp(coordinate, std::min(half_side_px, length - half_side_px),
                      std::max(half_side_px, length - half_side_px));
  };
  affine.AlignPoints(
      {clamp_center(center.x, image.size.width), clamp_center(center.y, image.size.height)},
      cv::Point2d(side_px, side_px) / 2);
}

// Samples a box of `size` for copy-paste, or returns nullopt if it occludes another object too
// much. It is usually adjacent to an object, since separating adjacent instances is the hard case.
std::optional<Box> SamplePasteBox(cv::Size2d size, const TrainingSample& sample, Rng& rng) {
  cv::Point2d center;
  center.x = rng.SampleUniform(0, sample.rgb.cols);
  center.y = rng.SampleUniform(0, sample.rgb.rows);
  if (!sample.objects.empty() && rng.SampleBernoulli(0.6)) {
    const Box& neighbor = sample.objects[rng.SampleIndex(sample.objects.size())].box;
    const double touching_distance = (neighbor.width + size.width) / 2;
    const double side = rng.SampleBernoulli(0.5) ? -1 : 1;
    center = GetCenter(neighbor);
    center.x += side * touching_distance * rng.SampleUniform(0.55, 0.95);
    center.y += neighbor.height * rng.SampleNormal(0.25);
  }
  const Box box = MakeCenteredBox(center, size);
  const auto is_occluded = [&](const Annotation& other) {
    return other.category != kNoClass &&
           ComputeIntersectionArea(box, other.box) > kMaxOccludedFraction * other.box.area();
  };
  return std::ranges::any_of(sample.objects, is_occluded) ? std::nullopt : std::optional(box);
}

void PasteObjects(const TrainingImage& paste_source, double object_px,
                  const cv::Matx33d& color_transform, Rng& rng, TrainingSample& sample) {
  for (size_t attempt_count = 2 + rng.SampleIndex(5); attempt_count > 0; --attempt_count) {
    const Annotation& object =
        paste_source.annotations[rng.SampleIndex(paste_source.annotations.size())];
    if (!object.mask || object.crowd) continue;
    AffineTransform affine =
        SampleAffineTransform(object_px / paste_source.object_px * rng.SampleScaleFactor(1.2), rng);
    const std::optional<Box> box = SamplePasteBox(affine.Apply(object.box).size(), sample, rng);
    if (!box) continue;
    affine.AlignPoints(GetCenter(object.box), GetCenter(*box));
    const WarpedMask warped_mask = WarpMask(object, affine, sample.rgb.size());
    DrawObject(paste_source, warped_mask, affine, color_transform, sample.rgb);
    OccludeMasks(warped_mask, sample.objects);
    AddObject(object, *box, warped_mask, sample.rgb.size(), sample.objects);
  }
}

void PasteShapes(double object_px, Rng& rng, TrainingSample& sample) {
  for (size_t attempt_count = 3 + rng.SampleIndex(6); attempt_count > 0; --attempt_count) {
    const SyntheticShape shape =
        MakeSyntheticShape(sample.rgb, 1.1 * object_px * rng.SampleScaleFactor(1.4), rng);
    const std::optional<Box> box = SamplePasteBox(shape.alpha.size(), sample, rng);
    if (!box) continue;
    const cv::Rect full_box(box->tl(), shape.alpha.size());
    const cv::Rect region = full_box & cv::Rect({}, sample.rgb.size());
    if (region.empty()) continue;
    const WarpedMask warped_mask{region, shape.alpha(region - full_box.tl())};
    AlphaBlend(shape.bgr(region - full_box.tl()), warped_mask, sample.rgb);
    OccludeMasks(warped_mask, sample.objects);
    AddObject({.category = kNoClass}, full_box, warped_mask, sample.rgb.size(), sample.objects);
  }
}

// Prefers sizes at which the image is not upsampled too much and covers most of the sample.
double SampleObjectPx(const TrainingImage& image, int side_px, double nominal_px,
                      double max_scale_jitter, Rng& rng) {
  constexpr double kMaxEnlargement = 2.5;
  constexpr double kMinCoverage = 0.6;
  double object_px = 0;
  for (int attempt = 0; attempt < 3; ++attempt) {
    object_px = nominal_px * rng.SampleScaleFactor(max_scale_jitter);
    const double scale = object_px / image.object_px;
    if (scale <= kMaxEnlargement && scale * std::sqrt(image.size.area()) >= kMinCoverage * side_px)
      break;
  }
  return object_px;
}

// The geometric part of a sample, in BGR.
TrainingSample ComposeSample(ImageStore& images, int side_px, double nominal_px,
                             const TrainOptions& options, Rng& rng) {
  const auto image = images.SampleImage(rng);
  const double object_px = SampleObjectPx(*image, side_px, nominal_px, options.scale_jitter, rng);
  AffineTransform affine = SampleAffineTransform(object_px / image->object_px, rng);
  SampleCropPosition(*image, side_px, rng, affine);

  TrainingSample sample{WarpTrainingImage(*image, affine, {0, 0, side_px, side_px})};
  if (!image->labeled) sample.unlabeled_regions = {Box(0, 0, side_px, side_px)};
  const bool recolor = rng.SampleBernoulli(0.35 * options.photometric_jitter);
  const VarietyColor variety = recolor ? SampleVarietyColor(rng) : VarietyColor();
  const cv::Matx33d color_transform = variety.GetColorTransform(image->object_luma);
  const bool keep_masks = options.masks && image->labeled;
  for (const Annotation& object : image->annotations) {
    const WarpedMask warped_mask =
        recolor || keep_masks ? WarpMask(object, affine, sample.rgb.size()) : WarpedMask();
    if (recolor) DrawObject(*image, warped_mask, affine, color_transform, sample.rgb);
    AddObject(object, affine.Apply(object.box), keep_masks ? warped_mask : WarpedMask(),
              sample.rgb.size(), sample.objects);
  }
  if (rng.SampleBernoulli(options.paste_probability)) {
    if (const auto paste_source = images.SampleMaskedImage(rng)) {
      PasteObjects(*paste_source, object_px, variety.GetColorTransform(paste_source->object_luma),
                   rng, sample);
    }
  }
  if (options.masks && options.shape_probability > 0 &&
      rng.SampleBernoulli(options.shape_probability)) {
    PasteShapes(nominal_px, rng, sample);
  }
  return sample;
}

}  // namespace

std::vector<Annotation> CropObjects(const std::vector<Annotation>& objects, cv::Rect crop) {
  std::vector<Annotation> cropped_objects;
  for (const Annotation& object : objects) {
    WarpedMask warped_mask;
    if (object.mask) {
      const cv::Rect bounds = ComputeMaskBounds(*object.mask) & crop;
      warped_mask = {bounds - crop.tl(), DecodeMask(*object.mask, bounds)};
    }
    AddObject(object, object.box - cv::Point2d(crop.tl()), warped_mask, crop.size(),
              cropped_objects);
  }
  return cropped_objects;
}

TrainingSample MakeTrainingSample(ImageStore& images, int side_px, double object_px,
                                  const TrainOptions& options, Rng& rng) {
  TrainingSample sample = ComposeSample(images, side_px, object_px, options, rng);
  cv::cvtColor(sample.rgb, sample.clean_rgb, cv::COLOR_BGR2RGB);
  ApplyPhotometricJitter(sample.rgb, options.photometric_jitter, rng);
  cv::cvtColor(sample.rgb, sample.rgb, cv::COLOR_BGR2RGB);
  return sample;
}

TrainingSample MakeMosaic(ImageStore& images, int side_px, double object_px,
                          const TrainOptions& options, Rng& rng) {
  const int x = cvRound(static_cast<float>(side_px) * rng.SampleUniform(0.25, 0.75));
  const int y = cvRound(static_cast<float>(side_px) * rng.SampleUniform(0.25, 0.75));
  TrainingSample mosaic{.rgb = cv::Mat(side_px, side_px, CV_8UC3),
                        .clean_rgb = cv::Mat(side_px, side_px, CV_8UC3)};
  for (const cv::Point corner : {cv::Point(0, 0), {side_px, 0}, {0, side_px}, {side_px, side_px}}) {
    const cv::Rect tile(corner, cv::Point(x, y));
    const TrainingSample sample =
        MakeTrainingSample(images, std::max(tile.width, tile.height), object_px, options, rng);
    const cv::Rect crop({}, tile.size());
    sample.rgb(crop).copyTo(mosaic.rgb(tile));
    sample.clean_rgb(crop).copyTo(mosaic.clean_rgb(tile));
    if (!sample.unlabeled_regions.empty()) mosaic.unlabeled_regions.emplace_back(tile);
    for (Annotation& object : CropObjects(sample.objects, crop)) {
      object.box += cv::Point2d(tile.tl());
      if (object.mask) {
        const cv::Rect bounds = ComputeMaskBounds(*object.mask);
        object.mask = EncodeMask(DecodeMask(*object.mask, bounds), bounds.tl() + tile.tl(),
                                 mosaic.rgb.size());
      }
      mosaic.objects.push_back(std::move(object));
    }
  }
  return mosaic;
}

}  // namespace vinea
