#include "vinea/model/onnx_boxes.h"
#include "vinea/model/onnx_math.h"

namespace vinea {

using Name = std::string;

OnnxBoxDecoder::OnnxBoxDecoder(OnnxGraph& graph, int class_count)
    : graph_(graph), class_count_(class_count) {
  const Name shape = graph.AddNode("Shape", {OnnxGraph::kInput});
  size_ = graph.AddNode("Gather", {shape, graph.AddIntegers({2, 1})});
}

BoxValues OnnxBoxDecoder::FlattenPredictions(const Name& boxes, const Name& scores) {
  OnnxMath op(graph_);
  const Name boxes_per_class = op("Expand", boxes, graph_.AddIntegers({1, class_count_, 4}));
  const Name upper_bounds = op.Cast(op.Concat({size_, size_}, 0));
  const Name flat_scores = op.Reshape(scores, {-1});
  const Name rows = MakeRange(op("Size", flat_scores));
  return {op("Min", op("Relu", op.Reshape(boxes_per_class, {-1, 4})), upper_bounds), flat_scores,
          op("Mod", rows, op.AddInteger(class_count_))};
}

Name OnnxBoxDecoder::MakeRange(const Name& end) {
  OnnxMath op(graph_);
  return graph_.AddNode("Range", {op.AddInteger(0), end, op.AddInteger(1)});
}

Name OnnxBoxDecoder::MakeGridPositions(int stride_px) {
  OnnxMath op(graph_);
  const Name extent = op("Div", size_, op.AddInteger(stride_px));
  const Name columns = op.Slice(extent, 0, 1);
  const Name index = op.Reshape(MakeRange(op.Reduce("ReduceProd", extent)), {-1, 1, 1});
  return op.Cast(op.Concat({op("Mod", index, columns), op("Div", index, columns)}, -1));
}

Name OnnxBoxDecoder::MakePointConstant(const std::vector<cv::Point2d>& points) {
  std::vector<float> values;
  for (const cv::Point2f point : points) values.insert(values.end(), {point.x, point.y});
  return graph_.AddConstant({std::ssize(points), 2}, values);
}

Name OnnxBoxDecoder::MakeBoxes(const Name& centers, const Name& sizes) {
  OnnxMath op(graph_);
  const Name half = op("Mul", sizes, 0.5);
  return op.Concat({op("Sub", centers, half), op("Add", centers, half)}, -1);
}

}  // namespace vinea
