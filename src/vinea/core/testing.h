#pragma once

// Test support for *_test.cc files.

#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

namespace vinea {

// A new, empty directory that the destructor removes.
class ScopedTestDirectory {
 public:
  ScopedTestDirectory() {
    std::string name = (std::filesystem::temp_directory_path() / "vinea-test-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category());
    path_ = name;
  }
  ScopedTestDirectory(const ScopedTestDirectory&) = delete;
  ScopedTestDirectory& operator=(const ScopedTestDirectory&) = delete;
  ~ScopedTestDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& GetPath() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// The checkout's root directory. The build defines it for tests.
const char* GetSourceDirectory();

inline std::filesystem::path GetSourcePath(const std::filesystem::path& relative_path) {
  return GetSourceDirectory() / relative_path;
}

// The real images and clips, which are not in the repository. A test skips where it is absent.
inline std::filesystem::path GetRealDataDirectory() { return GetSourcePath("../shared/data"); }

}  // namespace vinea
