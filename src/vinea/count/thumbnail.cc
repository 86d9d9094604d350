#include "vinea/count/thumbnail.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "vinea/media/image_file.h"

namespace vinea {
namespace {

constexpr size_t kMaxJpegBytes = 7000;
constexpr double kBoxFraction = 0.8;
const cv::Size kThumbnailSize(128, 160);

// The scale from image pixels to thumbnail pixels.
double ComputeThumbnailScale(cv::Size2d box) {
  return kBoxFraction * std::min(kThumbnailSize.width / std::max(box.width, 1.0),
                                 kThumbnailSize.height / std::max(box.height, 1.0));
}

std::string EncodeJpegWithinLimit(const cv::Mat& bgr) {
  std::string jpeg;
  for (int quality = 80; quality > 0; quality -= 15) {
    jpeg = EncodeJpeg(bgr, quality);
    if (jpeg.size() <= kMaxJpegBytes) break;
  }
  return jpeg;
}

cv::Vec3d ComputeMeanLab(const cv::Mat& bgr, const cv::Mat& mask) {
  cv::Mat lab;
  bgr.convertTo(lab, CV_32F, 1.0 / 255);
  cv::cvtColor(lab, lab, cv::COLOR_BGR2Lab);
  return cv::Vec3d(cv::mean(lab, mask).val);
}

// Measures the mask in `thumbnail`, and then draws its outline there.
void SegmentThumbnail(cv::Mat& thumbnail, cv::Size2d box_size_px, const BoxSegmenter& segment_box,
                      BunchRecord& record) {
  const double scale = ComputeThumbnailScale(box_size_px);
  const Box box = MakeCenteredBox(cv::Point2d(kThumbnailSize) / 2, box_size_px * scale);
  const cv::Mat mask =
      segment_box ? DecodeMask(segment_box(thumbnail, box), {{}, kThumbnailSize}) : cv::Mat();
  std::vector<std::vector<cv::Point>> contours;
  if (!mask.empty()) cv::findContours(mask, contours, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
  if (contours.empty()) {
    cv::rectangle(thumbnail, box, cv::Scalar::all(255));
    return;
  }
  record.measurements.area_px = cv::countNonZero(mask) / (scale * scale);
  record.measurements.color_lab = ComputeMeanLab(thumbnail, mask);
  cv::drawContours(thumbnail, contours, -1, cv::Scalar::all(255));
  for (std::vector<cv::Point>& contour : contours) {
    cv::approxPolyDP(contour, contour, /*epsilon=*/1, /*closed=*/true);
    std::vector<cv::Point2f>& polygon = record.outline.emplace_back();
    for (const cv::Point& pixel : contour) {
      polygon.emplace_back(
          cv::Point2d((pixel.x + 0.5 - box.x) / box.width, (pixel.y + 0.5 - box.y) / box.height));
    }
  }
}

}  // namespace

std::string MakeThumbnail(const cv::Mat& bgr, const Box& box) {
  const double scale = ComputeThumbnailScale(box.size());
  const Box window = MakeCenteredBox(GetCenter(box), cv::Size2d(kThumbnailSize) / scale);
  const cv::Rect source = cv::Rect(window) & cv::Rect({}, bgr.size());
  const cv::Rect target =
      cv::Rect(ScaleBox(Box(source) - window.tl(), scale, scale)) & cv::Rect({}, kThumbnailSize);
  cv::Mat thumbnail(kThumbnailSize, CV_8UC3, cv::Scalar::all(60));
  if (!source.empty() && !target.empty()) {
    cv::resize(bgr(source), thumbnail(target), target.size(), 0, 0,
               scale < 1 ? cv::INTER_AREA : cv::INTER_CUBIC);
  }
  return EncodeJpegWithinLimit(thumbnail);
}

std::vector<BunchRecord> MakeBunchRecords(std::span<const TrackedBunch> bunches,
                                          const BoxSegmenter& segment_box) {
  std::vector<BunchRecord> records(bunches.size());
  std::vector<size_t> indices(bunches.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, {}, [&](size_t index) {
    return std::pair(bunches[index].probability, bunches[index].track.score);
  });
  tbb::parallel_for(size_t{0}, bunches.size(), [&](size_t rank) {
    const TrackedBunch& bunch = bunches[indices[rank]];
    const BestObservation& best = bunch.best_observation;
    BunchRecord& record = records[indices[rank]];
    record = {.id = bunch.track.id,
              .time_s = best.time_s,
              .score = bunch.track.score,
              .probability = bunch.probability,
              .frame_number = best.frame_number,
              .measurements = {.position = bunch.map_position}};
    if (!best.read_thumbnail) return;
    const std::string jpeg = best.read_thumbnail();
    cv::Mat thumbnail =
        cv::imdecode(std::vector<uint8_t>(jpeg.begin(), jpeg.end()), cv::IMREAD_COLOR);
    SegmentThumbnail(thumbnail, best.box_size_px, segment_box, record);
    if (rank < kMaxThumbnailCount) record.jpeg = EncodeJpegWithinLimit(thumbnail);
  });
  return records;
}

}  // namespace vinea
