#include "vinea/train/image_store.h"

#include <unistd.h>

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <optional>
#include <span>

#include "vinea/core/error.h"
#include "vinea/core/median.h"
#include "vinea/media/image_file.h"
#include "vinea/synth/row.h"

namespace vinea {
namespace {

// A quarter of the machine's memory, from 2 to 8 GiB.
const size_t kMaxCachedBytes = std::clamp<size_t>(
    sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE), size_t{2} << 30U, size_t{8} << 30U);
constexpr int kPyramidLevelCount = 3;
// Rendering costs more than a training step, so each rendered image serves this many samples.
constexpr double kSamplesPerRendering = 12;
constexpr double kMaxRenderingCount = 600;
constexpr int kRenderedSidePx = 576;
// An image of a set without boxes is scaled as if it held objects of this fraction of its size.
constexpr double kAssumedObjectFraction = 0.12;

std::optional<double> ComputeMedianObjectPx(std::span<const AnnotatedImage> images) {
  std::vector<double> sizes;
  for (const AnnotatedImage& image : images) {
    for (const Annotation& annotation : image.annotations) {
      if (!annotation.crowd && !annotation.box.empty()) {
        sizes.push_back(std::sqrt(annotation.box.area()));
      }
    }
  }
  if (sizes.empty()) return std::nullopt;
  return ComputeMedian(sizes);
}

double ComputeObjectLuma(const cv::Mat& bgr, std::span<const Annotation> objects) {
  double sum = 0;
  double count = 0;
  for (const Annotation& object : objects) {
    if (!object.mask) continue;
    const cv::Rect bounds = ComputeMaskBounds(*object.mask) & cv::Rect({}, bgr.size());
    if (bounds.empty()) continue;
    sum += cv::mean(bgr(bounds), DecodeMask(*object.mask, bounds)).dot({0.114, 0.587, 0.299});
    ++count;
  }
  return count > 0 ? sum / count : 0;
}

TrainingImage MakeTrainingImage(const cv::Mat& bgr, const AnnotatedImage& labels,
                                std::optional<double> set_object_px, double max_object_px,
                                bool labeled = true) {
  const double default_px = set_object_px.value_or(kAssumedObjectFraction * std::sqrt(bgr.total()));
  TrainingImage image{.size = bgr.size(),
                      .levels = {bgr},
                      .annotations = labels.annotations,
                      .object_px = ComputeMedianObjectPx({&labels, 1}).value_or(default_px),
                      .object_luma = ComputeObjectLuma(bgr, labels.annotations),
                      .labeled = labeled};
  const auto downsample = [](const cv::Mat& level) {
    cv::Mat half;
    cv::resize(level, half, (level.size() + cv::Size(1, 1)) / 2, 0, 0, cv::INTER_AREA);
    return half;
  };
  while (image.object_px * image.levels.front().cols / bgr.cols > 1.5 * max_object_px &&
         image.levels.front().cols > 1) {
    image.levels.front() = downsample(image.levels.front());
  }
  while (image.levels.size() < kPyramidLevelCount)
    image.levels.push_back(downsample(image.levels.back()));
  return image;
}

}  // namespace

ImageStore::ImageStore(const TrainingJob& job, double max_object_px) {
  double weight_sum = 0;
  for (const TrainingSet& set : job.sets) weight_sum += set.weight;
  for (const TrainingSet& set : job.sets) {
    const auto& images = set.dataset.images;
    if (images.empty()) throw InputError("a training set has no images");
    const std::optional<double> set_object_px = ComputeMedianObjectPx(images);
    groups_.push_back({entries_.size(), images.size(),
                       (1 - job.options.rendered_fraction) * set.weight / weight_sum});
    for (const AnnotatedImage& labels : images) {
      if (set.labeled && std::ranges::any_of(labels.annotations,
                                             [](const auto& a) { return a.mask.has_value(); })) {
        masked_indices_.push_back(entries_.size());
      }
      entries_.push_back({[&labels, &set, set_object_px, max_object_px] {
        return MakeTrainingImage(DecodeImageFile(labels.path), labels, set_object_px, max_object_px,
                                 set.labeled);
      }});
    }
  }

  const auto rendering_count = static_cast<size_t>(
      std::min(kMaxRenderingCount,
               std::ceil(double{job.options.rendered_fraction} *
                         job.options.GetSampleCount(FindArchitecture(job.start.architecture)) /
                         kSamplesPerRendering)));
  if (rendering_count > 0)
    groups_.push_back({entries_.size(), rendering_count, job.options.rendered_fraction});
  for (size_t seed = 0; seed < rendering_count; ++seed) {
    entries_.push_back({[seed, max_object_px] {
      RenderedView rendered = RenderRandomView(seed, {kRenderedSidePx, kRenderedSidePx});
      return MakeTrainingImage(rendered.bgr, {.annotations = std::move(rendered.bunches)},
                               max_object_px / 2, max_object_px);
    }});
  }
}

std::shared_ptr<const TrainingImage> ImageStore::SampleImage(Rng& rng) {
  double remaining_probability = rng.SampleUniform(0, 1);
  auto group = groups_.begin();
  for (; group + 1 != groups_.end() && remaining_probability >= group->probability; ++group)
    remaining_probability -= group->probability;
  return GetOrLoad(group->first + rng.SampleIndex(group->count));
}

std::shared_ptr<const TrainingImage> ImageStore::SampleMaskedImage(Rng& rng) {
  return masked_indices_.empty()
             ? nullptr
             : GetOrLoad(masked_indices_[rng.SampleIndex(masked_indices_.size())]);
}

std::shared_ptr<const TrainingImage> ImageStore::GetOrLoad(size_t index) {
  CacheEntry& entry = entries_[index];
  if (const std::scoped_lock lock(mutex_); entry.image) return entry.image;
  auto image = std::make_shared<const TrainingImage>(entry.load());
  if (const std::scoped_lock lock(mutex_); !entry.image && cached_bytes_ < kMaxCachedBytes) {
    for (const cv::Mat& level : image->levels) cached_bytes_ += level.total() * level.elemSize();
    entry.image = image;
  }
  return image;
}

}  // namespace vinea
