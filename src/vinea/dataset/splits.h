#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "vinea/dataset/dataset.h"

namespace vinea {

// In lower case, with "valid" and "validation" as "val", "training" as "train" and "testing" as
// "test".
[[nodiscard]] std::string NormalizeSplitName(const std::string& name);

// Whether the normalized name is "train", "val" or "test".
[[nodiscard]] bool IsStandardSplit(const std::string& name);

// The subdirectories that are named as standard splits.
[[nodiscard]] std::vector<std::filesystem::path> ListSplitDirectories(
    const std::filesystem::path& directory);

// Keeps the images of `split`, or else those of splits that begin with it, such as "val2017". Has
// no effect if `split` is empty or the dataset has only one. Throws InputError if none matches.
void SelectSplit(Dataset& dataset, const std::string& split);

}  // namespace vinea
