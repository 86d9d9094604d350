#include "vinea/dataset/splits.h"

#include <fmt/ranges.h>

#include <set>

#include "vinea/core/error.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/text_row_reader.h"

namespace vinea {

namespace fs = std::filesystem;

std::string NormalizeSplitName(const std::string& name) {
  std::string lower_case = ToLowerCase(name);
  if (lower_case == "valid" || lower_case == "validation") return "val";
  if (lower_case == "training") return "train";
  if (lower_case == "testing") return "test";
  return lower_case;
}

bool IsStandardSplit(const std::string& name) {
  const std::string normalized = NormalizeSplitName(name);
  return normalized == "train" || normalized == "val" || normalized == "test";
}

std::vector<fs::path> ListSplitDirectories(const fs::path& directory) {
  std::vector<fs::path> directories = ListSubdirectories(directory);
  std::erase_if(directories,
                [](const fs::path& path) { return !IsStandardSplit(path.filename()); });
  return directories;
}

void SelectSplit(Dataset& dataset, const std::string& split) {
  std::set<std::string> splits;
  for (const AnnotatedImage& image : dataset.images) splits.insert(image.split);
  if (split.empty() || splits.size() < 2) return;
  std::set<std::string> equal_splits;
  std::set<std::string> prefixed_splits;
  for (const std::string& name : splits) {
    if (NormalizeSplitName(name) == NormalizeSplitName(split)) equal_splits.insert(name);
    if (ToLowerCase(name).starts_with(ToLowerCase(split))) prefixed_splits.insert(name);
  }
  const auto& selected = equal_splits.empty() ? prefixed_splits : equal_splits;
  if (selected.empty()) {
    throw InputError(
        "{}: has no split {:?}, only {}; take one of them with `vinea convert --split`",
        dataset.source.string(), split, splits);
  }
  std::erase_if(dataset.images,
                [&](const AnnotatedImage& image) { return !selected.contains(image.split); });
}

}  // namespace vinea
