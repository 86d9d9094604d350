#include "vinea/core/fingerprint.h"

#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "vinea/core/error.h"

namespace vinea {

std::string ComputeFileFingerprint(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    throw InputError("{}: cannot be read: {}", path.string(),
                     std::generic_category().message(errno));
  }
  // A copy can preserve mtime, but not ctime.
  return HashValues(std::filesystem::absolute(path).string(), status.st_size, status.st_mtim.tv_sec,
                    status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace vinea
