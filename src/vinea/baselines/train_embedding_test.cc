#include <gtest/gtest.h>

#include <algorithm>
#include <opencv2/core.hpp>

#include "vinea/baselines/networks/embedder.h"
#include "vinea/core/error.h"
#include "vinea/core/testing.h"
#include "vinea/synth/row.h"

namespace vinea {
namespace {

struct AnnotatedFrame {
  std::shared_ptr<const ImageSource> image_source;
  std::vector<Detection> boxes;
  std::vector<Annotation> bunches;
};

// Frames of a row, 0.3 m apart.
std::vector<AnnotatedFrame> RenderRowFrames(uint64_t seed) {
  const RenderedRow row({.seed = seed, .bunches = 18, .size = {640, 360}, .frames_per_second = 2});
  std::vector<AnnotatedFrame> frames;
  for (int frame = 1; frame <= row.GetFrameCount(); ++frame) {
    const RenderedView rendered = row.Render(frame);
    AnnotatedFrame& annotated = frames.emplace_back(MakeImageSource(rendered.bgr));
    for (const Annotation& bunch : rendered.bunches) {
      if (bunch.crowd) continue;
      annotated.boxes.push_back({bunch.box});
      annotated.bunches.push_back(bunch);
    }
  }
  return frames;
}

// Rank-1 accuracy: the fraction of bunches whose nearest neighbor in the next frame is the same
// bunch.
double ComputeRank1Accuracy(const Model& model,
                            const std::vector<std::vector<AnnotatedFrame>>& rows) {
  const Embedder embedder(model);
  double correct_count = 0;
  double query_count = 0;
  for (const std::vector<AnnotatedFrame>& frames : rows) {
    for (size_t i = 1; i < frames.size(); ++i) {
      const cv::Mat1f cosines(embedder.Embed(*frames[i - 1].image_source, frames[i - 1].boxes) *
                              embedder.Embed(*frames[i].image_source, frames[i].boxes).t());
      for (int bunch = 0; bunch < cosines.rows; ++bunch) {
        const auto id = frames[i - 1].bunches[bunch].track_id;
        if (std::ranges::count(frames[i].bunches, id, &Annotation::track_id) == 0) continue;
        cv::Point nearest;
        cv::minMaxLoc(cosines.row(bunch), nullptr, nullptr, nullptr, &nearest);
        correct_count += frames[i].bunches[nearest.x].track_id == id ? 1 : 0;
        ++query_count;
      }
    }
  }
  fmt::print("{} of {} recognised\n", correct_count, query_count);
  return correct_count / query_count;
}

TEST(Embedding, BundledModelOutperformsUntrainedOnUnseenRows) {
  std::vector<std::vector<AnnotatedFrame>> rows;
  for (uint64_t seed = 501; seed <= 504; ++seed) rows.push_back(RenderRowFrames(seed));
  const TrackCrops blank(2, cv::Mat::zeros(72, 72, CV_8UC3));
  const double untrained =
      ComputeRank1Accuracy(TrainEmbedding({.videos = {{blank, blank}}, .steps = 0}, {}), rows);
  EXPECT_GT(ComputeRank1Accuracy(LoadEmbedding(), rows), untrained + 0.1);
}

TEST(Embedding, RejectsDetectorModel) {
  EXPECT_THROW(static_cast<void>(LoadEmbedding(GetSourcePath("models/fast.safetensors"))),
               InputError);
}

}  // namespace
}  // namespace vinea
