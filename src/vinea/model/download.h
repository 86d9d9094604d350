#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include "vinea/core/progress.h"

namespace vinea {

class DownloadFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct HubFile {
  // For progress and notices.
  std::string name;
  std::string url;
  // Sent only after a 4xx response, and only to the host and port of `url`.
  std::string token;
  // If empty, the one that the hub states is checked.
  std::string sha256;
  // Holds the bytes received so far, so that the next run can resume. Removed once the download is
  // complete.
  std::filesystem::path partial_path;
};

struct DownloadedFile {
  std::string bytes;
  // The repository's commit hash, in hexadecimal. Empty if the hub states none.
  std::string commit_hash;
};

// Downloads `file` and verifies its size and hash. Follows redirects, resumes, and retries with
// exponential backoff. Throws DownloadFailed with the cause.
[[nodiscard]] DownloadedFile Download(const HubFile& file, const Context& context);

}  // namespace vinea
