#include "vinea/infer/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "vinea/core/files.h"
#include "vinea/core/option_check.h"
#include "vinea/infer/nms.h"
#include "vinea/model/mask_head.h"
#include "vinea/model/onnx_export.h"
#include "vinea/model/onnx_layers.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;

}  // namespace

void ExportOptions::Check() const {
  CheckRange("min_score", min_score, 0, 1);
  if (masks && !apply_nms)
    throw OptionError("masks needs non-maximum suppression, since each box costs a mask");
}

std::string ExportOnnx(const Model& model, const ExportOptions& options, const Context& context) {
  options.Check();
  const Architecture& architecture = FindArchitecture(model.architecture);
  if (options.masks && !HasMaskHead(model))
    throw OptionError("masks needs a mask head, and this {} network has none", model.architecture);
  const Head head = options.masks ? Head::kBoxesAndMasks : Head::kBoxes;
  const bool int8 = options.int8.value_or(architecture.RunsInInt8() && !model.ranges.empty());
  const float min_score = options.min_score.value_or(model.score_threshold);
  std::optional<OnnxNmsOptions> nms_options;
  if (options.apply_nms) {
    nms_options = {.min_voting_score = GetMinVotingScore(min_score),
                   .min_score = std::max(min_score, GetMinVotingScore(min_score)),
                   .iou_threshold = static_cast<float>(SoftNmsOptions().iou_threshold),
                   .sigma = static_cast<float>(SoftNmsOptions().sigma),
                   .max_boxes = kMaxBoxes};
  }
  const std::string network = int8 && architecture.large_backbone
                                  ? QuantizeMatMuls(BuildOnnx(model, head, context, false))
                                  : BuildOnnx(model, head, context, int8);
  return BuildStandaloneOnnx(
      network, architecture, static_cast<int>(model.classes.size()), nms_options,
      {{"format_version", fmt::to_string(kFormatVersion)},
       {"architecture", model.architecture},
       {"classes", nlohmann::json(model.classes).dump()},
       {"precision", int8 ? "int8" : "float"},
       {"preprocessing",
        "Upright 8-bit sRGB as 1 x height x width x RGB, not normalised. Stretch it, without "
        "padding, to sides that are multiples of side_multiple_px and whose product is near the "
        "square of input_px. Boxes are left, top, right and bottom in those pixels."},
       {"side_multiple_px", fmt::to_string(2 * architecture.stride_px)},
       {"input_px", fmt::to_string(model.input_px)},
       {"object_px", fmt::to_string(model.zoom * architecture.object_px)},
       {"min_score", fmt::to_string(min_score)},
       {"score_threshold", fmt::to_string(std::max(min_score, model.score_threshold))},
       {"suppressed", fmt::to_string(options.apply_nms)},
       {"licence", model.licence},
       {"model_sha256", model.hash}});
}

std::optional<fs::path> WriteWithBackup(const fs::path& file, const std::string& bytes) {
  std::optional<fs::path> backup;
  if (fs::exists(file) && ReadFile(file) != bytes) {
    for (int number = 1; !backup || fs::exists(*backup); ++number) {
      backup = fs::path(file).replace_extension(fmt::format("earlier-{}.onnx", number));
    }
    fs::copy_file(file, *backup);
  }
  WriteFileAtomically(file, bytes);
  return backup;
}

}  // namespace vinea
