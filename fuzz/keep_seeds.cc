// Preloaded into the tests, this copies each small file that vinea reads to $VINEA_SEEDS.

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <format>

extern "C" FILE* fopen(const char* filename, const char* modes) {
  namespace fs = std::filesystem;
  constexpr uintmax_t kMaxSeedBytes = 8192;
  static std::atomic<int> seed_count = 0;
  const fs::path file = filename;
  if (std::error_code ignored;
      std::string_view(modes) == "rb" && fs::file_size(file, ignored) <= kMaxSeedBytes) {
    const std::string name =
        std::format("{}-{:06}-{}", getpid(), ++seed_count, file.filename().string());
    fs::copy_file(file, fs::path(std::getenv("VINEA_SEEDS")) / name, ignored);
  }
  return reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"))(filename, modes);
}
