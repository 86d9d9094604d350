#include "vinea/core/artifact_cache.h"

#include <gtest/gtest.h>

#include <stdexcept>

#include "vinea/core/error.h"
#include "vinea/core/fingerprint.h"
#include "vinea/core/testing.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

TEST(ArtifactCache, ComputesEachEntryOnceAndKeepsNoIncompleteEntry) {
  const ScopedTestDirectory directory;
  int fill_count = 0;
  const auto read_entry = [&](const char* common_inputs, const char* inputs) {
    const auto fill = [&](const fs::path& entry) {
      WriteFileAtomically(entry / "value", std::to_string(++fill_count));
      if (fill_count == 1) throw std::runtime_error("interrupted");
    };
    const ArtifactCache cache(directory / "cache", common_inputs);
    return ReadFile(cache.GetOrCompute("stage", inputs, fill) / "value");
  };
  EXPECT_THROW(read_entry("a", "bc"), std::runtime_error);
  EXPECT_EQ(read_entry("a", "bc"), "2");
  EXPECT_EQ(read_entry("ab", "c"), "3");
  EXPECT_EQ(read_entry("a", "b"), "4");
  EXPECT_EQ(read_entry("a", "bc"), "2");
}

TEST(ComputeFileFingerprint, ChangesWhenTheFileIsRewritten) {
  const ScopedTestDirectory directory;
  EXPECT_THROW(std::ignore = ComputeFileFingerprint(directory / "file"), InputError);
  WriteFileAtomically(directory / "file", "a");
  const std::string fingerprint = ComputeFileFingerprint(directory / "file");
  EXPECT_EQ(ComputeFileFingerprint(directory / "file"), fingerprint);
  WriteFileAtomically(directory / "file", "ab");
  EXPECT_NE(ComputeFileFingerprint(directory / "file"), fingerprint);
}

}  // namespace
}  // namespace vinea
