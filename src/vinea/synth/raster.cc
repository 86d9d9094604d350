#include "vinea/synth/raster.h"

#include <opencv2/core.hpp>

#include "vinea/synth/texture.h"

namespace vinea::synth {
namespace {

// Primitives closer to the camera than this are culled.
constexpr float kNearPlaneM = 0.1F;

// The pixels of the frame within `margin` of the box around the projected points.
cv::Rect ComputePixelBounds(std::initializer_list<Point> projected, float margin, cv::Size size) {
  const cv::Point2f frame(static_cast<float>(size.width), static_cast<float>(size.height));
  cv::Point2f low = frame;
  cv::Point2f high(0, 0);
  for (const Point& point : projected) {
    if (point.z < kNearPlaneM) return {};
    low = {std::min(low.x, point.x - margin), std::min(low.y, point.y - margin)};
    high = {std::max(high.x, point.x + margin), std::max(high.y, point.y + margin)};
  }
  return cv::Rect(cv::Point(cvFloor(low.x), cvFloor(low.y)),
                  cv::Point(cvCeil(high.x), cvCeil(high.y))) &
         cv::Rect({}, size);
}

// `intersect(column, row, nearest)` returns the primitive's inverse depth at a pixel, and may
// return 0 early if that cannot exceed `nearest`.
template <typename Intersector>
void FillDepthBuffer(cv::Rect pixels, int primitive, Raster& raster, const Intersector& intersect) {
  for (int row = pixels.y; row < pixels.y + pixels.height; ++row) {
    float* nearest = raster.inverse_depth[row];
    int* primitives = raster.primitive[row];
    for (int column = pixels.x; column < pixels.x + pixels.width; ++column) {
      const float inverse_depth =
          intersect(static_cast<float>(column), static_cast<float>(row), nearest[column]);
      if (inverse_depth > nearest[column]) {
        nearest[column] = inverse_depth;
        primitives[column] = primitive;
      }
    }
  }
}

// A linear map of each pixel's ray, which is therefore linear in the pixel's coordinates.
struct MappedRays {
  template <typename Map>
  MappedRays(const PinholeCamera& camera, const Map& map)
      : first(map(camera.GetRay(0, 0))),
        per_column(map(camera.right / camera.focal_px)),
        per_row(map(camera.down / camera.focal_px)) {}

  [[nodiscard]] Point Evaluate(float column, float row) const {
    return first + per_row * row + per_column * column;
  }

