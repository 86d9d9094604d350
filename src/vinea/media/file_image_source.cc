#include "vinea/media/file_image_source.h"

#include <cmath>
#include <mutex>
#include <utility>

#include "vinea/media/image_file.h"

namespace vinea {
namespace {

// The square root of the minimum area of the initial decode. Most network inputs fit in it.
constexpr double kReducedSidePx = 800;
// Up to this factor, the reduced image is upscaled, which does not affect a network's results.
constexpr double kMaxUpscaleFactor = 1.25;

class FileImageSource final : public ImageSource {
 public:
  explicit FileImageSource(EncodedImage file)
      : file_(std::move(file)), size_(file_.ReadHeader().upright_size) {
    const double scale = kReducedSidePx / std::sqrt(cv::Size2d(size_).area());
    reduced_source_ = MakeImageSource(file_.DecodePixels(cv::Size2d(size_) * scale));
  }

  [[nodiscard]] cv::Size GetSize() const override { return size_; }
  [[nodiscard]] cv::Mat GetBgr(cv::Size size) const override {
    return SelectSource(size).GetBgr(size);
  }
  [[nodiscard]] cv::Mat GetGray(cv::Size size) const override {
    return SelectSource(size).GetGray(size);
  }

 private:
  [[nodiscard]] const ImageSource& SelectSource(cv::Size size) const {
    const cv::Size reduced_size = reduced_source_->GetSize();
    if (reduced_size == size_ || size.width <= kMaxUpscaleFactor * reduced_size.width)
      return *reduced_source_;
    std::call_once(decoded_, [&] { full_source_ = MakeImageSource(file_.DecodePixels()); });
    return *full_source_;
  }

  EncodedImage file_;
  cv::Size size_;
  std::shared_ptr<const ImageSource> reduced_source_;
  mutable std::once_flag decoded_;
  mutable std::shared_ptr<const ImageSource> full_source_;
};

}  // namespace

std::shared_ptr<const ImageSource> OpenImage(const std::filesystem::path& path) {
  EncodedImage file(path);
  if (!file.SupportsReducedDecoding()) return MakeImageSource(file.DecodePixels());
  return std::make_shared<FileImageSource>(std::move(file));
}

}  // namespace vinea
