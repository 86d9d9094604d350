#pragma once

// Synthetic scenes for *_test.cc files.

#include <cstdint>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "vinea/flow/sparse_flow.h"

namespace vinea {

// Multi-scale random noise, in BGR.
inline cv::Mat MakeRandomTexture(cv::Size size, uint64_t seed) {
  cv::Mat sum(size, CV_8UC3, cv::Scalar::all(0));
  cv::RNG rng(seed);
  for (const int cell_size_px : {4, 16, 64}) {
    cv::Mat layer(size / cell_size_px + cv::Size(1, 1), CV_8UC3);
    rng.fill(layer, cv::RNG::UNIFORM, 0, 85);
    cv::resize(layer, layer, size, 0, 0, cv::INTER_CUBIC);
    sum += layer;
  }
  return sum;
}

// A fronto-parallel layer of the scene, and its shift to the next frame.
struct PlanarLayer {
  cv::Rect2d box;
  cv::Point2d shift;
};

// The ground-truth flow. Later layers occlude earlier ones.
inline SparseFlow MakeLayeredFlow(cv::Size frame, const std::vector<PlanarLayer>& layers) {
  std::vector<PointMatch> matches;
  const int step = frame.width / 40;
  for (int y = step / 2; y < frame.height; y += step) {
    for (int x = step / 2; x < frame.width; x += step) {
      const cv::Point2d point(x, y);
      for (const PlanarLayer& layer : layers) {
        if (layer.box.contains(point)) matches.push_back({point, point + layer.shift});
      }
    }
  }
  return {frame, matches};
}

}  // namespace vinea
