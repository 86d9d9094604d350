#include "vinea/media/black_bars.h"

#include <algorithm>
#include <array>
#include <opencv2/imgproc.hpp>
#include <utility>

namespace vinea {
namespace {

// Above the black of a limited-range file that is tagged as full.
constexpr int kMaxBlackLevel = 24;
// Fractions of the image's side. Thinner bars are harmless, and thicker ones are a night scene's
// unlit surroundings.
constexpr double kMinBarFraction = 0.04;
constexpr double kMaxBarFraction = 0.4;
// Compression artifacts extend this far into a bar.
constexpr int kBleedPx = 16;
constexpr int kCheckDownscaleFactor = 8;

cv::Rect FindNonBlackBounds(const cv::Mat& gray) { return cv::boundingRect(gray > kMaxBlackLevel); }

int ComputeBarThickness(int before, int after, int length) {
  const int bar = std::min(before, after);
  const bool is_symmetric = std::abs(before - after) <= kBleedPx;
  return is_symmetric && bar >= kMinBarFraction * length && bar <= kMaxBarFraction * length ? bar
                                                                                            : 0;
}

// The longest run of rows (`axis` 1) or columns (`axis` 0) in which over a tenth of `mask` is set.
cv::Range FindLongestContentRun(const cv::Mat& mask, int axis) {
  constexpr float kMinMean = 0.1F * 255;
  cv::Mat1f means;
  cv::reduce(mask, means, axis, cv::REDUCE_AVG, CV_32F);
  cv::Range longest(0, 0);
  for (int index = 0, start = 0; index < static_cast<int>(means.total()); ++index) {
    if (means(index) <= kMinMean) start = index + 1;
    if (index + 1 - start > longest.size()) longest = {start, index + 1};
  }
  return longest;
}

// Whether most of the first and last rows of `rows` are lit. Unlike a bar's edge, the outline of a
// lit area at night is ragged.
bool HasStraightEdges(const cv::Mat& rows) {
  // Scaling blends this many rows with the bar.
  constexpr int kInsetPx = 2;
  if (rows.rows <= kInsetPx) return false;
  return std::ranges::all_of(std::array{kInsetPx, rows.rows - 1 - kInsetPx}, [&](int index) {
    return 4 * cv::countNonZero(rows.row(index) > kMaxBlackLevel) > 3 * rows.cols;
  });
}

// FindContentArea(), on each axis that has a straight bar at both ends.
cv::Rect FindAreaBetweenIrregularBars(const cv::Mat& gray) {
  const cv::Rect content = FindContentArea(gray);
  cv::Rect area({}, gray.size());
  if (std::min(content.y, gray.rows - content.br().y) >= kMinBarFraction * gray.rows &&
      HasStraightEdges(gray(content))) {
    area.y = content.y;
    area.height = content.height;
  }
  if (std::min(content.x, gray.cols - content.br().x) >= kMinBarFraction * gray.cols &&
      HasStraightEdges(gray(content).t())) {
    area.x = content.x;
    area.width = content.width;
  }
  return area;
}

class CroppedImageSource final : public ImageSource {
 public:
  CroppedImageSource(std::shared_ptr<const ImageSource> source, cv::Rect area)
      : source_(std::move(source)), area_(area) {}

  [[nodiscard]] cv::Size GetSize() const override { return area_.size(); }
  [[nodiscard]] cv::Mat GetBgr(cv::Size size) const override {
    return GetCroppedPixels(&ImageSource::GetBgr, size);
  }
  [[nodiscard]] cv::Mat GetGray(cv::Size size) const override {
    return GetCroppedPixels(&ImageSource::GetGray, size);
  }

 private:
  [[nodiscard]] cv::Mat GetCroppedPixels(cv::Mat (ImageSource::*pixels)(cv::Size) const,
                                         cv::Size size) const {
    const cv::Size2d scale(1.0 * size.width / GetSize().width,
                           1.0 * size.height / GetSize().height);
    const auto scale_margin = [&](cv::Point margin) {
      return cv::Point(cvRound(margin.x * scale.width), cvRound(margin.y * scale.height));
    };
    const cv::Point before = scale_margin(area_.tl());
    const cv::Point after = scale_margin(cv::Point(source_->GetSize()) - area_.br());
    return ((*source_).*pixels)(size + cv::Size(before + after))({before, size}).clone();
  }

  std::shared_ptr<const ImageSource> source_;
  cv::Rect area_;
};

}  // namespace

BlackBars::BlackBars(const ImageSource& first) : size_(first.GetSize()) {
  const cv::Mat gray = first.GetGray(size_);
  const cv::Rect non_black = FindNonBlackBounds(gray);
  const cv::Point margin(
      ComputeBarThickness(non_black.x, size_.width - non_black.br().x, size_.width),
      ComputeBarThickness(non_black.y, size_.height - non_black.br().y, size_.height));
  irregular_ = margin == cv::Point();
  content_area_ =
      irregular_ ? FindAreaBetweenIrregularBars(gray) : cv::Rect(margin, cv::Point(size_) - margin);
}

cv::Rect BlackBars::GetContentArea(const ImageSource& image_source) const {
  const cv::Rect full_frame({}, image_source.GetSize());
  if (full_frame.size() != size_ || content_area_ == full_frame) return full_frame;
  const cv::Size downscaled_size = size_ / kCheckDownscaleFactor + cv::Size(1, 1);
  const cv::Mat gray = image_source.GetGray(downscaled_size);
  const cv::Point bleed(kBleedPx, kBleedPx);
  const cv::Rect allowed(
      (content_area_.tl() - bleed) / kCheckDownscaleFactor,
      cv::Point(downscaled_size) -
          (cv::Point(size_) - content_area_.br() - bleed) / kCheckDownscaleFactor);
  const auto is_allowed = [&](cv::Rect area) { return (area & allowed) == area; };
  return is_allowed(FindNonBlackBounds(gray)) || (irregular_ && is_allowed(FindContentArea(gray)))
             ? content_area_
             : full_frame;
}

cv::Rect FindContentArea(const cv::Mat& gray) {
  constexpr int kMaxBarNoise = 3;
  // A smaller area is a lamp or a patch of sky in a dark scene.
  constexpr double kMinAreaFraction = 0.1;
  const cv::Rect full_frame({}, gray.size());
  const int bar_level =
      std::min(gray.at<uint8_t>(0, 0), gray.at<uint8_t>(full_frame.br() - cv::Point(1, 1)));
  if (bar_level > kMaxBlackLevel) return full_frame;
  cv::Mat difference;
  cv::absdiff(gray, bar_level, difference);
  const cv::Mat content_mask = difference > kMaxBarNoise;
  const cv::Range rows = FindLongestContentRun(content_mask, 1);
  if (rows.empty()) return full_frame;
  const cv::Range columns = FindLongestContentRun(content_mask.rowRange(rows), 0);
  const cv::Rect content(columns.start, rows.start, columns.size(), rows.size());
  return content.area() < kMinAreaFraction * full_frame.area() ? full_frame : content;
}

std::shared_ptr<const ImageSource> CropImage(std::shared_ptr<const ImageSource> image,
                                             cv::Rect area) {
  if (area.size() == image->GetSize()) return image;
  return std::make_shared<CroppedImageSource>(std::move(image), area);
}

}  // namespace vinea
