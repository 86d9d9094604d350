#pragma once

#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "vinea/server/serve_survey.h"
#include "vinea/server/survey_directory.h"
#include "vinea/survey/sheet.h"

namespace vinea {

// Keeps results/ up to date with a directory's sheet and corrections, and adapts the model on
// request. It has no queue of its own: after a kill, the files show what is left to do. Only
// RunPendingJobs() is not thread-safe.
class JobRunner {
 public:
  JobRunner(SurveyDirectory& directory, const ServeOptions& options, const Context& context);

  // Runs the jobs if the inputs have changed since the last run, but not since the previous call.
  void RunPendingJobs();
  void RequestAdaptation();
  void RequestRetry() { ++retry_count_; }

  // The progress, the errors and the last result, for templates/serve.js.
  [[nodiscard]] nlohmann::json DescribeStatus() const;
  // Returns nullopt unless `path`, relative to the directory, is a published file under results/.
  [[nodiscard]] std::optional<std::string> ReadResultFile(const std::string& path) const;

 private:
  [[nodiscard]] std::string ComputeInputFingerprint() const;
  [[nodiscard]] std::string GetModelSource() const;
  void SetStatus(const char* key, nlohmann::json value);
  void RunAdaptation(const SurveySheet& sheet);
  [[nodiscard]] nlohmann::json UpdateResults(SurveySheet sheet);

  SurveyDirectory& directory_;
  const ServeOptions& options_;
  Context context_;
  std::atomic<int> retry_count_ = 0;
  std::string polled_fingerprint_;
  // Guards the members below, and the publication of results/.
  mutable std::mutex mutex_;
  std::string finished_fingerprint_;
  nlohmann::json status_;
};

}  // namespace vinea
