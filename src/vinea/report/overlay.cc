#include "vinea/report/overlay.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "vinea/core/pixel_rect.h"
#include "vinea/core/size.h"
#include "vinea/count/count_result.h"
#include "vinea/media/frame_pipeline.h"
#include "vinea/media/video_writer.h"

namespace vinea {
namespace {

// These give about 0.5 MB a second, which is small enough to send.
constexpr double kOverlaySidePx = 1280;
constexpr double kOverlayBitsPerPixel = 0.15;

// In pixels.
double GetLineWidth(const cv::Mat& bgr) {
  return std::max(1.0, std::max(bgr.cols, bgr.rows) / 480.0);
}

// Draws black text on a colored tag whose corner is `bottom_left`, shifted to fit in the image.
void DrawTag(cv::Mat& bgr, const std::string& text, cv::Point bottom_left, double line_width,
             const cv::Scalar& color) {
  constexpr int kFont = cv::FONT_HERSHEY_SIMPLEX;
  const double scale = 0.15 + 0.2 * line_width;
  const int thickness = std::max(1, cvRound(0.6 * line_width));
  const int margin = cvRound(2 * line_width);
  const cv::Size size =
      cv::getTextSize(text, kFont, scale, thickness, nullptr) + cv::Size(2 * margin, 2 * margin);
  const cv::Rect tag({std::max(0, std::min(bottom_left.x, bgr.cols - size.width)),
                      std::max(0, bottom_left.y - size.height)},
                     size);
  cv::rectangle(bgr, tag, color, cv::FILLED);
  cv::putText(bgr, text, {tag.x + margin, tag.br().y - margin}, kFont, scale, cv::Scalar::all(0),
              thickness, cv::LINE_AA);
}

// A box at the frame's border is clipped. This extends it past the border, to `size`.
Box UnclipBox(Box box, cv::Size2d size, cv::Size frame_size) {
  const auto extend = [](double& from, double& length, double full_length, int frame_length) {
    const bool is_at_start = from < 1;
    if (is_at_start == (from + length > frame_length - 1) || full_length < length) return;
    if (is_at_start) from -= full_length - length;
    length = full_length;
  };
  extend(box.x, box.width, size.width, frame_size.width);
  extend(box.y, box.height, size.height, frame_size.height);
  return box;
}

// `outline` is as in BunchRecord.
void DrawOutline(cv::Mat& bgr, const std::vector<std::vector<cv::Point2f>>& outline, const Box& box,
                 const cv::Scalar& color) {
  for (const std::vector<cv::Point2f>& polygon : outline) {
    std::vector<cv::Point> pixels(polygon.size());
    std::ranges::transform(polygon, pixels.begin(), [&](cv::Point2f point) {
      return cv::Point(box.tl() + cv::Point2d(point.x * box.width, point.y * box.height));
    });
    cv::polylines(bgr, pixels, /*isClosed=*/true, color, cvCeil(GetLineWidth(bgr) / 2));
  }
}

// Returns null if `track` has no box in that frame.
const Box* FindBox(const Track& track, int frame_number) {
  const auto entry = std::ranges::lower_bound(track.boxes, frame_number, {}, &TrackBox::frame);
  return entry != track.boxes.end() && entry->frame == frame_number ? &entry->box : nullptr;
}

struct OverlayState {
  std::vector<Track> tracks;
  // One for each of `tracks`.
  std::vector<BunchRecord> bunches;
  std::filesystem::path file;
  double frames_per_second = 0;
  std::optional<VideoWriter> writer;
};

class OverlayTask final : public FrameTask {
 public:
  OverlayTask(Frame frame, OverlayState& state) : state_(state), frame_(std::move(frame)) {}

  void PrepareFrame() override {
    bgr_ = frame_.image->GetBgr(LimitLongerSide(frame_.image->GetSize(), kOverlaySidePx));
    int count = 0;
    for (size_t i = 0; i < state_.tracks.size(); ++i) {
      if (state_.tracks[i].boxes.at(0).frame > frame_.number) continue;
      ++count;
      DrawBunch(state_.tracks[i], state_.bunches[i]);
    }
    DrawTag(bgr_, "Count: " + std::to_string(count), {}, 2 * GetLineWidth(bgr_),
            cv::Scalar::all(255));
  }

