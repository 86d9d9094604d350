#pragma once

#include <memory>
#include <opencv2/core/types.hpp>

#include "vinea/media/image_source.h"

namespace vinea {

// The letterbox or pillarbox bars that editors and messengers add to change a video's aspect ratio.
class BlackBars {
 public:
  // Detects the bars in a video's first frame. Bars lie on opposite sides.
  explicit BlackBars(const ImageSource& first);

  // The area between the bars; all of `image_source` if it lacks the first frame's bars.
  [[nodiscard]] cv::Rect GetContentArea(const ImageSource& image_source) const;

 private:
  cv::Size size_;
  cv::Rect content_area_;
  // The bars are unequal or contain text, as in a screen recording.
  bool irregular_ = false;
};

// The part of a gray image between flat black bars of any thickness, which may hold a screen
// recording's status bar and buttons. The whole image if it has no such bars.
[[nodiscard]] cv::Rect FindContentArea(const cv::Mat& gray);

[[nodiscard]] std::shared_ptr<const ImageSource> CropImage(std::shared_ptr<const ImageSource> image,
                                                           cv::Rect area);

}  // namespace vinea
