#include "vinea/dataset/temporary_directory.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNamePrefix = "vinea-zip-";

int OpenDirectory(const fs::path& path) {
  return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// Removes this user's directories whose watchdog died with their process, as in a power failure.
// An owner locks its directory before it writes, so an empty one may still be in use.
void RemoveStaleDirectories(const fs::path& parent) {
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(parent, ignored)) {
    if (!path.filename().native().starts_with(kNamePrefix)) continue;
    const int descriptor = OpenDirectory(path);
    if (descriptor < 0) continue;
    struct stat status{};
    if (fstat(descriptor, &status) == 0 && status.st_uid == geteuid() &&
        !fs::is_empty(path, ignored) && flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
      fs::remove_all(path, ignored);
    }
    close(descriptor);
  }
}

class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(const fs::path& parent) {
    std::string name = (parent / kNamePrefix).string() + "XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), name);
    }
    path_ = name;
    lock_ = OpenDirectory(path_);
    flock(lock_, LOCK_EX);
    StartWatchdog();
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
    shutdown(sockets_[0], SHUT_WR);
    if (watchdog_pid_ > 0) waitpid(watchdog_pid_, nullptr, 0);
    close(sockets_[0]);
    close(lock_);
  }

  [[nodiscard]] const fs::path& GetPath() const { return path_; }

 private:
  // No handler runs on SIGKILL. A shell in a session of its own waits for the end of a socket that
  // the kernel closes with this process.
  void StartWatchdog() {
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets_.data()) != 0) return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, sockets_[1], STDIN_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    std::array<std::string, 4> arguments = {"sh", "-c", R"(read -r _; command -p rm -rf -- "$0")",
                                            path_.string()};
    const std::array<char*, 5> argv = {arguments[0].data(), arguments[1].data(),
                                       arguments[2].data(), arguments[3].data(), nullptr};
    const std::array<char*, 1> environment = {nullptr};
    if (posix_spawn(&watchdog_pid_, "/bin/sh", &actions, &attributes, argv.data(),
                    environment.data()) != 0) {
      watchdog_pid_ = -1;
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(sockets_[1]);
  }

  fs::path path_;
  int lock_ = -1;
  std::array<int, 2> sockets_ = {-1, -1};
  pid_t watchdog_pid_ = -1;
};

}  // namespace

std::shared_ptr<const fs::path> CreateTemporaryDirectory() {
  const fs::path parent = fs::canonical(fs::temp_directory_path());
  RemoveStaleDirectories(parent);
  const auto directory = std::make_shared<TemporaryDirectory>(parent);
  return {directory, &directory->GetPath()};
}

}  // namespace vinea