  void CollectResults() override {
    VideoWriter& writer =
        state_.writer ? *state_.writer
                      : state_.writer.emplace(state_.file, bgr_.size(), state_.frames_per_second,
                                              kOverlayBitsPerPixel);
    writer.Write(bgr_, frame_.time_s);
  }

 private:
  void DrawBunch(const Track& track, const BunchRecord& bunch) {
    const Box* box = FindBox(track, frame_.number);
    if (box == nullptr) return;
    const cv::Size size = frame_.image->GetSize();
    const auto scale_box = [&](const Box& full_size_box) {
      return ScaleBox(full_size_box, 1.0 * bgr_.cols / size.width, 1.0 * bgr_.rows / size.height);
    };
    const cv::Scalar color = GetTrackColor(track.id);
    const std::string label = std::to_string(track.id);
    const Box* outlined_box = FindBox(track, bunch.frame_number);
    if (bunch.outline.empty() || outlined_box == nullptr) {
      DrawBox(bgr_, scale_box(*box), color, label);
      return;
    }
    DrawOutline(bgr_, bunch.outline, scale_box(UnclipBox(*box, outlined_box->size(), size)), color);
    DrawTag(bgr_, label, scale_box(*box).tl(), GetLineWidth(bgr_), color);
  }

  OverlayState& state_;
  Frame frame_;
  cv::Mat bgr_;
};

}  // namespace

cv::Scalar GetTrackColor(int id) {
  // Steps of the golden ratio distribute hues evenly. Greens, invisible on leaves, are skipped.
  const double hue = std::fmod(85 + 125 * std::fmod(std::abs(id * 0.61803398875), 1), 180);
  cv::Mat3b pixel(1, 1, cv::Vec3b(static_cast<uint8_t>(hue), 150, 255));
  cv::cvtColor(pixel, pixel, cv::COLOR_HSV2BGR);
  return cv::mean(pixel);
}

void DrawBox(cv::Mat& bgr, const Box& box, const cv::Scalar& color, const std::string& label) {
  const cv::Rect pixels = ClipBox(box, bgr.size());
  if (pixels.empty()) return;
  cv::rectangle(bgr, pixels, color, cvRound(GetLineWidth(bgr)));
  if (!label.empty()) DrawTag(bgr, label, pixels.tl(), GetLineWidth(bgr), color);
}

void DrawMask(cv::Mat& bgr, const Mask& mask, const cv::Scalar& color) {
  constexpr double kOpacity = 0.18;
  const cv::Rect bounds = ComputeMaskBounds(mask);
  const cv::Rect region = ComputePixelRect(
      ScaleBox(bounds, 1.0 * bgr.cols / mask.size.width, 1.0 * bgr.rows / mask.size.height),
      bgr.size());
  if (region.empty()) return;
  cv::Mat pixels;
  cv::resize(DecodeMask(mask, bounds), pixels, region.size(), 0, 0, cv::INTER_NEAREST_EXACT);
  cv::Mat(bgr(region) * (1 - kOpacity) + color * kOpacity).copyTo(bgr(region), pixels);
  std::vector<std::vector<cv::Point>> contours;
  cv::findContours(pixels, contours, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE, region.tl());
  cv::drawContours(bgr, contours, -1, color, cvCeil(GetLineWidth(bgr) / 2));
}

void WriteOverlay(const Take& video, const CountResult& result, const std::filesystem::path& file,
                  const Context& context) {
  OverlayState state{result.GetEditedTracks(), result.GetEditedBunches(), file,
                     result.frames_per_second};
  ProcessFrames(
      video, "Drawing the overlay",
      [&](Frame frame) { return std::make_unique<OverlayTask>(std::move(frame), state); }, context);
  if (state.writer) state.writer->Finish();
}

}  // namespace vinea
