#include "vinea/baselines/networks/crop_pairs.h"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <opencv2/imgproc.hpp>

#include "vinea/core/rng.h"
#include "vinea/train/photometric_jitter.h"

namespace vinea {
namespace {

constexpr size_t kTracksPerVideo = 16;
// In crops, of which there are about five a second.
constexpr size_t kMaxCropGap = 10;
// The jitter of a detector's boxes of one bunch, relative to the box size.
constexpr double kTranslationStddev = 0.05;
constexpr double kMaxScaleJitter = 1.15;
constexpr double kPhotometricJitterStrength = 0.25;

// An augmentation applied to both crops of a pair. It synthesizes a new identity, since the
// network would otherwise overfit to a few hundred bunches.
struct PairAugmentation {
  cv::Matx22d linear = cv::Matx22d::eye();
  cv::Vec2d translation;
  cv::Matx33d color_transform = cv::Matx33d::eye();
};

TrainingSample AugmentCrop(const cv::Mat& crop, const PairAugmentation& augmentation, Rng& rng) {
  const double box_px = crop.cols / kEmbeddingContext;
  const cv::Matx22d linear = augmentation.linear *
                             cv::Matx22d::diag({rng.SampleScaleFactor(kMaxScaleJitter),
                                                rng.SampleScaleFactor(kMaxScaleJitter)}) *
                             (box_px / kEmbeddingSidePx);
  const cv::Vec2d jitter{rng.SampleNormal(kTranslationStddev),
                         rng.SampleNormal(kTranslationStddev)};
  const cv::Vec2d corner = cv::Vec2d::all((crop.cols - 1) / 2.0) +
                           (augmentation.translation + jitter) * box_px -
                           linear * cv::Vec2d::all((kEmbeddingSidePx - 1) / 2.0);
  TrainingSample sample;
  cv::warpAffine(
      crop, sample.rgb,
      cv::Matx23d(linear(0, 0), linear(0, 1), corner[0], linear(1, 0), linear(1, 1), corner[1]),
      {kEmbeddingSidePx, kEmbeddingSidePx}, cv::INTER_LINEAR | cv::WARP_INVERSE_MAP,
      cv::BORDER_REPLICATE);
  cv::transform(sample.rgb, sample.rgb, augmentation.color_transform);
  ApplyPhotometricJitter(sample.rgb, kPhotometricJitterStrength, rng);
  cv::cvtColor(sample.rgb, sample.rgb, cv::COLOR_BGR2RGB);
  return sample;
}

PairAugmentation SamplePairAugmentation(const cv::Matx33d& color_transform, Rng& rng) {
  const double angle = rng.SampleBernoulli(0.5) ? rng.SampleNormal(0.2)
                                                : rng.SampleUniform(-1, 1) * std::numbers::pi;
  const double flip_sign = rng.SampleBernoulli(0.5) ? -1 : 1;
  const double scale = rng.SampleUniform(0.7, 1.1);
  return {cv::Matx22d(flip_sign * std::cos(angle), -std::sin(angle), flip_sign * std::sin(angle),
                      std::cos(angle)) *
              scale,
          {rng.SampleNormal(kTranslationStddev), rng.SampleNormal(kTranslationStddev)},
          color_transform};
}

}  // namespace

std::vector<TrainingSample> SampleCropPairs(const EmbeddingJob& job, size_t pair_count,
                                            uint64_t seed, int step) {
  Rng rng(step, seed);
  std::vector<TrainingSample> samples(2 * pair_count);
  for (size_t pair = 0; pair < pair_count;) {
    // Tracks of one video with one color transform are the hardest negatives.
    const std::vector<TrackCrops>& tracks = job.videos[rng.SampleIndex(job.videos.size())];
    const cv::Matx33d color_transform = rng.SampleBernoulli(0.5)
                                            ? SampleVarietyColor(rng).GetColorTransform(255)
                                            : cv::Matx33d::eye();
    std::vector<size_t> remaining_tracks(tracks.size());
    std::iota(remaining_tracks.begin(), remaining_tracks.end(), 0);
    for (size_t track_count = 0;
         track_count < kTracksPerVideo && !remaining_tracks.empty() && pair < pair_count;
         ++track_count, ++pair) {
      std::swap(remaining_tracks[rng.SampleIndex(remaining_tracks.size())],
                remaining_tracks.back());
      const TrackCrops& crops = tracks[remaining_tracks.back()];
      remaining_tracks.pop_back();
      const size_t first = rng.SampleIndex(crops.size() - 1);
      const size_t second =
          first + 1 + rng.SampleIndex(std::min(kMaxCropGap, crops.size() - 1 - first));
      const PairAugmentation augmentation = SamplePairAugmentation(color_transform, rng);
      samples[pair] = AugmentCrop(crops[first], augmentation, rng);
      samples[pair_count + pair] = AugmentCrop(crops[second], augmentation, rng);
    }
  }
  return samples;
}

}  // namespace vinea
