#pragma once

#include <filesystem>
#include <optional>

#include "vinea/core/device.h"

namespace vinea {

// A wheel has no LibTorch. It records the PyTorch release that its trainer needs in
// `torch_version.txt` in `library_directory`, and its Python code exports VINEA_TORCH_DIRECTORY.
// Returns that PyTorch's libtorch.so, or nullopt for other installations, whose trainer links its
// own. Throws InputError, naming the pip command, if PyTorch is absent or another release.
[[nodiscard]] std::optional<std::filesystem::path> FindPyTorchLibrary(
    const std::filesystem::path& library_directory);

// Throws InputError as above, or if LibTorch cannot use `device`. Commands that train call this
// before they do any work.
void CheckTrainingAvailable(Device device);

extern "C" bool VineaHasCuda();

}  // namespace vinea
