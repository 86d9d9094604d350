#include "vinea/baselines/networks/onnx_regions.h"

#include "vinea/baselines/networks/regions.h"
#include "vinea/model/onnx_math.h"
#include "vinea/model/onnx_roi_align.h"

namespace vinea {
namespace {

using Name = std::string;

// Boxes, and a score for each.
struct ScoredBoxes {
  Name boxes;
  Name scores;
};

// The indices of the `max_count` highest scores, or of all if there are fewer.
Name SelectTopK(OnnxGraph& graph, const Name& scores, int max_count) {
  OnnxMath op(graph);
  const Name count = op("Shape", scores);
  op("TopK", scores, op("Min", count, op.AddInteger(max_count)));
  return graph.AddOutput();
}

// The highest-scoring anchors of one level, decoded and clipped to the input.
ScoredBoxes DecodeCandidates(OnnxGraph& graph, const Name& prediction, int level,
                             const Name& input_px) {
  OnnxMath op(graph);
  Name rows = op.Reshape(prediction, {-1, ProposalGrid::kValues});
  const Name best =
      SelectTopK(graph, op.Reshape(op.Slice(rows, 0, 1), {-1}), ProposalGrid::kCandidatesPerLevel);
  rows = op("Gather", rows, best);

  std::vector<float> sides;
  for (int shape = 0; shape < ProposalGrid::kShapes; ++shape) {
    const cv::Size2f size = ProposalGrid::GetAnchorSizePx(level, shape);
    sides.insert(sides.end(), {size.width, size.height});
  }
  const Name shapes = op.AddInteger(ProposalGrid::kShapes);
  const Name table = graph.AddConstant({ProposalGrid::kShapes, 2}, sides);
  const Name size = op("Gather", table, op("Mod", best, shapes));
  const Name cell = op.Reshape(op("Div", best, shapes), {-1, 1});
  const Name width = op.Slice(op("Shape", prediction), 2, 1);
  const Name position = op.Cast(op.Concat({op("Mod", cell, width), op("Div", cell, width)}, 1));
  const Name anchor = op("Mul", op("Add", position, 0.5), ProposalGrid::GetStridePx(level));

  const Name center = op("Add", anchor, op("Mul", op.Slice(rows, 1, 2), size));
  const Name scales = op("Exp", op("Min", op.Slice(rows, 3, 2), kMaxLogScale));
  const Name half = op("Mul", op("Mul", size, scales), 0.5);
  const auto compute_corner = [&](const char* operation) {
    return op("Min", op("Relu", op(operation, center, half)), input_px);
  };
  return {op.Concat({compute_corner("Sub"), compute_corner("Add")}, 1),
          op.Reshape(op.Slice(rows, 0, 1), {-1})};
}

ScoredBoxes AddHardNms(OnnxGraph& graph, const ScoredBoxes& all) {
  OnnxMath op(graph);
  const Name selected = graph.AddNode(
      "NonMaxSuppression", {op.Reshape(all.boxes, {1, -1, 4}), op.Reshape(all.scores, {1, 1, -1}),
                            op.AddInteger(ProposalGrid::kProposals),
                            graph.AddConstant<float>({}, {ProposalGrid::kNmsIouThreshold})});
  const Name kept = op.Reshape(op.Slice(selected, 2, 1), {-1});
  return {op("Gather", all.boxes, kept), op("Gather", all.scores, kept)};
}

}  // namespace

Name AddProposals(OnnxGraph& graph, std::span<const Name> predictions) {
  OnnxMath op(graph);
  const Name finest = op("Shape", predictions.front());
  const Name input_px = op("Mul", op.Cast(op("Gather", finest, graph.AddIntegers({2, 1}))),
                           ProposalGrid::GetStridePx(0));
  std::vector<Name> boxes;
  std::vector<Name> scores;
  for (int level = 0; level < std::ssize(predictions); ++level) {
    const ScoredBoxes kept =
        AddHardNms(graph, DecodeCandidates(graph, predictions[level], level, input_px));
    boxes.push_back(kept.boxes);
    scores.push_back(kept.scores);
  }
  const Name best = SelectTopK(graph, op.Concat(scores, 0), ProposalGrid::kProposals);
  return op("Gather", op.Concat(boxes, 0), best);
}

Name AddPyramidAlign(OnnxGraph& graph, std::span<const Name> maps, const Name& regions, int side) {
  OnnxMath op(graph);
  const Name top_left = op.Slice(regions, 0, 2);
  const Name area = op.Reduce("ReduceProd", op("Sub", op.Slice(regions, 2, 2), top_left));
  const auto reaches_level = [&](int level) {
    return op("GreaterOrEqual", area, GetMinRegionArea(level));
  };
  std::vector<Name> indices;
  std::vector<Name> pooled;
  for (int level = 0; level < kPooledLevels; ++level) {
    Name in_level = level == 0 ? op("Not", reaches_level(1)) : reaches_level(level);
    if (level > 0 && level + 1 < kPooledLevels)
      in_level = op("Xor", in_level, reaches_level(level + 1));
    indices.push_back(op.Reshape(op("NonZero", in_level), {-1}));
    pooled.push_back(AddRoiAlign(graph, maps[level], ProposalGrid::GetStridePx(level),
                                 op("Gather", regions, indices.back()), side));
  }
  // Restores the order of `regions`.
  const Name all = op.Concat(pooled, 0);
  return op("ScatterND", all, op.Reshape(op.Concat(indices, 0), {-1, 1}), all);
}

BoxValues AddRegionDecoding(OnnxBoxDecoder& decoder, int /*stride_px*/, int class_count) {
  OnnxMath op(decoder.GetGraph());
  const RegionRow layout{class_count};
  const Name rows = op.Reshape(OnnxGraph::kOutput, {-1, 1, layout.GetSize()});
  const Name topleft = op.Slice(rows, 0, 2);
  const Name sizes = op("Sub", op.Slice(rows, 2, 2), topleft);
  const Name centers = op("Add", topleft, op("Mul", sizes, 0.5));
  const Name units = decoder.GetGraph().AddConstant<float>(
      {4}, {RegionRow::kDeltaUnits.begin(), RegionRow::kDeltaUnits.end()});
  const Name deltas = op(
      "Mul",
      op.Reshape(op.Slice(rows, layout.GetDeltaOffset(0), 4 * class_count), {-1, class_count, 4}),
      units);
  const Name shifted_centers = op("Add", centers, op("Mul", op.Slice(deltas, 0, 2), sizes));
  const Name scales = op("Exp", op("Min", op.Slice(deltas, 2, 2), kMaxLogScale));
  const Name probabilities = op("Softmax", op.Slice(rows, RegionRow::kCorners, 1 + class_count));
  return decoder.FlattenPredictions(decoder.MakeBoxes(shifted_centers, op("Mul", sizes, scales)),
                                    op.Slice(probabilities, 1, class_count));
}

}  // namespace vinea
