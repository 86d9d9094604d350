#pragma once

#include <cstdint>
#include <string>

#include "vinea/model/box_head.h"
#include "vinea/model/onnx_graph.h"

// The operations of BoxHead::decode and infer/nms.h, as nodes of an exported graph.

namespace vinea {

// The names of three values, each with a row for each box.
struct BoxValues {
  // Left, top, right and bottom, inside the input.
  std::string boxes;
  std::string scores;
  std::string classes;
};

// The nodes that all implementations of BoxHead::add_decoding share.
class OnnxBoxDecoder {
 public:
  OnnxBoxDecoder(OnnxGraph& graph, int class_count);

  // The head's output in it is OnnxGraph::kOutput.
  [[nodiscard]] OnnxGraph& GetGraph() { return graph_; }
  // Positions x 1 x 2: the column and the row of each position of a map, row by row.
  std::string MakeGridPositions(int stride_px);
  std::string MakePointConstant(const std::vector<cv::Point2d>& points);
  std::string MakeBoxes(const std::string& centers, const std::string& sizes);
  // A row for each box and class. `boxes` is N x classes x 4 or N x 1 x 4, and `scores` N x
  // classes.
  BoxValues FlattenPredictions(const std::string& boxes, const std::string& scores);

 private:
  std::string MakeRange(const std::string& end);

  OnnxGraph& graph_;
  int class_count_;
  // The input's width and height.
  std::string size_;
};

struct OnnxNmsOptions {
  // Boxes that reach `min_voting_score` take part in box voting; those that reach `min_score` are
  // output.
  float min_voting_score = 0;
  float min_score = 0;
  float iou_threshold = 0;
  float sigma = 0;
  int64_t max_boxes = 0;
};

// One box for each object, by descending score.
[[nodiscard]] BoxValues AddSoftNms(OnnxGraph& graph, const BoxValues& candidates,
                                   const OnnxNmsOptions& options);

}  // namespace vinea
