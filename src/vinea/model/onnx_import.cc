#include "vinea/model/onnx_import.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/model/onnx_export.h"
#include "vinea/model/onnx_math.h"

namespace vinea {
namespace {

using Name = std::string;
using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// YOLO's largest detectors take under 300 MB.
constexpr uintmax_t kMaxFileBytes = 1'000'000'000;
constexpr int kMaxBatchSize = 64;
constexpr int kFormatVersion = 1;
// Ultralytics' default for prediction.
constexpr float kYoloScoreThreshold = 0.25F;

// Refuses a graph that would make ONNX Runtime read another file, or run an operator from outside
// the standard. Protobuf limits the nesting depth, and so this recursion.
class GraphChecker {
 public:
  explicit GraphChecker(std::string_view file_name) : file_name_(file_name) {}

  void Check(const onnx::ModelProto& file) const {
    Check(file.graph());
    for (const onnx::FunctionProto& function : file.functions()) {
      CheckEach(function.node());
      CheckEach(function.attribute_proto());
    }
  }

 private:
  void CheckEach(const auto& items) const {
    for (const auto& item : items) Check(item);
  }

  void Check(const onnx::GraphProto& graph) const {
    CheckEach(graph.initializer());
    CheckEach(graph.sparse_initializer());
    CheckEach(graph.node());
  }

  void Check(const onnx::NodeProto& node) const {
    if (!node.domain().empty() && node.domain() != "ai.onnx") {
      throw InputError(
          "{}: uses the custom operator {:?} of the domain {:?}. Export it with standard ONNX "
          "operators only",
          file_name_, node.op_type(), node.domain());
    }
    CheckEach(node.attribute());
  }

  void Check(const onnx::AttributeProto& attribute) const {
    Check(attribute.t());
    CheckEach(attribute.tensors());
    Check(attribute.sparse_tensor());
    CheckEach(attribute.sparse_tensors());
    Check(attribute.g());
    CheckEach(attribute.graphs());
  }

  void Check(const onnx::SparseTensorProto& tensor) const {
    Check(tensor.values());
    Check(tensor.indices());
  }

  void Check(const onnx::TensorProto& tensor) const {
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL || !tensor.external_data().empty()) {
      throw InputError(
          "{}: its tensor {:?} is external data, in another file. Export it as a single file",
          file_name_, tensor.name());
    }
  }

  std::string_view file_name_;
};

// The file's metadata. Ultralytics writes its values as Python literals and vinea as JSON, and both
// parse as YAML.
class Metadata {
 public:
  Metadata(const onnx::ModelProto& file, std::string_view file_name) : file_name_(file_name) {
    for (const auto& entry : file.metadata_props()) values_[entry.key()] = entry.value();
  }

  [[nodiscard]] bool HasKey(const std::string& key) const { return values_.contains(key); }

  // Empty if `key` is absent.
  [[nodiscard]] std::string GetText(const std::string& key) const {
    return HasKey(key) ? values_.at(key) : "";
  }

  template <typename T>
  [[nodiscard]] T ParseValue(const std::string& key) const {
    try {
      return YAML::Load(GetText(key)).as<T>();
    } catch (const YAML::Exception&) {
      ThrowInvalidValue(key);
    }
  }

  template <typename T>
  [[nodiscard]] T ParseNumber(const std::string& key, T min, T max) const {
    const T number = ParseValue<T>(key);
    if (!(number >= min && number <= max)) ThrowInvalidValue(key);
    return number;
  }

  [[noreturn]] void ThrowInvalidValue(std::string_view key) const {
    throw InputError("{}: its metadata `{}` is missing or invalid. Export it again", file_name_,
                     key);
  }

 private:
  std::string_view file_name_;
  std::map<std::string, std::string> values_;
};

// A dynamic dimension is 0.
std::vector<int64_t> GetShape(const onnx::ValueInfoProto& value) {
  std::vector<int64_t> shape;
  for (const auto& dimension : value.type().tensor_type().shape().dim())
    shape.push_back(dimension.dim_value());
  return shape;
}

// Builds the graph of OnnxDetector around the nodes of a file.
class GraphAdapter {
 public:
  explicit GraphAdapter(onnx::ModelProto file) {
    onnx::GraphProto& target = *file.mutable_graph();
    nodes_.Swap(target.mutable_node());
    *target.mutable_input() = graph_.GetProto().graph().input();
    target.clear_output();
    file.clear_training_info();
    graph_.GetProto() = std::move(file);
  }

