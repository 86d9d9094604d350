#include "vinea/synth/vines.h"

#include <array>

#include "vinea/synth/bunch.h"
#include "vinea/synth/texture.h"

namespace vinea::synth {
namespace {

float GetRowZ(const Style& style, Stretch stretch) {
  return stretch.background ? style.trellis.row_spacing_m : 0;
}

// The size of each group of bunches.
std::vector<int> SampleGroupSizes(int count, float grouping_probability, Rng& rng) {
  std::vector<int> groups;
  for (int bunch = 0; bunch < count; ++bunch) {
    if (groups.empty() || groups.back() == 5 || !rng.SampleBernoulli(grouping_probability))
      groups.push_back(0);
    ++groups.back();
  }
  return groups;
}

class VineBuilder {
 public:
  VineBuilder(const Style& style, Stretch stretch, Rng& rng, Scene& scene)
      : foliage_(style.foliage),
        trellis_(style.trellis),
        from_m_(stretch.from_m),
        to_m_(stretch.to_m),
        z_m_(GetRowZ(style, stretch)),
        cordon_m_(trellis_.pergola ? trellis_.top_m - 0.14F
                                   : trellis_.fruit_height_m + rng.SampleUniform(-0.25F, 0.12F)),
        rng_(rng),
        scene_(scene) {}

  void AddTrellis() {
    for (const float x : SamplePositions(rng_.SampleUniform(2.5F, 5))) {
      AddStraightRod({x, 0, z_m_ + 0.05F},
                     {x + rng_.SampleTriangular(0.15F), -trellis_.top_m, z_m_ + 0.05F},
                     rng_.SampleUniform(0.02F, 0.05F), trellis_.post, 0.35F);
    }
    const Color steel = DecodeSrgb(150, 150, 155) * rng_.SampleLogUniform(0.25F, 1.5F);
    for (const float step : {0.0F, 1.0F, 2.0F, 3.0F}) {
      const float y = -cordon_m_ - (trellis_.pergola ? 0 : step * 0.25F);
      const float z =
          z_m_ + (trellis_.pergola ? (step - 1.5F) * 0.4F : rng_.SampleTriangular(0.2F));
      AddStraightRod({from_m_, y, z}, {to_m_, y + rng_.SampleTriangular(0.04F), z}, 0.0013F, steel,
                     0);
    }
    if (rng_.SampleBernoulli(0.5F)) {
      const float y = -cordon_m_ + rng_.SampleUniform(0.15F, 0.45F);
      AddStraightRod({from_m_, y, z_m_}, {to_m_, y, z_m_}, 0.008F, DecodeSrgb(42, 43, 48), 0.1F);
    }
  }

  void AddWood() {
    const float spacing_m = rng_.SampleUniform(0.9F, 1.6F) * (trellis_.pergola ? 1.5F : 1);
    const float trunk_radius_m = rng_.SampleUniform(0.014F, 0.034F);
    for (const float x : SamplePositions(spacing_m)) {
      const Point head = AddBranch({x, 0, z_m_ + 0.06F}, {0, -1, 0}, cordon_m_ * 1.02F,
                                   trunk_radius_m * 1.2F, trellis_.bark, 1);
      for (const float direction : {-1.0F, 1.0F}) {
        AddBranch(head, {direction, 0, 0}, spacing_m * 0.55F, trunk_radius_m * 0.8F, trellis_.bark,
                  1);
      }
    }
    for (const float x : SamplePositions(rng_.SampleUniform(0.09F, 0.2F))) {
      const bool hanging = rng_.SampleBernoulli(0.12F);
      const Point direction =
          hanging            ? Point(rng_.SampleTriangular(1.5F), 1, rng_.SampleTriangular(1))
          : trellis_.pergola ? Point(rng_.SampleTriangular(1), 0, rng_.SampleTriangular(2))
                             : Point(rng_.SampleTriangular(0.9F), -1, rng_.SampleTriangular(0.45F));
      AddBranch({x + rng_.SampleTriangular(0.06F), -cordon_m_, z_m_ + 0.04F}, Normalize(direction),
                rng_.SampleUniform(0.4F, 0.9F) * (hanging ? 0.6F : 1),
                rng_.SampleUniform(0.003F, 0.006F), trellis_.cane * rng_.SampleUniform(0.6F, 1.3F),
                0.25F);
    }
  }

