#include "vinea/train/torch/batch_loader.h"

#include <ATen/ops/cat.h>
#include <tbb/parallel_for.h>

#include <mutex>

#include "vinea/train/torch/device.h"

namespace vinea {
namespace {

// A cached sample is this much larger than the crops that are taken from it.
constexpr int kCachedMarginStrides = 4;
constexpr int kMasksPerSample = 3;
constexpr float kDropoutProbability = 0.3F;

int RoundUpToDoubleStride(int side_px, int stride_px) {
  return (side_px + 2 * stride_px - 1) / (2 * stride_px) * 2 * stride_px;
}

at::Tensor DropChannels(const at::Tensor& map, Rng& rng) {
  Tensor gains{{1, map.size(1), 1, 1}, std::vector<float>(map.size(1))};
  for (float& gain : gains.values)
    gain = rng.SampleBernoulli(kDropoutProbability) ? 0 : 1 / (1 - kDropoutProbability);
  return map.mul(ToTorch(gains).to(map.options()));
}

}  // namespace

BatchLoader::BatchLoader(const TrainingJob& job, TorchNetwork& network, const Context& context)
    : architecture_(FindArchitecture(job.start.architecture)),
      options_(job.options),
      has_teacher_(job.teacher.has_value()),
      seed_(context.seed),
      side_px_(RoundUpToDoubleStride(options_.sample_px.value_or(architecture_.sample_px),
                                     architecture_.stride_px)),
      device_(network.GetDevice()),
      images_(job, architecture_.object_px * options_.scale_jitter) {
  options_.masks = job.TrainsMasks();
  if (!options_.CachesFeatures(architecture_)) return;
  const int sample_count = options_.GetSampleCount(architecture_);
  feature_cache_.resize(sample_count);
  std::mutex progress_mutex;
  int finished_count = 0;
  tbb::parallel_for(0, sample_count, [&](int index) {
    UseOneTorchThread();
    Batch batch = ComputeBatch(index, 1);
    feature_cache_[index] = {.features = network.RunBackbone(batch.images),
                             .objects = std::move(batch.objects)};
    const std::scoped_lock lock(progress_mutex);
    context.progress({.stage = "Computing features",
                      .unit = "views",
                      .done = ++finished_count,
                      .total = sample_count});
  });
}

std::vector<TrainingSample> BatchLoader::MakeSamples(int first, int count) {
  const int margin_px =
      options_.CachesFeatures(architecture_) ? kCachedMarginStrides * architecture_.stride_px : 0;
  const float mosaic_probability =
      options_.mosaic_probability.value_or(architecture_.mosaic_probability);
  std::vector<TrainingSample> samples(count);
  tbb::parallel_for(0, count, [&](int index) {
    Rng rng(first + index, seed_);
    const bool mosaic = mosaic_probability > 0 && rng.SampleBernoulli(mosaic_probability);
    samples[index] = (mosaic ? MakeMosaic : MakeTrainingSample)(
        images_, side_px_ + margin_px, architecture_.object_px, options_, rng);
  });
  return samples;
}

Batch BatchLoader::ComputeBatch(int first, int count) {
  std::vector<TrainingSample> samples = MakeSamples(first, count);
  Batch batch{StackImages(samples, &TrainingSample::rgb, device_)};
  if (has_teacher_) batch.clean_images = StackImages(samples, &TrainingSample::clean_rgb, device_);
  for (TrainingSample& sample : samples) {
    for (const Box& region : sample.unlabeled_regions) {
      std::erase_if(sample.objects, [&](const Annotation& object) {
        return object.category != kNoClass && region.contains(GetCenter(object.box));
      });
    }
    for (const Box& region : sample.unlabeled_regions) {
      sample.objects.push_back({.box = region, .crowd = true});
    }
    batch.objects.push_back(std::move(sample.objects));
  }
  return batch;
}

Batch BatchLoader::MakeBatch(int first, int count) {
  Rng rng(first, ~seed_);
  Batch batch = feature_cache_.empty() ? ComputeBatch(first, count) : SampleCachedBatch(count, rng);
  if (options_.masks) {
    batch.masks = SampleMaskExamples(batch.objects, MaskGrid::FromArchitecture(architecture_),
                                     kMasksPerSample * count, rng);
  }
  return batch;
}

// A cached sample is reused many times, so each use has a random crop and channel dropout.
Batch BatchLoader::SampleCachedBatch(int count, Rng& rng) const {
  const int cached_px = side_px_ + kCachedMarginStrides * architecture_.stride_px;
  Batch batch;
  std::vector<std::vector<at::Tensor>> maps(feature_cache_.front().features.size());
  for (int sample_index = 0; sample_index < count; ++sample_index) {
    const Batch& cached_sample = feature_cache_[rng.SampleIndex(feature_cache_.size())];
    cv::Rect crop(0, 0, side_px_, side_px_);
    crop.x = rng.SampleIndex(kCachedMarginStrides + 1) * architecture_.stride_px;
    crop.y = rng.SampleIndex(kCachedMarginStrides + 1) * architecture_.stride_px;
    for (size_t index = 0; index < maps.size(); ++index) {
      const at::Tensor& full_map = cached_sample.features[index];
      const int64_t stride_px = cached_px / full_map.size(2);
      const at::Tensor map = full_map.narrow(2, crop.y / stride_px, side_px_ / stride_px)
                                 .narrow(3, crop.x / stride_px, side_px_ / stride_px);
      maps[index].push_back(stride_px == 1 ? map : DropChannels(map, rng));
    }
    batch.objects.push_back(CropObjects(cached_sample.objects.front(), crop));
  }
  for (const std::vector<at::Tensor>& crops : maps) batch.features.push_back(at::cat(crops));
  return batch;
}

}  // namespace vinea
