#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "vinea/survey/sheet.h"
#include "vinea/survey/stretch_cache.h"
#include "vinea/survey/survey_options.h"

namespace vinea {

// A cluster precomputes the video hashes and counts, and stores them in the StretchCache. The
// survey then runs as on a single machine, with cache hits.

// Hashes the videos on the workers, so that no single machine reads all of them.
void HashOnCluster(const SurveySheet& sheet, const Cluster& cluster, StretchCache& cache,
                   const Context& context);

// Returns the number of jobs that were not cached, and were counted.
int CountOnCluster(std::span<const CountJob> jobs, const Model& model, const SurveyOptions& options,
                   const StretchCache& cache, const Context& context);

// Runs a hash or count task on a worker. `scratch_directory` must be empty. Throws InputError if
// the worker's vinea build, model or video differs from the survey's.
[[nodiscard]] std::string RunSurveyTask(const std::string& task,
                                        const std::filesystem::path& scratch_directory,
                                        const CountWriter& write_count, Context context);

}  // namespace vinea
