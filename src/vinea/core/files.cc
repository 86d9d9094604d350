#include "vinea/core/files.h"

#include <fmt/ranges.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "vinea/core/error.h"

namespace vinea {
namespace {

// COCO's own training labels take 0.5 GB, and a COLMAP model of 20,000 frames nearly all of this.
constexpr uintmax_t kMaxFileBytes = 4'000'000'000;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

}  // namespace

std::string ReadFile(const std::filesystem::path& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) throw InputError("{}: cannot be read: {}", path.string(), error.message());
  if (size > kMaxFileBytes) {
    throw InputError("{}: is past the limit of {} GB for a file other than a video. Split it.",
                     path.string(), kMaxFileBytes / 1'000'000'000);
  }
  const File file(std::fopen(path.c_str(), "rb"));
  std::string bytes(size, '\0');
  if (!file || std::fread(bytes.data(), 1, size, file.get()) != size) {
    throw InputError("{}: cannot be read: {}", path.string(),
                     std::generic_category().message(errno));
  }
  return bytes;
}

void WriteFileAtomically(const std::filesystem::path& path, std::string_view bytes) {
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path());
  const auto temporary_path =
      path.parent_path() / fmt::format(".{}.{}.partial", getpid(), gettid());
  const File file(std::fopen(temporary_path.c_str(), "wb"));
  // Without fsync, a power failure could leave an empty file under the new name.
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0 || (fsync(fileno(file.get())) != 0 && errno != EINVAL) ||
      std::rename(temporary_path.c_str(), path.c_str()) != 0) {
    const int error_number = errno;
    static_cast<void>(std::remove(temporary_path.c_str()));
    throw std::system_error(error_number, std::generic_category(),
                            path.string() + ": cannot be written");
  }
}

void WriteDirectoryAtomically(const std::filesystem::path& path,
                              const std::function<void(const std::filesystem::path&)>& fill) {
  const auto temporary_path = std::filesystem::path(path) += ".partial";
  std::filesystem::remove_all(temporary_path);
  std::filesystem::create_directories(temporary_path);
  fill(temporary_path);
  if (std::filesystem::exists(path)) {
    // Deletion is not atomic, and a partially deleted directory must not remain at `path`.
    const auto backup_path = std::filesystem::path(path) += ".old";
    std::filesystem::remove_all(backup_path);
    std::filesystem::rename(path, backup_path);
    std::filesystem::remove_all(backup_path);
  }
  std::filesystem::rename(temporary_path, path);
}

std::string ComputeSha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace vinea
