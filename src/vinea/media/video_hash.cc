#include "vinea/media/video_hash.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <vector>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/fingerprint.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> ListTakeFiles(const Take& video) {
  std::vector<fs::path> files;
  for (const fs::path& path : video.GetPaths()) {
    std::error_code ignored;
    files.append_range(fs::is_directory(path, ignored) ? ListImageFiles(path) : std::vector{path});
  }
  return files;
}

[[noreturn]] void ThrowReadError(const fs::path& file) {
  throw InputError("{}: cannot be read: {}", file.string(), std::generic_category().message(errno));
}

// The result is meaningless once a stop is requested.
std::string HashFiles(const std::stop_token& stop, const Take& video) {
  std::string block(size_t{1} << 20, '\0');
  std::string hashes;
  for (const fs::path& file : ListTakeFiles(video)) {
    // Opening a pipe would block.
    if (std::error_code ignored; fs::is_other(file, ignored)) {
      throw InputError("{}: is not a regular file", file.string());
    }
    std::ifstream stream(file, std::ios::binary);
    while (stream) {
      if (stop.stop_requested()) return "";
      stream.read(block.data(), std::ssize(block));
      hashes += ComputeSha256(std::string_view(block).substr(0, stream.gcount()));
    }
    // An unreadable image in a directory is skipped and reported during counting.
    if (!stream.eof() && std::ranges::contains(video.GetPaths(), file)) ThrowReadError(file);
  }
  return ComputeSha256(hashes);
}

}  // namespace

std::string ComputeVideoHash(const Take& video) { return HashFiles({}, video); }

AsyncVideoHash::AsyncVideoHash(const Take& video) {
  std::packaged_task<std::string(const std::stop_token&, const Take&)> task(HashFiles);
  hash_ = task.get_future();
  thread_ = std::jthread(std::move(task), video);
}

std::string ComputeVideoFingerprint(const Take& video) {
  std::string fingerprint_input;
  for (const fs::path& file : ListTakeFiles(video))
    fingerprint_input += ComputeFileFingerprint(file);
  return ComputeSha256(fingerprint_input);
}

}  // namespace vinea
