#include "vinea/adapt/video_counts.h"

#include "vinea/count/count_video.h"

namespace vinea {

std::vector<VideoCount> CountVideos(std::span<const InputVideo> videos, const Model& model,
                                    const std::string& name, const CountOptions& options,
                                    const Context& context) {
  std::vector<VideoCount> counts;
  if (videos.empty()) return counts;
  DetectionSource source = MakeModelSource(model, name, options, context);
  source.make_keyframes = [&counts, make_keyframes = source.make_keyframes](
                              const Take& video, const CountOptions& video_options) {
    Keyframes keyframes = make_keyframes(video, video_options);
    keyframes.prepare = [&counts, prepare = keyframes.prepare](const Frame& frame) {
      counts.back().keyframes.push_back(frame.number);
      if (prepare) prepare(frame);
    };
    return keyframes;
  };
  for (const InputVideo& video : videos) {
    VideoCount& count = counts.emplace_back(video);
    count.result = CountVideo(video.path, source, options, context);
  }
  return counts;
}

}  // namespace vinea
