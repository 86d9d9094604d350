#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace vinea {

// One continuous recording: a video file or a directory of frames, or several in playback order,
// such as an action camera's chapters. A single path converts to a Take implicitly.
class Take {
 public:
  // NOLINTNEXTLINE(*-explicit-constructor): a path is a take of one file.
  Take(std::filesystem::path path) : paths_{std::move(path)} {}
  // Throws InputError if `paths` is empty or lists one file twice.
  explicit Take(std::vector<std::filesystem::path> paths);

  [[nodiscard]] const std::vector<std::filesystem::path>& GetPaths() const { return paths_; }
  // The paths joined by " + ", for messages.
  [[nodiscard]] std::string ToString() const;

 private:
  std::vector<std::filesystem::path> paths_;
};

}  // namespace vinea