  Point first;
  Point per_column;
  Point per_row;
};

void DrawPrimitive(const Berry& berry, int primitive, const PinholeCamera& camera, Raster& raster) {
  const Point center = camera.Project(berry.center);
  if (center.z < kNearPlaneM) return;
  const float bounding_radius_m = berry.radius_m * berry.elongation;
  // Perspective stretches a sphere by the length of the ray to it.
  const auto stretch = static_cast<float>(cv::norm(berry.center - camera.position_m)) / center.z;
  const cv::Rect pixels = ComputePixelBounds(
      {center}, stretch * camera.focal_px * bounding_radius_m / (center.z - bounding_radius_m),
      camera.size);
  if (pixels.empty()) return;

  const auto to_unit_sphere = [&](Point vector) {
    return (vector + berry.axis * (vector.dot(berry.axis) * (1 / berry.elongation - 1))) /
           berry.radius_m;
  };
  const MappedRays rays(camera, to_unit_sphere);
  const Point eye = to_unit_sphere(camera.position_m - berry.center);
  const float max_inverse_depth = 1 / (center.z - bounding_radius_m);
  FillDepthBuffer(pixels, primitive, raster, [=](float column, float row, float nearest) {
    if (nearest > max_inverse_depth) return 0.0F;
    const Point ray = rays.Evaluate(column, row);
    const float scale = 1 / ray.dot(ray);
    const float closest = -eye.dot(ray) * scale;
    const Point perpendicular = eye + ray * closest;
    const float inside = 1 - perpendicular.dot(perpendicular);
    return inside > 0 ? 1 / (closest - std::sqrt(inside * scale)) : 0;
  });
}

void DrawPrimitive(const Leaf& leaf, int primitive, const PinholeCamera& camera, Raster& raster) {
  const Point corner = leaf.center - leaf.side - leaf.tip;
  const cv::Rect pixels = ComputePixelBounds(
      {camera.Project(corner), camera.Project(corner + leaf.side * 2),
       camera.Project(corner + leaf.tip * 2), camera.Project(leaf.center + leaf.side + leaf.tip)},
      0, camera.size);
  if (pixels.empty()) return;

  // By Cramer's rule, a ray maps to (u, v, 1) / depth, where (u, v) is the texel that it
  // intersects.
  const Point across = leaf.side * (2.0F / kLeafOutlineSide);
  const Point along = leaf.tip * (2.0F / kLeafOutlineSide);
  const Point origin = corner - camera.position_m;
  const float volume = across.cross(along).dot(origin);
  if (volume == 0) return;
  const MappedRays rays(camera, [&](Point ray) {
    return Point(along.cross(origin).dot(ray), origin.cross(across).dot(ray),
                 across.cross(along).dot(ray)) /
           volume;
  });
  const uint8_t* outline = GetSharedTextures().leaves[static_cast<size_t>(leaf.shape)].outline.data;
  FillDepthBuffer(pixels, primitive, raster, [=](float column, float row, float nearest) {
    const Point hit = rays.Evaluate(column, row);
    if (hit.z <= nearest) return 0.0F;
    const float u = hit.x / hit.z;
    const float v = hit.y / hit.z;
    if (std::min(u, v) < 0 || std::max(u, v) >= kLeafOutlineSide) return 0.0F;
    return outline[static_cast<int>(v) * kLeafOutlineSide + static_cast<int>(u)] != 0 ? hit.z : 0;
  });
}

void DrawPrimitive(const Rod& rod, int primitive, const PinholeCamera& camera, Raster& raster) {
  const Point from = camera.Project(rod.from);
  const Point to = camera.Project(rod.to);
  if (std::min(from.z, to.z) < kNearPlaneM + rod.radius_m) return;
  // A wire thinner than a pixel would break into dashes.
  const float radius_px = std::max(0.5F, 2 * camera.focal_px * rod.radius_m / (from.z + to.z));
  const Point span = to - from;
  const float scale = 1 / (span.x * span.x + span.y * span.y + 1e-6F);
  const float max_inverse_depth = 1 / (std::min(from.z, to.z) - rod.radius_m);
  FillDepthBuffer(
      ComputePixelBounds({from, to}, radius_px, camera.size), primitive, raster,
      [=, radius_m = rod.radius_m](float column, float row, float nearest) {
        if (nearest > max_inverse_depth) return 0.0F;
        const cv::Point2f offset(column + 0.5F - from.x, row + 0.5F - from.y);
        const float along = Saturate((offset.x * span.x + offset.y * span.y) * scale);
        const cv::Point2f perpendicular = offset - cv::Point2f(span.x, span.y) * along;
        const float inside = 1 - perpendicular.dot(perpendicular) / (radius_px * radius_px);
        return inside > 0 ? 1 / (from.z + span.z * along - radius_m * std::sqrt(inside)) : 0;
      });
}

}  // namespace

Raster Rasterize(const Scene& scene, const PinholeCamera& camera) {
  Raster raster{cv::Mat1i(camera.size, kBackground), cv::Mat1f(camera.size, 0.0F)};
  int primitive = 0;
  for (const Berry& berry : scene.berries) DrawPrimitive(berry, primitive++, camera, raster);
  for (const Leaf& leaf : scene.leaves) DrawPrimitive(leaf, primitive++, camera, raster);
  for (const Rod& rod : scene.rods) DrawPrimitive(rod, primitive++, camera, raster);
  return raster;
}

}  // namespace vinea::synth
