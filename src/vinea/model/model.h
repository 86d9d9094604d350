#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "vinea/model/architecture.h"
#include "vinea/model/safetensors.h"

namespace vinea {

// The minimum and maximum that INT8 must represent, for each layer's output.
using Ranges = std::map<std::string, std::array<float, 2>>;

inline constexpr const char* kDefaultModel = "fast";
inline constexpr const char* kTeacherModel = "accurate";
// The same pair, trained only on data whose terms allow commercial use.
inline constexpr const char* kOpenModel = "open";
inline constexpr const char* kOpenTeacherModel = "open-accurate";
inline constexpr std::array kBundledModels = {kDefaultModel, kTeacherModel, kOpenModel,
                                              kOpenTeacherModel};

[[nodiscard]] inline bool IsBundledModel(const std::string& name) {
  return std::ranges::contains(kBundledModels, name);
}

// A dataset or model that a model was trained from.
struct TrainingSource {
  std::string name;
  // Empty if none was stated.
  std::string licence;

  bool operator==(const TrainingSource&) const = default;
};

struct OnnxDetector;

// The `architecture` of a model that was loaded from an ONNX file.
inline constexpr const char* kOnnxArchitecture = "onnx";

struct Model {
  static constexpr float kMaxInputPx = 4096;

  std::string architecture;
  // The pretrained weights that training started from. Those of a large backbone are loaded from
  // here.
  Backbone backbone;
  std::vector<std::string> classes;
  // The input size of the first forward pass, as the square root of the network input's area.
  float input_px = 640;
  // Detection is most accurate at this multiple of the architecture's `object_px`. The name is a
  // key of the model file.
  float zoom = 1.35F;
  // Near the best balance of precision and recall.
  float score_threshold = 0.35F;
  // One entry for each training run in its history, oldest first.
  std::vector<std::string> trained_on;
  // The distinct terms of all `sources`, separated by "; ".
  std::string licence;
  std::vector<TrainingSource> sources;
  Ranges ranges;
  Tensors weights;
  // At most one other model of the same classes, stored in the same file. It selects the input
  // size, and its boxes are fused with this model's, because different architectures make different
  // errors.
  std::vector<Model> ensemble_members;
  // The SHA-256 of the file it was loaded from or saved to.
  std::string hash;
  // Set for an ONNX file. Such a model has no weights, so it cannot be trained or exported, and its
  // masks come from kDefaultModel.
  std::shared_ptr<const OnnxDetector> onnx;
};

// Records `source` in `model.sources`, and each of its terms in `model.licence`, once.
void AddTrainingSource(Model& model, const TrainingSource& source);
// The same for a teacher or ensemble member called `name`, and for all of its own sources.
void AddTrainingSource(Model& model, const std::string& name, const Model& source);

// `name` is one of kBundledModels, a model file or an .onnx file. Throws InputError if it is
// missing, corrupt or written by a newer version. Needs no network connection.
[[nodiscard]] Model LoadModel(const std::string& name);

// Also sets the model's hash.
void SaveModel(Model& model, const std::filesystem::path& path);

}  // namespace vinea
