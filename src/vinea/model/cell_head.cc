#include "vinea/core/sigmoid.h"
#include "vinea/model/box_head.h"
#include "vinea/model/cells.h"
#include "vinea/model/onnx_boxes.h"
#include "vinea/model/onnx_math.h"

namespace vinea {
namespace {

Value PredictCells(Layers& layers, const FeatureMaps& maps, int class_count) {
  // An untrained predictor gives every cell a score of about 1%.
  constexpr float kInitialLogit = -4.6F;
  std::vector<float> initial_bias;
  for (int cell = 0; cell < CellGrid::kCellsPerPosition; ++cell) {
    initial_bias.insert(initial_bias.end(), CellGrid::kSides, 0);
    initial_bias.insert(initial_bias.end(), class_count, kInitialLogit);
  }
  return layers.Predict(maps.coarse.map, std::string(kPredictorName), initial_bias);
}

std::vector<Detection> DecodeCells(const HeadLayout& layout, std::span<const float> output,
                                   float min_score) {
  const CellGrid grid{layout.input_px, layout.stride_px, layout.class_count};
  const float* values = output.data();
  const float min_logit = ComputeLogit(min_score);
  std::vector<Detection> boxes;
  for (int cell = 0; cell < grid.GetCellCount(); ++cell, values += grid.GetValuesPerCell()) {
    for (int category = 0; category < grid.class_count; ++category) {
      const float logit = values[CellGrid::kSides + category];
      if (!(logit >= min_logit)) continue;
      boxes.push_back({grid.DecodeBox(cell, values), static_cast<float>(Sigmoid(logit)), category});
    }
  }
  return boxes;
}

BoxValues AddCellDecoding(OnnxBoxDecoder& decoder, int stride_px, int class_count) {
  using Name = std::string;
  OnnxMath op(decoder.GetGraph());
  const CellGrid unit_grid{{stride_px, stride_px}, stride_px, class_count};
  std::vector<cv::Point2d> offsets(unit_grid.GetCellCount());
  for (int cell = 0; cell < unit_grid.GetCellCount(); ++cell)
    offsets[cell] = unit_grid.GetCenter(cell);
  const Name corners = op("Mul", decoder.MakeGridPositions(stride_px), stride_px);
  const Name centers =
      op.Reshape(op("Add", corners, decoder.MakePointConstant(offsets)), {-1, 1, 2});
  const Name values = op.Reshape(OnnxGraph::kOutput, {-1, 1, unit_grid.GetValuesPerCell()});
  const Name log_distances =
      op("Min", op.Slice(values, 0, CellGrid::kSides), CellGrid::kMaxLogDistance);
  const Name distances = op("Mul", op("Exp", log_distances), unit_grid.GetUnitPx());
  return decoder.FlattenPredictions(op.Concat({op("Sub", centers, op.Slice(distances, 0, 2)),
                                               op("Add", centers, op.Slice(distances, 2, 2))},
                                              -1),
                                    op("Sigmoid", op.Slice(values, CellGrid::kSides, class_count)));
}

}  // namespace

const BoxHead kCellHead{"cells", PredictCells, DecodeCells, AddCellDecoding};

}  // namespace vinea
