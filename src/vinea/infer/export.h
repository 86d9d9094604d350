#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "vinea/core/progress.h"
#include "vinea/model/model.h"

namespace vinea {

struct ExportOptions {
  // By default, as vinea runs the model.
  std::optional<bool> int8;
  // By default, the model's threshold.
  std::optional<float> min_score;
  // If false, the graph outputs every candidate box, and has no Loop node.
  bool apply_nms = true;
  // Adds the mask head, which gives a mask for each box.
  bool masks = false;

  // Throws OptionError.
  void Check() const;
};

// An ONNX file equivalent to one forward pass of the model's own network. Ensemble members are
// omitted.
[[nodiscard]] std::string ExportOnnx(const Model& model, const ExportOptions& options,
                                     const Context& context);

// Writes `bytes` to `file`. If it existed with other contents, returns the path of its backup.
std::optional<std::filesystem::path> WriteWithBackup(const std::filesystem::path& file,
                                                     const std::string& bytes);

}  // namespace vinea