  void AddLeaves() {
    const float low = trellis_.fruit_height_m - 0.6F * trellis_.fruit_band_m - 0.1F;
    const float high = trellis_.fruit_height_m + 0.6F * trellis_.fruit_band_m + 0.1F;
    const float depth = trellis_.fruit_depth_m;
    AddLeafLayer({low, high}, {-depth - 0.1F, -0.3F * depth}, foliage_.cover_layers, 1);
    if (trellis_.pergola) {
      AddLeafLayer({low + 0.15F, trellis_.top_m}, {0.5F * depth, depth + 0.6F},
                   0.6F * foliage_.backing_layers, 0.8F);
      AddLeafRoof();
      return;
    }
    AddLeafLayer({low, high}, {0.5F * depth, depth + 0.2F}, foliage_.backing_layers, 0.6F);
    AddLeafLayer({high, trellis_.top_m}, {0, 0.25F}, 0.55F * foliage_.canopy_layers, 0.55F);
    AddLeafLayer({high, trellis_.top_m}, {-0.22F, 0}, 0.45F * foliage_.canopy_layers, 1);
  }

  void AddClutter() {
    const std::array colors = {trellis_.bark,
                               trellis_.bark,
                               trellis_.cane,
                               trellis_.post,
                               DecodeSrgb(200, 195, 180),
                               DecodeSrgb(35, 45, 50)};
    for (int remaining = rng_.SampleCount(trellis_.clutter_per_m * (to_m_ - from_m_));
         remaining > 0; --remaining) {
      const int kind = rng_.SampleIndex(static_cast<int>(colors.size()));
      const bool knot = kind < 2;
      const Point position(rng_.SampleUniform(from_m_, to_m_),
                           -cordon_m_ + rng_.SampleTriangular(knot ? 0.05F : 0.3F), z_m_ + 0.04F);
      for (int remaining_spheroids = knot ? 1 + rng_.SampleIndex(5) : 1; remaining_spheroids > 0;
           --remaining_spheroids) {
        scene_.berries.push_back(
            {.center = position + rng_.SampleOffset(0.03F),
             .axis = Normalize(rng_.SampleOffset(1)),
             .radius_m = rng_.SampleUniform(0.005F, knot ? 0.02F : 0.01F),
             .elongation = rng_.SampleUniform(1, 1.6F),
             .color = colors.at(static_cast<size_t>(kind)) * rng_.SampleUniform(0.6F, 1.3F)});
      }
    }
  }

 private:
  struct Range {
    float low_m;
    float high_m;
  };

  // Positions along the stretch, `step_m` apart.
  std::vector<float> SamplePositions(float step_m) {
    const float first = from_m_ + rng_.SampleUniform(-0.5F, 0.5F) * step_m;
    std::vector<float> positions(static_cast<size_t>(1.5F + (to_m_ - first) / step_m));
    for (size_t i = 0; i < positions.size(); ++i)
      positions[i] = first + static_cast<float>(i) * step_m;
    return positions;
  }

  // Split into short segments, since a rod costs as much to rasterize as its bounding box.
  void AddStraightRod(Point from, Point to, float radius_m, const Color& color, float roughness) {
    const int segment_count = 1 + static_cast<int>(cv::norm(to - from) / 0.2);
    const Point step = (to - from) / segment_count;
    for (int i = 0; i < segment_count; ++i) {
      scene_.rods.push_back({from + step * i, from + step * (i + 1), radius_m, color, roughness});
    }
  }

  // A random walk along `direction`. Returns the end point.
  Point AddBranch(Point from, Point direction, float length_m, float radius_m, const Color& color,
                  float roughness) {
    constexpr float kStepM = 0.05F;
    const Point root = from;
    Point heading = direction;
    for (int remaining = cvRound(length_m / kStepM); remaining > 0; --remaining) {
      // Old wood is tied to its stake or wire, so its deviation is pulled back to 0.
      const Point deviation = from - root - direction * direction.dot(from - root);
      heading = Normalize(heading + direction * 0.4F - deviation * (7 * roughness * roughness) +
                          rng_.SampleOffset(0.2F + 0.35F * roughness));
      const Point to = from + heading * kStepM;
      scene_.rods.push_back(
          {from, to, radius_m * (1 + rng_.SampleTriangular(0.2F * roughness)), color, roughness});
      from = to;
    }
    return from;
  }

  int SampleLeafCount(float width_m, float layers) {
    // A leaf of the mean size and slant covers about the square of the full radius.
    return rng_.SampleCount(layers * width_m * (to_m_ - from_m_) /
                            (foliage_.leaf_radius_m * foliage_.leaf_radius_m));
  }

