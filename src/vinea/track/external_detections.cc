#include "vinea/track/external_detections.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "vinea/core/error.h"
#include "vinea/dataset/mot.h"

namespace vinea {

BoxFile ReadDetections(const std::filesystem::path& path) {
  BoxFile file{path, ReadMotDetections(path)};
  auto rows = file.boxes | std::views::join;
  float max_score = 0;
  for (const Detection& row : rows) max_score = std::max(max_score, row.score);
  for (Detection& row : rows) {
    row.score = max_score > 0 ? std::max(row.score, 0.0F) / std::max(max_score, 1.0F) : 1;
  }
  return file;
}

BoxFile ReadManualAnnotations(const std::filesystem::path& path) {
  BoxFile file{path, ReadMotDetections(path)};
  if (file.boxes.empty()) {
    throw InputError("{}: holds no boxes. Each needs a line of frame,id,x,y,w,h.", path.string());
  }
  for (Detection& row : file.boxes | std::views::join) row.score = 1;
  return file;
}

float EstimateScoreThreshold(const BoxesByFrame& boxes) {
  ScoreThresholdEstimator estimator;
  for (const Detection& row : boxes | std::views::join) estimator.AddScore(row.score);
  return static_cast<float>(estimator.GetThreshold());
}

KeyframeRule SelectFramesAtStride(const BoxesByFrame& boxes) {
  // Fewer frames than this could share a stride by chance.
  constexpr int kMinFrameCount = 5;
  int first = 0;
  int stride = 0;
  int frame_count = 0;
  for (int frame = 1; frame <= std::ssize(boxes); ++frame) {
    if (boxes[frame - 1].empty()) continue;
    if (frame_count++ == 0) first = frame;
    stride = std::gcd(stride, frame - first);
  }
  if (frame_count < kMinFrameCount) return SelectEveryNthFrame(1);
  return [first, stride](const Frame& frame) { return (frame.number - first) % stride == 0; };
}

void CheckBoxesAgainstVideo(const BoxFile& file, const std::vector<FrameRecord>& frames,
                            std::vector<std::string>& warnings) {
  const std::string name = file.path.filename().string();
  if (file.boxes.empty()) warnings.push_back(name + " holds no boxes.");
  if (file.boxes.size() > frames.size()) {
    warnings.push_back(
        fmt::format("{} has boxes up to frame {}, but the video ends at frame {}. Check that they "
                    "belong together.",
                    name, file.boxes.size(), frames.size()));
  }
  for (size_t i = 0; i < std::min(file.boxes.size(), frames.size()); ++i) {
    const cv::Size size = frames[i].size + cv::Size(2 * frames[i].margin);
    if (std::ranges::any_of(file.boxes[i], [&](const Detection& row) {
          return ClipBox(row.box, size).area() < 1;
        })) {
      warnings.push_back(fmt::format(
          "{} has boxes that cover no pixel of the {}x{} frame, first in frame {}. Boxes must "
          "be in pixels of the upright, full-size frame.",
          name, size.width, size.height, i + 1));
      return;
    }
  }
}

}  // namespace vinea
