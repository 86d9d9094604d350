#include "vinea/train/checkpoint.h"

#include <fmt/ranges.h>

#include <array>
#include <ranges>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"

namespace vinea {
namespace {

// Version 2 adds the validation rounds, so a file of version 1 reads as one without any.
constexpr std::array kFormatVersions = {"1", "2"};
constexpr const char* kLossesKey = "losses";
// A row for each round: its step, then the AP50 of each set.
constexpr const char* kRoundsKey = "rounds";
constexpr std::string_view kBestPrefix = "best.";

// The path of a checkpoint while a run with another fingerprint uses its directory.
std::filesystem::path GetBackupPath(const std::filesystem::path& path,
                                    const std::string& fingerprint) {
  return fmt::format("{}.{}", path.string(), ComputeSha256(fingerprint));
}

std::optional<Safetensors> ReadCheckpointFile(const std::filesystem::path& path,
                                              const Context& context) {
  if (!std::filesystem::exists(path)) return std::nullopt;
  Safetensors file;
  try {
    file = ParseSafetensors(ReadFile(path), path.string());
  } catch (const InputError&) {
    context.notify(fmt::format("The checkpoint {} is corrupt, and is ignored.", path.string()));
    return std::nullopt;
  }
  if (!std::ranges::contains(kFormatVersions, file.metadata["format_version"])) {
    throw InputError(
        "{}: is a checkpoint of a newer vinea. Update vinea, or choose another directory",
        path.string());
  }
  return file;
}

}  // namespace

std::string ComputeFingerprint(const std::vector<Annotation>& labels) {
  std::string text;
  for (const Annotation& label : labels) {
    text += fmt::format(" {} {} {} {} {} {} {} {}", label.box.x, label.box.y, label.box.width,
                        label.box.height, label.category, label.crowd, label.score.value_or(1),
                        label.mask ? ComputeSha256(fmt::format("{}", label.mask->runs)) : "");
  }
  return text;
}

std::string ComputeFingerprint(const Dataset& dataset) {
  std::string text;
  for (const AnnotatedImage& image : dataset.images) {
    text += "\n" + ComputeSha256(ReadFile(image.path)) + ComputeFingerprint(image.annotations);
  }
  return text;
}

std::string ComputeFingerprint(const TrainingJob& job, uint64_t seed) {
  const TrainOptions& options = job.options;
  std::string text = fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", seed, job.start.architecture,
      job.start.backbone.name, job.start.classes.size(), options.steps,
      options.learning_rate.value_or(FindArchitecture(job.start.architecture).learning_rate),
      options.backbone_rate_fraction, options.rendered_fraction, options.scale_jitter,
      options.photometric_jitter, options.paste_probability, options.cached_sample_count,
      options.masks, options.shape_probability, options.mosaic_probability.value_or(-1));
  // Omitted at their defaults, so that checkpoints from before these options keep their
  // fingerprint.
  const auto format_optimizer_options = [](const TrainOptions& values) {
    return fmt::format(" {} {} {} {} {} {}", values.batch, values.sample_px.value_or(0),
                       std::to_underlying(values.optimizer), values.final_rate_fraction,
                       values.momentum, values.weight_decay.value_or(-1));
  };
  if (format_optimizer_options(options) != format_optimizer_options({}))
    text += format_optimizer_options(options);
  if (options.micro_batch || options.ema_decay > 0 || options.lora_rank > 0) {
    text += fmt::format(" {} {} {}", options.micro_batch.value_or(0), options.ema_decay,
                        options.lora_rank);
  }
  if (job.teacher) {
    text += fmt::format(" {} {} {}", job.teacher->hash, options.distillation_weight,
                        options.feature_weight);
  }
  text += ComputeSha256(SerializeSafetensors({job.start.weights}, Storage::kExact));
  // A local backbone's contents can change while its path stays the same.
  if (const auto backbone_path =
          std::filesystem::path(job.start.backbone.name) / "model.safetensors";
      backbone_path.has_parent_path() && std::filesystem::exists(backbone_path)) {
    text += ComputeSha256(ReadFile(backbone_path));
  }
  for (const TrainingSet& set : job.sets) {
    text += fmt::format("\n{}{}", set.weight, set.labeled ? "" : " unlabelled");
    text += ComputeFingerprint(set.dataset);
  }
  return ComputeSha256(text);
}

void WriteCheckpoint(const Checkpoint& checkpoint, const std::string& fingerprint,
                     const std::filesystem::path& path) {
  Safetensors file{checkpoint.tensors,
                   {{"format_version", kFormatVersions.back()},
                    {"fingerprint", fingerprint},
                    {"validation", checkpoint.validation_fingerprint}}};
  for (const auto& [name, tensor] : checkpoint.best_weights) {
    file.tensors[std::string(kBestPrefix) + name] = tensor;
  }
  for (const ValidationRound& round : checkpoint.rounds) {
    Tensor& rows = file.tensors[kRoundsKey];
    rows.shape = {std::ssize(checkpoint.rounds), 1 + std::ssize(round.ap50)};
    rows.values.push_back(static_cast<float>(round.step));
    rows.values.append_range(round.ap50);
  }
  file.tensors[kLossesKey] = {{std::ssize(checkpoint.losses)}, checkpoint.losses};
  WriteFileAtomically(path, SerializeSafetensors(file, Storage::kExact));
}

std::optional<Checkpoint> ReadCheckpoint(const std::filesystem::path& path,
                                         const std::string& fingerprint, const Context& context) {
  std::optional<Safetensors> file = ReadCheckpointFile(path, context);
  const bool is_mismatch = file && file->metadata["fingerprint"] != fingerprint;
  // Keeps the other run's checkpoint, so that a mistyped command does not discard hours of
  // training.
  if (is_mismatch)
    std::filesystem::rename(path, GetBackupPath(path, file->metadata["fingerprint"]));
  if (is_mismatch || !file) file = ReadCheckpointFile(GetBackupPath(path, fingerprint), context);
  if (!file) {
    if (is_mismatch) {
      context.notify(
          "The checkpoint was made from other inputs or options, so training restarts from step "
          "0.");
    }
    return std::nullopt;
  }
  Checkpoint checkpoint{.validation_fingerprint = file->metadata["validation"]};
  for (auto& [name, tensor] : file->tensors) {
    if (name == kLossesKey) {
      checkpoint.losses = std::move(tensor.values);
    } else if (name == kRoundsKey && tensor.shape.size() == 2 && tensor.shape[1] > 1) {
      for (const auto row : std::views::chunk(tensor.values, tensor.shape[1])) {
        checkpoint.rounds.push_back({static_cast<int>(row.front()), {row.begin() + 1, row.end()}});
      }
    } else if (name.starts_with(kBestPrefix)) {
      checkpoint.best_weights[name.substr(kBestPrefix.size())] = std::move(tensor);
    } else {
      checkpoint.tensors[name] = std::move(tensor);
    }
  }
  context.notify(fmt::format("Resuming training from step {}.", checkpoint.losses.size()));
  return checkpoint;
}

}  // namespace vinea
