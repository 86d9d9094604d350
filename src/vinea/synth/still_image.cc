#include "vinea/synth/still_image.h"

#include <opencv2/imgproc.hpp>

#include "vinea/synth/raster.h"
#include "vinea/synth/shade.h"

namespace vinea::synth {
namespace {

// Which bunch each pixel shows, and the pixels that each bunch spans.
struct BunchMap {
  cv::Mat1i bunch;
  std::vector<cv::Rect> bounds;
};

BunchMap MapBunches(const Scene& scene, const Raster& raster) {
  BunchMap map{cv::Mat1i(raster.primitive.size(), kNoBunch),
               std::vector<cv::Rect>(scene.bunches.size())};
  for (int row = 0; row < raster.primitive.rows; ++row) {
    for (int column = 0; column < raster.primitive.cols; ++column) {
      const int primitive = raster.primitive(row, column);
      if (primitive == kBackground || primitive >= std::ssize(scene.berries)) continue;
      const int bunch = scene.berries[static_cast<size_t>(primitive)].bunch;
      if (bunch == kNoBunch) continue;
      map.bunch(row, column) = bunch;
      map.bounds[static_cast<size_t>(bunch)] |= cv::Rect(column, row, 1, 1);
    }
  }
  return map;
}

// A ground-truth box should not extend to a tiny component that is visible between two leaves.
void RemoveSmallComponents(cv::Mat1b& mask) {
  constexpr int kMaxAreaRatio = 50;
  cv::Mat1i labels;
  cv::Mat1i stats;
  cv::Mat centroids;
  const int count = cv::connectedComponentsWithStats(mask, labels, stats, centroids);
  int max_area = 0;
  for (int label = 1; label < count; ++label) {
    max_area = std::max(max_area, stats(label, cv::CC_STAT_AREA));
  }
  for (int row = 0; row < mask.rows; ++row) {
    for (int column = 0; column < mask.cols; ++column) {
      if (stats(labels(row, column), cv::CC_STAT_AREA) * kMaxAreaRatio < max_area) {
        mask(row, column) = 0;
      }
    }
  }
}

bool IsBarelyVisible(const Bunch& bunch, const cv::Mat1b& mask, cv::Rect box,
                     const PinholeCamera& camera) {
  const float px_per_m = camera.focal_px / camera.Project(bunch.center).z;
  const int visible_px = cv::countNonZero(mask);
  // In a close-up, even a small fraction of a bunch is clearly visible.
  const bool occluded =
      static_cast<float>(visible_px) < 0.2F * bunch.area_m2 * px_per_m * px_per_m &&
      visible_px < camera.size.area() / 40;
  return occluded || visible_px < 40 || std::min(box.width, box.height) < 5;
}

}  // namespace

RenderedView RenderImage(const Scene& scene, const Style& style, const PinholeCamera& camera) {
  const Raster raster = Rasterize(scene, camera);
  const BunchMap map = MapBunches(scene, raster);
  RenderedView rendered{.bgr = ShadeRaster(scene, style, camera, raster)};
  for (size_t i = 0; i < scene.bunches.size(); ++i) {
    const cv::Rect bounds = map.bounds[i];
    if (bounds.empty()) continue;
    cv::Mat1b mask = map.bunch(bounds) == static_cast<double>(i);
    RemoveSmallComponents(mask);
    const cv::Rect box = cv::boundingRect(mask) + bounds.tl();
    (scene.bunches[i].background ? rendered.background_bunches : rendered.bunches)
        .push_back({.box = box,
                    .mask = EncodeMask(mask, bounds.tl(), camera.size),
                    .track_id = static_cast<int64_t>(i + 1),
                    .crowd = IsBarelyVisible(scene.bunches[i], mask, box, camera)});
  }
  return rendered;
}

}  // namespace vinea::synth
