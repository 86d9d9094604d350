#include "vinea/train/torch/roi_align.h"

#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

#include "vinea/train/torch/device.h"

namespace vinea {
namespace {

// The interpolation weight of one input row (or column) in one output row (or column).
struct Tap {
  int64_t output;
  int64_t input;
  float weight;
};

// Bilinear sampling is separable, so each axis has its own taps. `start` and `length` are in cells.
std::vector<Tap> ComputeTaps(double start, double length, int64_t cell_count, int64_t side) {
  const double bin = length / static_cast<double>(side);
  const int sample_count = std::max(1, static_cast<int>(std::ceil(bin)));
  std::vector<Tap> taps;
  const auto add = [&](int64_t output, int64_t input, double weight) {
    for (auto tap = taps.rbegin(); tap != taps.rend() && tap->output == output; ++tap) {
      if (tap->input != input) continue;
      tap->weight += static_cast<float>(weight);
      return;
    }
    taps.push_back({output, input, static_cast<float>(weight)});
  };
  for (int64_t output = 0; output < side; ++output) {
    for (int sample = 0; sample < sample_count; ++sample) {
      double position =
          start - 0.5 + bin * (static_cast<double>(output) + (sample + 0.5) / sample_count);
      if (position < -1 || position > static_cast<double>(cell_count)) continue;
      position = std::clamp(position, 0.0, static_cast<double>(cell_count - 1));
      const double lower_cell = std::floor(position);
      add(output, static_cast<int64_t>(lower_cell), (1 - (position - lower_cell)) / sample_count);
      if (position > lower_cell)
        add(output, static_cast<int64_t>(lower_cell) + 1, (position - lower_cell) / sample_count);
    }
  }
  return taps;
}

// Calls `visit(output_offset, input_offset, weight)` for each pair of cells with a tap. Both
// tensors are channels-last, and `maps` is the input's shape.
template <typename Visit>
void ForEachTap(at::IntArrayRef maps, const std::vector<double>& regions, int64_t side,
                const Visit& visit) {
  for (int64_t index = 0; index < std::ssize(regions) / 5; ++index) {
    const double* region = &regions[5 * index];
    const auto sample_index = static_cast<int64_t>(region[0]);
    const std::vector<Tap> columns = ComputeTaps(region[1], region[3], maps[2], side);
    for (const Tap& row : ComputeTaps(region[2], region[4], maps[1], side)) {
      for (const Tap& column : columns) {
        visit(((index * side + row.output) * side + column.output) * maps[3],
              ((sample_index * maps[1] + row.input) * maps[2] + column.input) * maps[3],
              row.weight * column.weight);
      }
    }
  }
}

void AddScaled(float* __restrict output, const float* __restrict input, float weight,
               int64_t count) {
#pragma omp simd
  for (int64_t index = 0; index < count; ++index) output[index] += weight * input[index];
}

// `regions` holds five numbers each: the sample, then x, y, width and height in cells.
struct RoiAlignFunction : torch::autograd::Function<RoiAlignFunction> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& maps,
                            const std::vector<double>& regions, int64_t side) {
    context->saved_data["shape"] = maps.sizes().vec();
    context->saved_data["regions"] = regions;
    const int64_t channels = maps.size(3);
    at::Tensor pooled = at::zeros({std::ssize(regions) / 5, side, side, channels});
    auto* result = pooled.mutable_data_ptr<float>();
    const auto* cells = maps.const_data_ptr<float>();
    ForEachTap(maps.sizes(), regions, side, [&](int64_t output, int64_t input, float weight) {
      AddScaled(result + output, cells + input, weight, channels);
    });
    return pooled;
  }

  static torch::autograd::variable_list backward(
      torch::autograd::AutogradContext* context,
      const torch::autograd::variable_list& output_gradients) {
    const std::vector<int64_t> shape = context->saved_data["shape"].toIntVector();
    const at::Tensor pooled = output_gradients.front().contiguous();
    const at::Tensor maps = at::zeros(shape);
    const auto* result = pooled.const_data_ptr<float>();
    auto* cells = maps.mutable_data_ptr<float>();
    ForEachTap(shape, context->saved_data["regions"].toDoubleVector(), pooled.size(1),
               [&](int64_t output, int64_t input, float weight) {
                 AddScaled(cells + input, result + output, weight, shape[3]);
               });
    return {maps, {}, {}};
  }
};

}  // namespace

at::Tensor AlignRegionsByMatrices(const at::Tensor& maps, int stride_px,
                                  std::span<const BatchRegion> regions, int side) {
  const int64_t count = std::ssize(regions);
  const auto upload = [&](const auto& values) {
    return CopyToDevice(at::tensor(values), maps.device());
  };
  // The taps along one axis, as regions x side x cells.
  const auto make_weights = [&](double Box::* start, double Box::* length, int64_t cell_count) {
    std::vector<int64_t> indices;
    std::vector<float> weights;
    for (const auto& [index, region] : std::views::enumerate(regions)) {
      for (const Tap& tap : ComputeTaps(region.box.*start / stride_px,
                                        region.box.*length / stride_px, cell_count, side)) {
        indices.push_back((index * side + tap.output) * cell_count + tap.input);
        weights.push_back(tap.weight);
      }
    }
    return at::zeros({count * side * cell_count}, maps.options())
        .scatter_(0, upload(indices), upload(weights).to(maps.scalar_type()))
        .view({count, side, cell_count});
  };
  const std::vector<int64_t> samples(std::from_range,
                                     std::views::transform(regions, &BatchRegion::sample_index));
  const at::Tensor cells = maps.permute({0, 2, 3, 1}).index_select(0, upload(samples));
  // Regions x rows x columns x channels, with the columns first for the second product.
  const at::Tensor rows = make_weights(&Box::y, &Box::height, maps.size(2))
                              .bmm(cells.flatten(2))
                              .unflatten(2, {maps.size(3), maps.size(1)})
                              .transpose(1, 2);
  return make_weights(&Box::x, &Box::width, maps.size(3))
      .bmm(rows.flatten(2))
      .unflatten(2, {side, maps.size(1)})
      .permute({0, 3, 2, 1})
      .contiguous(at::MemoryFormat::ChannelsLast);
}

at::Tensor AlignRegions(const at::Tensor& maps, int stride_px, std::span<const BatchRegion> regions,
                        int side) {
  if (maps.is_cuda()) return AlignRegionsByMatrices(maps, stride_px, regions, side);
  std::vector<double> region_values;
  for (const BatchRegion& region : regions) {
    const Box box = ScaleBox(region.box, 1.0 / stride_px, 1.0 / stride_px);
    region_values.insert(region_values.end(),
                         {1.0 * region.sample_index, box.x, box.y, box.width, box.height});
  }
  return RoiAlignFunction::apply(maps.permute({0, 2, 3, 1}).to(at::kFloat).contiguous(),
                                 region_values, int64_t{side})
      .to(maps.scalar_type())
      .permute({0, 3, 1, 2});
}

}  // namespace vinea
