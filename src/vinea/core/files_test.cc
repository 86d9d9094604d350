#include "vinea/core/files.h"

#include <gtest/gtest.h>

#include <iterator>
#include <stdexcept>

#include "vinea/core/testing.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

TEST(WriteDirectoryAtomically, ReplacesDirectoryOnlyOnSuccess) {
  const ScopedTestDirectory directory;
  const fs::path path = directory / "stages/one";
  WriteFileAtomically(path / "old", "1");
  const auto interrupted_fill = [](const fs::path& temporary_path) {
    WriteFileAtomically(temporary_path / "half", "2");
    throw std::runtime_error("interrupted");
  };
  EXPECT_THROW(WriteDirectoryAtomically(path, interrupted_fill), std::runtime_error);
  EXPECT_EQ(ReadFile(path / "old"), "1");
  EXPECT_FALSE(fs::exists(path / "half"));

  WriteDirectoryAtomically(path, [](const fs::path& to) { WriteFileAtomically(to / "new", "3"); });
  EXPECT_EQ(ReadFile(path / "new"), "3");
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(directory / "stages"), {}), 2);
}

}  // namespace
}  // namespace vinea
