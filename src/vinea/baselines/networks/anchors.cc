#include "vinea/baselines/networks/anchors.h"

#include <fmt/format.h>

#include "vinea/model/box_head.h"
#include "vinea/model/onnx_boxes.h"
#include "vinea/model/onnx_math.h"

namespace vinea {
namespace {

Value PredictAnchors(Layers& layers, const FeatureMaps& maps, int class_count) {
  std::vector<Value> predictions;
  for (const Level& level : {maps.fine, maps.middle, maps.coarse}) {
    // The initial bias encodes a prior of eight objects, of any class, in a 640x640 image.
    const double cell_count = std::pow(640.0 / level.stride_px, 2);
    std::vector<float> initial_bias;
    for (int shape = 0; shape < AnchorGrid::kAnchorsPerCell; ++shape) {
      initial_bias.insert(initial_bias.end(), AnchorGrid::kObject, 0);
      initial_bias.push_back(static_cast<float>(std::log(8 / cell_count)));
      initial_bias.insert(initial_bias.end(), class_count,
                          static_cast<float>(-std::log(class_count)));
    }
    predictions.push_back(layers.Predict(
        level.map, fmt::format("{}.{}", kPredictorName, level.stride_px), initial_bias));
  }
  return layers.FlattenAndConcat(predictions);
}

std::vector<Detection> DecodeAnchors(const HeadLayout& layout, std::span<const float> output,
                                     float min_score) {
  const AnchorGrid grid{layout.input_px, layout.class_count};
  const float min_logit = ComputeLogit(min_score);
  std::vector<Detection> boxes;
  grid.ForEach([&](const AnchorGrid::Anchor& anchor) {
    const float* values = output.data() + grid.GetOffset(anchor);
    if (!(values[AnchorGrid::kObject] >= min_logit)) return;
    for (int category = 0; category < grid.class_count; ++category) {
      const double class_probability =
          grid.class_count > 1 ? Sigmoid(values[AnchorGrid::kFirstClass + category]) : 1;
      const auto score =
          static_cast<float>(Sigmoid(values[AnchorGrid::kObject]) * class_probability);
      if (score >= min_score)
        boxes.push_back({AnchorGrid::DecodeBox(anchor, values), score, category});
    }
  });
  return boxes;
}

BoxValues AddAnchorDecoding(OnnxBoxDecoder& decoder, int /*stride_px*/, int class_count) {
  using Name = std::string;
  OnnxMath op(decoder.GetGraph());
  constexpr int kShapes = AnchorGrid::kAnchorsPerCell;
  std::vector<Name> levels;
  for (int level = 0; level < AnchorGrid::kLevels; ++level) {
    std::vector<cv::Point2d> shapes(kShapes);
    for (int shape = 0; shape < kShapes; ++shape)
      shapes[shape] = AnchorGrid::GetAnchorSizePx(level, shape);
    // For each anchor: its cell's x and y, its width and height, and the stride.
    const Name cells = decoder.MakeGridPositions(AnchorGrid::GetStridePx(level));
    const Name zeros = op("Mul", op("Add", cells, decoder.MakePointConstant(shapes)), 0);
    levels.push_back(
        op.Concat({op("Add", zeros, cells), op("Add", zeros, decoder.MakePointConstant(shapes)),
                   op("Add", zeros, AnchorGrid::GetStridePx(level))},
                  -1));
  }
  const Name anchors = op.Reshape(op.Concat(levels, 0), {-1, 1, 6});
  const Name values =
      op("Sigmoid", op.Reshape(OnnxGraph::kOutput, {-1, 1, AnchorGrid::kFirstClass + class_count}));
  const Name doubled = op("Mul", op.Slice(values, 0, 4), 2);
  const Name cell_offsets = op("Sub", op.Slice(doubled, 0, 2), 0.5);
  const Name in_cells = op("Add", cell_offsets, op.Slice(anchors, 0, 2));
  const Name centers = op("Mul", in_cells, op.Slice(anchors, 4, 2));
  const Name scales = op("Pow", op.Slice(doubled, 2, 2), 2);
  const Name boxes = decoder.MakeBoxes(centers, op("Mul", scales, op.Slice(anchors, 2, 2)));
  const Name objectness = op.Slice(values, AnchorGrid::kObject, 1);
  if (class_count == 1) return decoder.FlattenPredictions(boxes, objectness);
  return decoder.FlattenPredictions(
      boxes, op("Mul", objectness, op.Slice(values, AnchorGrid::kFirstClass, class_count)));
}

}  // namespace

// The published learning rates are for the sum of the samples' gradients.
const BoxHead kAnchorHead{"anchors", PredictAnchors, DecodeAnchors, AddAnchorDecoding,
                          /*normalizes_gradients=*/false};

}  // namespace vinea
