#pragma once

#include <cstdint>
#include <memory>
#include <opencv2/core/mat.hpp>
#include <optional>
#include <vector>

#include "vinea/synth/camera.h"
#include "vinea/synth/still_image.h"

namespace vinea {

// The camera's position at one time. Two waypoints at the same position make a pause.
struct Waypoint {
  double time_s = 0;
  // Along the row, whose bunches hang from 0 to RenderedRow::GetLengthM().
  double along_m = 0;
  // From the row.
  double distance_m = 1.1;
  // Above the default camera height.
  double raised_m = 0;
};

struct RowOptions {
  // Determines the variety, the foliage, the lighting and all positions.
  uint64_t seed = 0;
  // In the near row, whether or not they are visible.
  int bunches = 36;
  double bunches_per_m = 6;
  cv::Size size{960, 540};
  double frames_per_second = 15;
  // Of the default end-to-end path, which is used if `path` is empty.
  double speed_m_per_s = 0.6;
  // In time order, from 0. Positions are interpolated linearly.
  std::vector<Waypoint> path;
  // The camera shake's amplitude: 1 for a steady hand, 0 for none.
  double shake = 1;
  // Whether the next row bears fruit too.
  bool background_row = true;
  // Table grapes under a roof of leaves, filmed from below, in place of an upright trellis.
  bool pergola = false;
  // Takes the variety, the foliage and the lighting from this seed, as for rows of one vineyard.
  std::optional<uint64_t> style_seed;
  // The mean number of leaves between the camera and the fruit. By default, 0.12 to 0.3.
  std::optional<double> leaf_layers;
};

// `options` with a path sampled from its seed: a pass to the row's end with a pause and a step
// back, another pause there, and a return at another distance, height and speed.
[[nodiscard]] RowOptions AddRoundTripPath(RowOptions options);

// A synthetic row of vines, filmed by a handheld camera. Thread-safe.
class RenderedRow {
 public:
  // Throws InputError if an option is out of range.
  explicit RenderedRow(RowOptions options);

  [[nodiscard]] int GetFrameCount() const;
  [[nodiscard]] double GetLengthM() const;
  // The center of each bunch of the near row, in the order of their ids, which start at 1.
  [[nodiscard]] std::vector<cv::Point3f> GetBunchPositionsM() const;

  // Frames are numbered from 1.
  [[nodiscard]] double GetTimeS(int frame) const;
  [[nodiscard]] PinholeCamera Camera(int frame) const;
  [[nodiscard]] RenderedView Render(int frame) const;

 private:
  struct World;
  RowOptions options_;
  std::shared_ptr<const World> world_;
};

// One image of a row whose variety, berry shape and color, foliage, lighting, trellis and distance
// are all sampled from `seed`. For training: no seed gives the scene of a RenderedRow. Thread-safe.
[[nodiscard]] RenderedView RenderRandomView(uint64_t seed, cv::Size size);

}  // namespace vinea
