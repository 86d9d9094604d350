// Process-wide settings are made here, since the library must leave those of its host unchanged.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <exception>
#include <opencv2/core/utils/logger.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "vinea/cli/program.h"
#include "vinea/core/address_space.h"
#include "vinea/core/allocator.h"

// OpenCV and LibTorch load LLVM's OpenMP runtime, which registers itself before main() in a mapped
// file in /dev/shm. That raises SIGBUS if /dev/shm is full, and the file outlives a killed process.
// The runtime has no option against it, so this overrides libc's function with an anonymous file.
extern "C" int shm_open(const char* name, int oflag, mode_t mode) {
  if (!std::string_view(name).starts_with("/__KMP_REGISTERED_LIB_")) {
    return reinterpret_cast<decltype(&shm_open)>(dlsym(RTLD_NEXT, "shm_open"))(name, oflag, mode);
  }
  if ((oflag & O_CREAT) != 0) return memfd_create(name, MFD_CLOEXEC);
  errno = ENOENT;
  return -1;
}

namespace {

// Each frame, and each training step, frees and allocates the same large buffers.
void ConfigureAllocator(std::string_view command) {
  constexpr std::array<std::string_view, 3> kTrainingCommands = {"adapt", "experiments", "train"};
  vinea::SetMallocTrimThreshold(std::ranges::contains(kTrainingCommands, command) ? 1024 : 64);
}

// LibTorch's kernels dereference null when an allocation fails, which RLIMIT_AS makes possible.
void ReportSegfaultsUnderAddressSpaceLimit() {
  if (!vinea::GetAddressSpaceLimitBytes()) return;
  std::ignore = std::signal(SIGSEGV, [](int) {
    constexpr std::string_view kMessage =
        "vinea: segmentation fault, probably because it is out of memory. Raise `ulimit -v`.\n";
    static std::atomic_flag is_reporting;
    while (is_reporting.test_and_set()) pause();
    std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    _exit(1);
  });
}

}  // namespace

int main(int argc, char** argv) {
  ConfigureAllocator(argc > 1 ? argv[1] : "");
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  std::set_terminate(vinea::cli::ExitOnUncaughtException);
  ReportSegfaultsUnderAddressSpaceLimit();
  return vinea::cli::RunProgram(std::vector<std::string>(argv + 1, argv + argc));
}
