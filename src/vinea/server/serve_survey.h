#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "vinea/core/progress.h"
#include "vinea/model/model.h"

namespace vinea {

struct ServeOptions {
  // The address or name to listen on.
  std::string host = "127.0.0.1";
  // 0 selects a free port.
  int port = 8470;
  // The limit for one uploaded video.
  double max_upload_gb = 16;
  // The model that counts until it has been adapted.
  std::string model = kDefaultModel;
  // As AdaptOptions::steps and AdaptOptions::image_budget.
  std::optional<int> steps;
  std::optional<int> pictures;

  // Throws OptionError.
  void Check() const;
};

struct ServeCallbacks {
  // Receives the URL, with its token, once the server is listening.
  std::function<void(const std::string&)> on_start;
  // Called several times a second while no job runs. It throws to stop the server, as
  // Context::progress does during a job.
  std::function<void()> on_idle;
};

// Serves the survey in `directory` to browsers, and runs its jobs on the calling thread. Throws
// InputError if the directory or the port is unavailable.
[[noreturn]] void ServeSurvey(const std::filesystem::path& directory, const ServeOptions& options,
                              const ServeCallbacks& callbacks, const Context& context);

}  // namespace vinea
