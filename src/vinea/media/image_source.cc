#include "vinea/media/image_source.h"

#include <opencv2/imgproc.hpp>
#include <utility>

namespace vinea {
namespace {

class InMemoryImageSource final : public ImageSource {
 public:
  explicit InMemoryImageSource(cv::Mat bgr) : bgr_(std::move(bgr)) {}

  [[nodiscard]] cv::Size GetSize() const override { return bgr_.size(); }
  [[nodiscard]] cv::Mat GetBgr(cv::Size size) const override { return ResizeImage(bgr_, size); }
  [[nodiscard]] cv::Mat GetGray(cv::Size size) const override {
    cv::Mat gray;
    cv::cvtColor(bgr_, gray, cv::COLOR_BGR2GRAY);
    return ResizeImage(gray, size);
  }

 private:
  cv::Mat bgr_;
};

}  // namespace

std::shared_ptr<const ImageSource> MakeImageSource(cv::Mat bgr) {
  return std::make_shared<InMemoryImageSource>(std::move(bgr));
}

cv::Mat ResizeImage(const cv::Mat& pixels, cv::Size size) {
  CV_Assert(!size.empty());
  // Linear interpolation skips no pixel down to half the size, and OpenCV vectorizes it, whereas
  // its area filter is fast only at exactly half.
  const auto get_next_length = [](int from, int to) { return from > 2 * to ? (from + 1) / 2 : to; };
  cv::Mat resized = pixels;
  do {
    cv::Mat next;
    cv::resize(
        resized, next,
        {get_next_length(resized.cols, size.width), get_next_length(resized.rows, size.height)});
    resized = next;
  } while (resized.size() != size);
  return resized;
}

}  // namespace vinea