  // The input is `batch_size` x RGB x height x width, from 0 to 1.
  std::string AdaptYoloGraph(const onnx::ValueInfoProto& input, const Name& output,
                             int64_t batch_size) {
    const Name planes = graph_.AddNode("Transpose", {OnnxGraph::kInput},
                                       {{"perm", std::vector<int64_t>{0, 3, 1, 2}}});
    Name values = op_("Div", op_.Cast(planes), 255);
    if (batch_size > 1) values = op_("Tile", values, graph_.AddIntegers({batch_size, 1, 1, 1}));
    RenameValue(input.name(), op_.Cast(values, input.type().tensor_type().elem_type()));
    graph_.GetProto().mutable_graph()->mutable_node()->MergeFrom(nodes_);
    return graph_.Serialize(op_("Gather", op_.Cast(output), op_.AddInteger(0)));
  }

  // Outputs the values `boxes`, `scores` and `classes` that have `prefix`.
  std::string AdaptVineaGraph(const Name& prefix) {
    const std::array names = {prefix + "boxes", prefix + "scores", prefix + "classes"};
    const auto is_output = [&](const Name& name) { return std::ranges::contains(names, name); };
    // Later nodes are non-maximum suppression, or a mask head.
    while (!nodes_.empty() && std::ranges::none_of(nodes_.rbegin()->output(), is_output))
      nodes_.RemoveLast();
    RenameValue(OnnxGraph::kOutput, "head_values");
    graph_.GetProto().mutable_graph()->mutable_node()->MergeFrom(nodes_);
    return graph_.Serialize(op_.Concat(
        {names[0], op_.Reshape(names[1], {-1, 1}), op_.Reshape(op_.Cast(names[2]), {-1, 1})}, 1));
  }

 private:
  void RenameValue(const Name& old_name, const Name& new_name) {
    for (onnx::NodeProto& node : nodes_) {
      std::ranges::replace(*node.mutable_input(), old_name, new_name);
      std::ranges::replace(*node.mutable_output(), old_name, new_name);
    }
  }

