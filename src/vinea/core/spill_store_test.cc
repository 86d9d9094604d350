#include "vinea/core/spill_store.h"

#include <gtest/gtest.h>

#include <vector>

namespace vinea {
namespace {

TEST(SpillStore, ReadersReturnTheBytesFromMemoryAndFromTheFile) {
  const std::vector<std::string> items = {"memory", std::string("fi\0le", 5), "", "second in file"};
  std::vector<SpillStore::Reader> readers;
  {
    SpillStore store(/*memory_budget_bytes=*/8);
    for (const std::string& item : items) readers.push_back(store.Store(item));
  }
  for (size_t i = items.size(); i-- > 0;) EXPECT_EQ(readers[i](), items[i]);
}

}  // namespace
}  // namespace vinea
