#include "vinea/core/spill_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

namespace vinea {

struct SpillStore::File {
  File() {
    descriptor = mkostemp(path.data(), O_CLOEXEC);
    Check(descriptor >= 0);
    unlink(path.c_str());
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor); }

  void Check(bool is_success) const {
    if (is_success) return;
    // A partial write sets no errno.
    throw std::system_error(
        errno != 0 ? errno : ENOSPC, std::generic_category(),
        "cannot use the temporary file " + path + "; set TMPDIR to another directory");
  }

  std::string path = std::filesystem::temp_directory_path() / "vinea-XXXXXX";
  int descriptor = -1;
  off_t size = 0;
};

SpillStore::Reader SpillStore::Store(std::string bytes) {
  if (bytes.size() <= memory_budget_bytes_) {
    memory_budget_bytes_ -= bytes.size();
    return [stored = std::make_shared<const std::string>(std::move(bytes))] { return *stored; };
  }
  if (!file_) file_ = std::make_shared<File>();
  const off_t offset = file_->size;
  errno = 0;
  file_->Check(pwrite(file_->descriptor, bytes.data(), bytes.size(), offset) == std::ssize(bytes));
  file_->size += std::ssize(bytes);
  return [file = file_, offset, size = bytes.size()] {
    std::string stored(size, '\0');
    file->Check(pread(file->descriptor, stored.data(), size, offset) == std::ssize(stored));
    return stored;
  };
}

}  // namespace vinea
