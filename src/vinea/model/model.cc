#include "vinea/model/model.h"

#include <fmt/ranges.h>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/json.h"
#include "vinea/dataset/dataset.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/model/onnx_import.h"
#include "vinea/model/program_directory.h"

namespace vinea {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Backbone, name, sha256)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainingSource, name, licence)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Model, architecture, backbone, classes, input_px, zoom,
                                   score_threshold, trained_on, licence, sources, ranges)

namespace {

constexpr int kFormatVersion = 2;
constexpr const char* kMetadataKey = "vinea";
constexpr std::string_view kEnsembleMemberPrefix = "partner.";

// The file holds its own SHA-256, computed with this placeholder in that field, so that any changed
// byte is detected.
const std::string kChecksumPlaceholder(64, '0');

std::string ReplaceChecksum(std::string file, const std::string& checksum,
                            const std::string& replacement) {
  const size_t index = file.find(checksum);
  return index == std::string::npos ? file : file.replace(index, checksum.size(), replacement);
}

void CheckMetadata(const Model& model, const std::string& name) {
  if (model.classes.empty() || model.input_px < 1 || model.input_px > Model::kMaxInputPx ||
      model.zoom <= 0 || model.zoom > 100 || model.score_threshold <= 0 ||
      model.score_threshold >= 1) {
    throw InputError("{}: damaged: its classes, input size or threshold are out of range", name);
  }
}

// Format version 1 has no `sources`.
Model ParseMetadata(nlohmann::json metadata) {
  metadata.emplace("sources", nlohmann::json::array());
  return metadata;
}

}  // namespace

void AddTrainingSource(Model& model, const TrainingSource& source) {
  if (!std::ranges::contains(model.sources, source)) model.sources.push_back(source);
  AppendLicence(model.licence, source.licence);
}

void AddTrainingSource(Model& model, const std::string& name, const Model& source) {
  for (const TrainingSource& inherited : source.sources) AddTrainingSource(model, inherited);
  AddTrainingSource(model,
                    {"model " + std::filesystem::path(name).filename().string(), source.licence});
}

Model LoadModel(const std::string& name) {
  const std::string extension = ToLowerCase(std::filesystem::path(name).extension());
  if (extension == ".pt" || extension == ".pth") {
    throw InputError(
        "{}: is a PyTorch checkpoint, which can run code when it is loaded, so vinea does not open "
        "it. Export it with `yolo export model=FILE.pt format=onnx`, and give the .onnx file",
        name);
  }
  const bool bundled = IsBundledModel(name);
  if (!bundled && !std::filesystem::exists(name)) {
    throw InputError("{}: no such model. Give a model file, or one of {}", name,
                     fmt::join(kBundledModels, ", "));
  }
  if (extension == ".onnx") {
    Model detector = ImportOnnxDetector(name);
    detector.sources = {
        {fmt::format("mask head of model {}", kDefaultModel), LoadModel(kDefaultModel).licence}};
    return detector;
  }
  const std::string bytes =
      ReadFile(bundled ? GetBundledDirectory() / "models" / (name + ".safetensors")
                       : std::filesystem::path(name));
  Safetensors file = ParseSafetensors(bytes, name);
  if (!file.metadata.contains(kMetadataKey)) {
    throw InputError("{}: holds weights, but is not a vinea model. `vinea train` makes one", name);
  }
  Model model;
  try {
    const auto metadata = ParseJson(file.metadata.at(kMetadataKey), name);
    if (const double version = metadata.at("format_version"); version > kFormatVersion) {
      throw InputError("{}: has format version {}, from a newer vinea. Upgrade vinea to use it",
                       name, version);
    }
    if (const std::string checksum = metadata.at("checksum");
        ComputeSha256(ReplaceChecksum(bytes, checksum, kChecksumPlaceholder)) != checksum) {
      throw InputError("{}: damaged: it does not match its checksum. Copy it again", name);
    }
    model = ParseMetadata(metadata);
    if (metadata.contains("partner")) {
      model.ensemble_members.push_back(ParseMetadata(metadata.at("partner")));
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{}: damaged: its description cannot be read: {}", name, error.what());
  }
  CheckMetadata(model, name);
  for (Model& member : model.ensemble_members) {
    CheckMetadata(member, name);
    for (auto& [key, tensor] : file.tensors) {
      if (key.starts_with(kEnsembleMemberPrefix))
        member.weights[key.substr(kEnsembleMemberPrefix.size())] = std::move(tensor);
    }
  }
  std::erase_if(file.tensors,
                [](const auto& entry) { return entry.first.starts_with(kEnsembleMemberPrefix); });
  model.weights = std::move(file.tensors);
  model.hash = ComputeSha256(bytes);
  return model;
}

void SaveModel(Model& model, const std::filesystem::path& path) {
  Safetensors file{.tensors = model.weights};
  nlohmann::json metadata = model;
  for (const Model& member : model.ensemble_members) {
    metadata["partner"] = member;
    for (const auto& [key, tensor] : member.weights)
      file.tensors[std::string(kEnsembleMemberPrefix) + key] = tensor;
  }
  metadata["format_version"] = kFormatVersion;
  metadata["checksum"] = kChecksumPlaceholder;
  file.metadata[kMetadataKey] = DumpJson(metadata);
  const std::string placeholder_bytes = SerializeSafetensors(file, Storage::kCompact);
  const std::string bytes =
      ReplaceChecksum(placeholder_bytes, kChecksumPlaceholder, ComputeSha256(placeholder_bytes));
  WriteFileAtomically(path, bytes);
  model.hash = ComputeSha256(bytes);
}

}  // namespace vinea
