#pragma once

#include <filesystem>
#include <functional>
#include <opencv2/core/types.hpp>
#include <string>
#include <vector>

#include "vinea/sfm/reconstruction.h"

// COLMAP's sparse models: cameras, images and points3D, as .bin or .txt files.

namespace vinea {

struct ColmapModel {
  struct Image {
    struct Feature {
      cv::Point2f pixel;
      // An index into `points`.
      size_t point = 0;
    };

    std::string name;
    // An index into `camera_sizes`.
    size_t camera = 0;
    Pose pose;
    // Only those that observe a point.
    std::vector<Feature> features;
  };

  std::vector<cv::Size> camera_sizes;
  std::vector<Image> images;
  std::vector<cv::Vec3d> points;
};

// Reads the models in `directory` or its sparse/: the top-level one, then those in 0/, 1/ and so
// on. Throws InputError if there is none, or one is corrupt.
[[nodiscard]] std::vector<ColmapModel> ReadColmapModels(const std::filesystem::path& directory);

// Writes the submap with the most frames as binary files in `directory`, and the others in 1/, 2/
// and so on. `get_image_name` returns a frame's file name.
void WriteColmapModels(const Reconstruction& reconstruction,
                       const std::function<std::string(int frame)>& get_image_name,
                       const std::filesystem::path& directory);

}  // namespace vinea
