#include "vinea/model/onnx_boxes.h"
#include "vinea/model/onnx_math.h"

namespace vinea {
namespace {

using Name = std::string;

Name ComputeCornerAreas(OnnxMath& op, const Name& top_left, const Name& bottom_right) {
  return op.Reduce("ReduceProd", op("Relu", op("Sub", bottom_right, top_left)));
}

Name ComputeBoxAreas(OnnxMath& op, const Name& boxes) {
  const Name top_left = op.Slice(boxes, 0, 2);
  return ComputeCornerAreas(op, top_left, op.Slice(boxes, 2, 2));
}

// The boxes that take part in voting, plus one with a score of 0, so that ArgMax never has an empty
// input.
BoxValues SelectVotingBoxes(OnnxGraph& graph, const BoxValues& all, float min_voting_score) {
  OnnxMath op(graph);
  const Name above_threshold = op("GreaterOrEqual", all.scores, min_voting_score);
  const Name selected =
      op("And", above_threshold, op("GreaterOrEqual", ComputeBoxAreas(op, all.boxes), 1));
  const Name rows = op.Reshape(op("NonZero", selected), {-1});
  return {
      op.Concat({op("Gather", all.boxes, rows), graph.AddConstant<float>({1, 4}, {0, 0, 1, 1})}, 0),
      op.Concat({op("Gather", all.scores, rows), graph.AddConstant<float>({1}, {0})}, 0),
      op.Concat({op("Gather", all.classes, rows), graph.AddIntegers({0})}, 0)};
}

// One Soft-NMS iteration: outputs the highest-scoring remaining box, and decays the scores of its
// neighbors.
onnx::GraphProto BuildNmsLoopBody(const BoxValues& voting_boxes, const Name& areas,
                                  const OnnxNmsOptions& options) {
  OnnxGraph graph("step");
  OnnxMath op(graph);
  const Name scores = "scores_left";
  const Name best = graph.AddNode("ArgMax", {scores}, {{"keepdims", int64_t{0}}});
  const Name box = op("Gather", voting_boxes.boxes, best);
  const Name category = op("Gather", voting_boxes.classes, best);
  const Name top_left = op.Slice(op("Max", voting_boxes.boxes, box), 0, 2);
  const Name intersection =
      ComputeCornerAreas(op, top_left, op.Slice(op("Min", voting_boxes.boxes, box), 2, 2));
  const Name union_area = op("Sub", op("Add", areas, op("Gather", areas, best)), intersection);
  const Name overlap = op("Div", intersection, union_area);
  const Name iou = op("Mul", overlap, op.Cast(op("Equal", voting_boxes.classes, category)));

  const Name is_duplicate = op.Cast(op("Greater", iou, options.iou_threshold));
  const Name weights = op("Mul", op("Mul", scores, scores), is_duplicate);
  const Name sum = op("MatMul", weights, voting_boxes.boxes);
  const Name mean = op("Div", sum, op.Reduce("ReduceSum", weights));
  const Name decay = op("Exp", op("Div", op("Mul", iou, iou), -options.sigma));
  const Name score_factor = op("Mul", decay, op("Sub", 1, is_duplicate));
  const Name remaining_scores = op("Mul", scores, score_factor);
  const Name keep_going =
      op("GreaterOrEqual", op.Reduce("ReduceMax", remaining_scores), options.min_score);
  const Name score = op("Gather", scores, best);

  onnx::GraphProto body = graph.GetProto().graph();
  body.clear_input();
  OnnxMath::DeclareValue(*body.add_input(), "taken", OnnxMath::kInteger, {});
  OnnxMath::DeclareValue(*body.add_input(), "going_on", onnx::TensorProto::BOOL, {});
  OnnxMath::DeclareValue(*body.add_input(), scores, OnnxMath::kFloat, {"voters"});
  OnnxMath::DeclareValue(*body.add_output(), keep_going, onnx::TensorProto::BOOL, {});
  OnnxMath::DeclareValue(*body.add_output(), remaining_scores, OnnxMath::kFloat, {"voters"});
  OnnxMath::DeclareValue(*body.add_output(), mean, OnnxMath::kFloat, {4});
  OnnxMath::DeclareValue(*body.add_output(), score, OnnxMath::kFloat, {});
  OnnxMath::DeclareValue(*body.add_output(), category, OnnxMath::kInteger, {});
  return body;
}

}  // namespace

BoxValues AddSoftNms(OnnxGraph& graph, const BoxValues& candidates, const OnnxNmsOptions& options) {
  OnnxMath op(graph);
  const BoxValues voting_boxes = SelectVotingBoxes(graph, candidates, options.min_voting_score);
  const Name areas = ComputeBoxAreas(op, voting_boxes.boxes);
  const Name has_candidate =
      op("GreaterOrEqual", op.Reduce("ReduceMax", voting_boxes.scores), options.min_score);
  op("Loop", op.AddInteger(options.max_boxes), has_candidate, voting_boxes.scores);
  auto* body = graph.GetProto().mutable_graph()->mutable_node()->rbegin()->add_attribute();
  body->set_name("body");
  body->set_type(onnx::AttributeProto::GRAPH);
  *body->mutable_g() = BuildNmsLoopBody(voting_boxes, areas, options);
  return {graph.AddOutput(), graph.AddOutput(), graph.AddOutput()};
}

}  // namespace vinea
