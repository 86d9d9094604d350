#pragma once

#include <filesystem>
#include <memory>
#include <opencv2/core/mat.hpp>

namespace vinea {

// Writes H.264 in MP4, which browsers and phones play. Odd sides grow by a pixel, and frames
// larger than 4K are scaled down.
class VideoWriter {
 public:
  // Foliage needs a higher bit rate than most scenes. Phones use about the default.
  VideoWriter(const std::filesystem::path& path, cv::Size size, double frames_per_second,
              double bits_per_pixel = 0.3);
  ~VideoWriter();

  // An image of another size is scaled to the video's.
  void Write(const cv::Mat& bgr, double time_s);
  // The file is complete only after this.
  void Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vinea