  void AddLeafLayer(Range height, Range depth, float layers, float exposure) {
    const float phase = rng_.SampleUniform(0, kTwoPi);
    for (int remaining = SampleLeafCount(height.high_m - height.low_m, layers); remaining > 0;
         --remaining) {
      const float x = rng_.SampleUniform(from_m_, to_m_);
      const float sag = 0.05F * (std::sin(4.1F * x + phase) + std::sin(9.7F * x + 2 * phase));
      AddLeaf({x, sag - rng_.SampleUniform(height.low_m, height.high_m),
               z_m_ + rng_.SampleUniform(depth.low_m, depth.high_m)},
              {0, -0.35F, -1}, exposure);
    }
  }

  void AddLeafRoof() {
    constexpr float kHalfWidthM = 1.1F;
    for (int remaining = SampleLeafCount(2 * kHalfWidthM, 0.3F * foliage_.canopy_layers);
         remaining > 0; --remaining) {
      AddLeaf({rng_.SampleUniform(from_m_, to_m_), rng_.SampleUniform(0, 0.2F) - trellis_.top_m,
               z_m_ + rng_.SampleUniform(-kHalfWidthM, kHalfWidthM)},
              {0, -1, 0.2F}, 0.9F);
    }
  }

  void AddLeaf(Point center, Point facing, float exposure) {
    const Point normal = Normalize(facing + rng_.SampleOffset(1.3F));
    const Point side = Normalize(normal.cross(Point(0, 0.7F, -0.3F) + rng_.SampleOffset(1.2F)));
    const float youth = rng_.SampleUniform(0, 1) * rng_.SampleUniform(0, 1);
    const float radius_m =
        foliage_.leaf_radius_m * (1.2F - 0.7F * youth + rng_.SampleTriangular(0.3F));
    const bool turned = rng_.SampleBernoulli(foliage_.autumn_probability);
    const Color green =
        Lerp(foliage_.mature, foliage_.young, youth) * (1 + rng_.SampleTriangular(0.35F));
    const Color color = turned ? Lerp(green, foliage_.autumn, rng_.SampleUniform(0.4F, 1)) : green;
    const bool spotted = turned || rng_.SampleBernoulli(0.12F);
    scene_.leaves.push_back({.center = center,
                             .side = side * (radius_m * rng_.SampleUniform(0.8F, 1.05F)),
                             .tip = side.cross(normal) * radius_m,
                             .shape = rng_.SampleIndex(kLeafShapes),
                             .color = color,
                             .stain = spotted ? foliage_.autumn * 0.7F : color * 1.2F,
                             .exposure = exposure * rng_.SampleUniform(0.55F, 1.1F)});
  }

  const Foliage& foliage_;
  const Trellis& trellis_;
  float from_m_;
  float to_m_;
  float z_m_;
  float cordon_m_;
  Rng& rng_;
  Scene& scene_;
};

}  // namespace

void AddBunches(const Style& style, Stretch stretch, int count, Rng& rng, Scene& scene) {
  const Trellis& trellis = style.trellis;
  const float length_m = style.variety.bunch_length_m;
  const float width_m = length_m * style.variety.bunch_width;
  const float spacing_m = (stretch.to_m - stretch.from_m) / static_cast<float>(std::max(count, 1));
  float start_m = stretch.from_m;
  for (const int size : SampleGroupSizes(count, trellis.grouping_probability, rng)) {
    const auto member_count = static_cast<float>(size);
    const Point middle(
        start_m + member_count * spacing_m / 2 + rng.SampleTriangular(spacing_m / 2),
        rng.SampleUniform(-0.8F, 0.8F) * trellis.fruit_band_m - trellis.fruit_height_m,
        GetRowZ(style, stretch) + rng.SampleTriangular(trellis.fruit_depth_m) - 0.03F);
    const float step_m = width_m * rng.SampleUniform(0.7F, 1.2F);
    // Neighbors alternate in depth, so that they overlap in the image without intersecting.
    float depth_m = width_m * (rng.SampleBernoulli(0.5F) ? 0.35F : -0.35F);
    for (int member = 0; member < size; ++member) {
      const Point offset((static_cast<float>(member) - (member_count - 1) / 2) * step_m,
                         rng.SampleTriangular(0.8F * length_m),
                         depth_m + rng.SampleTriangular(0.3F * width_m));
      depth_m = -depth_m;
      AddBunch(style.variety, size > 1 ? middle + offset : middle, stretch.background, rng, scene);
    }
    start_m += member_count * spacing_m;
  }
}

void AddVines(const Style& style, Stretch stretch, Rng& rng, Scene& scene) {
  VineBuilder builder(style, stretch, rng, scene);
  builder.AddTrellis();
  builder.AddWood();
  builder.AddLeaves();
  builder.AddClutter();
}

}  // namespace vinea::synth
