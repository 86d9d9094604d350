#include "vinea/report/gallery.h"

#include <fmt/ranges.h>
#include <tbb/parallel_for_each.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <opencv2/imgcodecs.hpp>
#include <vector>

#include "vinea/core/json.h"
#include "vinea/media/image_file.h"
#include "vinea/report/page.h"

namespace vinea {
namespace {

using Json = nlohmann::json;

// Base64 adds a third to these, and the markup of 2,000 bunches about 2 MB.
constexpr size_t kMaxImageBytes = 12'500'000;
constexpr size_t kMinFrameBytes = 5'500'000;

// Lowers the quality, and then the resolution, until the image fits.
void ShrinkJpeg(std::string& jpeg, size_t max_bytes) {
  constexpr int kQuality = 45;
  if (jpeg.size() <= max_bytes) return;
  const cv::Mat bgr =
      cv::imdecode(std::vector<uint8_t>(jpeg.begin(), jpeg.end()), cv::IMREAD_COLOR);
  cv::Size2d size = bgr.size();
  while (jpeg.size() > max_bytes && std::min(size.width, size.height) >= 1) {
    jpeg = EncodeJpeg(ResizeImage(bgr, size), kQuality);
    size = size *
           (0.95 * std::sqrt(static_cast<double>(max_bytes) / static_cast<double>(jpeg.size())));
  }
}

template <typename Item>
struct GalleryItem {
  size_t stretch_index = 0;
  Item item;
};

size_t SumJpegBytes(const auto& entries) {
  size_t byte_count = 0;
  for (const auto& entry : entries) byte_count += entry.item.jpeg.size();
  return byte_count;
}

void FitJpegs(auto& entries, size_t max_bytes) {
  if (SumJpegBytes(entries) <= max_bytes) return;
  const size_t image_count =
      std::ranges::count_if(entries, [](const auto& entry) { return !entry.item.jpeg.empty(); });
  tbb::parallel_for_each(
      entries, [&](auto& entry) { ShrinkJpeg(entry.item.jpeg, max_bytes / image_count); });
}

Json LayOutFrame(const PreviewFrame& frame) {
  std::vector<std::string> boxes;
  boxes.reserve(frame.boxes.size());
  for (const auto& [id, fraction] : frame.boxes) {
    const cv::Rect box = ScaleBox(fraction, frame.size.width, frame.size.height);
    boxes.push_back(fmt::format("[{},{},{},{},{}]", id, box.x, box.y, box.width, box.height));
  }
  return {{"number", frame.number},
          {"time", FormatClockTime(frame.time_s)},
          {"width", frame.size.width},
          {"height", frame.size.height},
          {"boxes", fmt::format("[{}]", fmt::join(boxes, ","))},
          {"image", MakeJpegDataUri(frame.jpeg)}};
}

// The script requires disjoint groups without rejected ids.
ManualEdit NormalizeEdit(const GalleryStretch& stretch) {
  ManualEdit edit = stretch.manual_edit;
  edit.merged_ids = GroupRemainingIds(stretch.count, stretch.manual_edit);
  std::erase_if(edit.merged_ids, [](const std::vector<int>& group) { return group.size() < 2; });
  return edit;
}

}  // namespace

Json LayOutBunch(const BunchRecord& bunch) {
  return {{"id", bunch.id},
          {"time", FormatClockTime(bunch.time_s)},
          {"certainty", fmt::format("{:.0f}%", 100 * bunch.probability)},
          {"thumbnail", bunch.jpeg.empty() ? "" : MakeJpegDataUri(bunch.jpeg)}};
}

Json LayOutGallery(std::span<const GalleryStretch> stretches) {
  std::vector<GalleryItem<BunchRecord>> cards;
  std::vector<GalleryItem<PreviewFrame>> frames;
  Json strips = Json::array();
  nlohmann::ordered_json state = {{"format_version", kManualEditFormatVersion},
                                  {"stretches", nlohmann::ordered_json::array()}};
  int64_t raw_count = 0;
  int64_t edited_count = 0;
  for (size_t i = 0; i < stretches.size(); ++i) {
    const GalleryStretch& stretch = stretches[i];
    for (const BunchRecord& bunch : stretch.bunches) cards.push_back({i, bunch});
    for (const PreviewFrame& frame : stretch.frames) frames.push_back({i, frame});
    strips.push_back(
        {{"label", stretch.label}, {"link", stretch.all_frames_link}, {"frames", Json::array()}});
    raw_count += stretch.count;
    edited_count += ComputeEditedCount(stretch.count, stretch.manual_edit);
    state["stretches"].push_back({{"count", stretch.count},
                                  {"length_m", stretch.length_m.value_or(0)},
                                  {"label", stretch.label},
                                  {"correction", ToJson(NormalizeEdit(stretch))}});
  }
  std::ranges::stable_sort(cards, {}, [](const auto& card) { return card.item.probability; });
  FitJpegs(cards, kMaxImageBytes - std::min(SumJpegBytes(frames), kMinFrameBytes));
  FitJpegs(frames, kMaxImageBytes - std::min(SumJpegBytes(cards), kMaxImageBytes - kMinFrameBytes));

  Json bunches = Json::array();
  for (const auto& [stretch_index, bunch] : cards) {
    bunches.push_back(LayOutBunch(bunch));
    bunches.back()["stretch"] = stretch_index;
  }
  for (const auto& [stretch_index, frame] : frames)
    strips[stretch_index]["frames"].push_back(LayOutFrame(frame));
  return {{"count", edited_count},         {"raw_count", raw_count},
          {"max_added", kMaxAddedCount},   {"state", DumpJson(state)},
          {"bunches", std::move(bunches)}, {"strips", std::move(strips)}};
}

}  // namespace vinea