  OnnxGraph graph_{"vinea_adapter_"};
  OnnxMath op_{graph_};
  Nodes nodes_;
};

void ImportVineaExport(onnx::ModelProto file, const Metadata& metadata, Model& model,
                       OnnxDetector& detector) {
  if (const int version = metadata.ParseValue<int>("format_version"); version > kFormatVersion) {
    throw InputError("{}: has format version {}, from a newer vinea. Upgrade vinea to use it",
                     detector.file_name, version);
  }
  model.classes = metadata.ParseValue<std::vector<std::string>>("classes");
  if (model.classes.empty()) metadata.ThrowInvalidValue("classes");
  model.licence = metadata.GetText("licence");
  model.input_px = metadata.ParseNumber("input_px", 1.0F, Model::kMaxInputPx);
  // A file that was exported with a low `min_score` keeps the model's own threshold.
  model.score_threshold = metadata.ParseNumber("min_score", 0.0F, 1.0F);
  if (metadata.HasKey("score_threshold"))
    model.score_threshold = metadata.ParseNumber("score_threshold", 0.0F, 1.0F);
  detector.object_px = metadata.ParseNumber("object_px", 1.0F, Model::kMaxInputPx);
  detector.side_multiple_px = metadata.ParseNumber("side_multiple_px", 16, 256);
  // Fusion and tracking use boxes under the file's `min_score`, so its suppression is bypassed.
  // Release 0.1.0 did not name the candidates.
  const bool has_candidates = std::ranges::any_of(file.graph().node(), [](const auto& node) {
    return node.output_size() == 1 && node.output(0).starts_with(kCandidatePrefix);
  });
  const bool is_suppressed = metadata.ParseValue<bool>("suppressed") && !has_candidates;
  detector.output =
      is_suppressed ? OnnxDetector::Output::kDetections : OnnxDetector::Output::kCandidates;
  detector.graph =
      GraphAdapter(std::move(file)).AdaptVineaGraph(has_candidates ? kCandidatePrefix : "");
}

std::vector<std::string> ParseYoloClasses(const Metadata& metadata) {
  std::vector<std::string> classes;
  for (const auto& [index, name] : metadata.ParseValue<std::map<int, std::string>>("names")) {
    if (index != std::ssize(classes)) metadata.ThrowInvalidValue("names");
    classes.push_back(name);
  }
  if (classes.empty()) metadata.ThrowInvalidValue("names");
  return classes;
}

// The shape of the output tells the two heads apart: no input has as few as kRowSize anchors.
OnnxDetector::Output IdentifyYoloOutput(const onnx::GraphProto& graph, const Metadata& metadata,
                                        int64_t class_count, std::string_view file_name) {
  const std::string task = metadata.GetText("task");
  // RT-DETR's rows have the same shape as YOLO26's, but hold normalized centers and sizes.
  const bool is_rt_detr = metadata.GetText("head") == "RTDETRDecoder" ||
                          metadata.GetText("description").contains("rtdetr");
  if (task != "detect" || is_rt_detr) {
    throw InputError("{}: is an Ultralytics {:?} model. Give a YOLO model of the task \"detect\"",
                     file_name, is_rt_detr ? "RT-DETR" : task);
  }
  if (graph.output_size() == 1) {
    const std::vector<int64_t> shape = GetShape(graph.output(0));
    if (shape.size() == 3 && shape[2] == OnnxDetector::kRowSize)
      return OnnxDetector::Output::kDetections;
    if (shape.size() == 3 && shape[1] == 4 + class_count) return OnnxDetector::Output::kYoloPlanes;
  }
  throw InputError("{}: its output is neither batch x {} x anchors nor batch x boxes x 6",
                   file_name, 4 + class_count);
}

void ImportYoloExport(onnx::ModelProto file, const Metadata& metadata, Model& model,
                      OnnxDetector& detector) {
  const onnx::GraphProto& graph = file.graph();
  model.classes = ParseYoloClasses(metadata);
  model.licence = metadata.GetText("license");
  model.score_threshold = kYoloScoreThreshold;
  detector.output =
      IdentifyYoloOutput(graph, metadata, std::ssize(model.classes), detector.file_name);

  const onnx::ValueInfoProto input =
      graph.input_size() == 1 ? graph.input(0) : onnx::ValueInfoProto();
  const std::vector<int64_t> shape = GetShape(input);
  if (shape.size() != 4 || shape[0] > kMaxBatchSize || shape[1] != 3) {
    throw InputError("{}: its input must be batch x 3 x height x width, with a batch of at most {}",
                     detector.file_name, kMaxBatchSize);
  }
  detector.has_static_input = shape[2] > 0 && shape[3] > 0;
  const auto sides = detector.has_static_input ? std::vector{shape[2], shape[3]}
                                               : metadata.ParseValue<std::vector<int64_t>>("imgsz");
  if (sides.size() != 2 || std::ranges::min(sides) < 1 ||
      static_cast<float>(std::ranges::max(sides)) > Model::kMaxInputPx) {
    metadata.ThrowInvalidValue("imgsz");
  }
  detector.letterbox_size = cv::Size_<int64_t>(sides[1], sides[0]);
  detector.side_multiple_px = metadata.ParseNumber("stride", 1, 256);
  model.input_px = static_cast<float>(std::sqrt(detector.letterbox_size.area()));
  const Name output = graph.output(0).name();
  detector.graph = GraphAdapter(std::move(file)).AdaptYoloGraph(input, output, shape[0]);
}

}  // namespace

Model ImportOnnxDetector(const std::string& file_name) {
  if (std::filesystem::is_regular_file(file_name) &&
      std::filesystem::file_size(file_name) > kMaxFileBytes) {
    throw InputError("{}: is past the limit of {} MB for an ONNX file", file_name,
                     kMaxFileBytes / 1'000'000);
  }
  const std::string bytes = ReadFile(file_name);
  onnx::ModelProto file;
  if (!file.ParseFromString(bytes) || !file.has_graph())
    throw InputError("{}: is not an ONNX file, or is truncated. Copy it again", file_name);
  GraphChecker(file_name).Check(file);

  const Metadata metadata(file, file_name);
  const auto detector = std::make_shared<OnnxDetector>(file_name);
  Model model{.architecture = kOnnxArchitecture, .hash = ComputeSha256(bytes), .onnx = detector};
  if (metadata.HasKey("side_multiple_px")) {
    ImportVineaExport(std::move(file), metadata, model, *detector);
  } else if (metadata.HasKey("names")) {
    ImportYoloExport(std::move(file), metadata, model, *detector);
  } else {
    throw InputError(
        "{}: has no class names in its metadata. Give a file from `vinea export`, or from "
        "`yolo export format=onnx`",
        file_name);
  }
  return model;
}

}  // namespace vinea
