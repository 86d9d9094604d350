#pragma once

#include <algorithm>
#include <cmath>
#include <opencv2/core/types.hpp>
#include <vector>

namespace vinea::synth {

// In the world coordinates of PinholeCamera, in meters.
using Point = cv::Point3f;
// Linear blue, green and red.
using Color = cv::Vec3f;

[[nodiscard]] inline Point Normalize(Point vector) {
  return vector * (1 / std::sqrt(vector.dot(vector) + 1e-20F));
}

// A unit vector at a right angle to `axis`.
[[nodiscard]] inline Point GetPerpendicular(Point axis) {
  return Normalize(axis.cross({0.01F, 0.02F, 1}));
}

[[nodiscard]] inline float Saturate(float value) { return std::min(std::max(value, 0.0F), 1.0F); }

template <typename T>
[[nodiscard]] T Lerp(const T& from, const T& to, float fraction) {
  return from + (to - from) * fraction;
}

[[nodiscard]] inline Color DecodeSrgb(float red, float green, float blue) {
  return {std::pow(blue / 255, 2.2F), std::pow(green / 255, 2.2F), std::pow(red / 255, 2.2F)};
}

inline constexpr int kNoBunch = -1;

// A spheroid: a berry, or with no bunch a piece of round clutter.
struct Berry {
  Point center;
  // From the stalk to the tip.
  Point axis{0, 1, 0};
  // Away from the middle of the bunch; the opposite side lies in its neighbors' shade.
  Point outward{0, 0, -1};
  float radius_m = 0;
  // Length over width.
  float elongation = 1;
  Color color;
  // From 0 to 1: the visible fraction of the sky, the wax coating, and the specular strength.
  float exposure = 1;
  float bloom = 0;
  float gloss = 0;
  // An index into Scene::bunches.
  int bunch = kNoBunch;
};

// A flat blade that spans center ± side ± tip.
struct Leaf {
  Point center;
  Point side;
  Point tip;
  int shape = 0;
  Color color;
  // The color of its blotches.
  Color stain;
  float exposure = 1;
};

// A straight piece of trunk, cane, stalk, post, pipe or wire.
struct Rod {
  Point from;
  Point to;
  float radius_m = 0;
  Color color;
  // From 0, smooth, to 1, old bark.
  float roughness = 0;
};

struct Bunch {
  Point center;
  // Of its unoccluded silhouette, seen from the camera path.
  float area_m2 = 0;
  bool background = false;
};

struct Scene {
  std::vector<Berry> berries;
  std::vector<Leaf> leaves;
  std::vector<Rod> rods;
  std::vector<Bunch> bunches;
};

}  // namespace vinea::synth
