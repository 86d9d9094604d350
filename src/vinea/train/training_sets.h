#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "vinea/dataset/dataset.h"
#include "vinea/model/trainer.h"

// From datasets to a training job, for both `train` and `adapt`.

namespace vinea {

// Of a dataset with several splits, reads the training one. Throws InputError if it has no boxes,
// or an image is missing or of another size.
[[nodiscard]] TrainingSet ReadTrainingSet(const std::filesystem::path& path, bool masks = true);

// The same for any dataset or directory of images. Without boxes, its images are negatives.
[[nodiscard]] TrainingSet ReadTrainingImages(const std::filesystem::path& path, bool masks = true);

// The validation split of a dataset. Without one, returns all images if `use_all_if_unsplit`, and
// otherwise an empty dataset.
[[nodiscard]] Dataset ReadValidationSplit(const std::filesystem::path& path,
                                          bool use_all_if_unsplit);

// Includes the parent directory, as in "wgisd/train.txt", since file names are rarely unique.
[[nodiscard]] std::string GetDatasetName(const std::filesystem::path& path);

// The record of the input at `path`, with the terms that it states and those that the user gave.
[[nodiscard]] TrainingSource MakeTrainingSource(const std::filesystem::path& path,
                                                std::string dataset_licence,
                                                const std::string& user_licence);

// The annotations that are not crowds.
[[nodiscard]] int64_t CountObjects(const Dataset& dataset);

// Whether the set is labeled, and has an object.
[[nodiscard]] bool HasLabels(const TrainingSet& set);

// Remaps the sets' categories to one list of classes. Single-class sets are treated as the same
// class regardless of its name, since some formats store none.
[[nodiscard]] std::vector<std::string> MergeClassLists(std::vector<TrainingSet>& sets);

// Sets the classes of `job.start` from `job.sets`, and its initial input size from the first set
// with boxes. Throws InputError if no set has boxes.
void FitModelToSets(TrainingJob& job);

}  // namespace vinea
