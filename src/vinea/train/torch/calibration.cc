#include "vinea/train/torch/calibration.h"

#include <tbb/parallel_for.h>

#include <array>
#include <ranges>

#include "vinea/train/torch/device.h"

namespace vinea {
namespace {

constexpr int kBatchCount = 16;
constexpr int kSamplesPerBatch = 4;
constexpr int kMasksPerSample = 8;

}  // namespace

Ranges CalibrateRanges(const Model& model, BatchLoader& batch_loader) {
  const Architecture& architecture = FindArchitecture(model.architecture);
  TorchNetwork network(architecture, {static_cast<int>(model.classes.size()), HasMaskHead(model)},
                       model.weights, 0, GetFastestCpuPrecision());
  std::array<Ranges, kBatchCount> extremes;
  tbb::parallel_for(0, kBatchCount, [&](int index) {
    UseOneTorchThread();
    const auto samples = batch_loader.MakeSamples(index * kSamplesPerBatch, kSamplesPerBatch);
    std::vector<BatchRegion> regions = {{0, Box({}, cv::Size2d(samples.front().rgb.size()))}};
    for (int sample = 0; sample < kSamplesPerBatch; ++sample) {
      for (const Annotation& object : std::views::take(samples[sample].objects, kMasksPerSample)) {
        if (!object.crowd)
          regions.push_back(
              {sample, MaskGrid::FromArchitecture(architecture).GetRegion(object.box)});
      }
    }
    Ranges* ranges = &extremes.at(index);
    static_cast<void>(network.RunInference(network.RunBackbone(samples, ranges), regions, ranges));
  });
  Ranges mean;
  for (const auto& [name, range] : std::views::join(extremes)) {
    mean[name][0] += range[0] / kBatchCount;
    mean[name][1] += range[1] / kBatchCount;
  }
  return mean;
}

}  // namespace vinea
