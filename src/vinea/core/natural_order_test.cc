#include "vinea/core/natural_order.h"

#include <gtest/gtest.h>

#include <vector>

namespace vinea {
namespace {

TEST(NaturalLessTest, ComparesDigitRunsNumericallyAndIgnoresCase) {
  const std::vector<std::string_view> names{"",
                                            "0",
                                            "01",
                                            "1",
                                            "2",
                                            "a",
                                            "A1",
                                            "a1",
                                            "a1.jpg",
                                            "a2",
                                            "a010",
                                            "a99999999999999999999998",
                                            "a99999999999999999999999",
                                            "B",
                                            "é"};
  for (size_t i = 0; i < names.size(); ++i) {
    for (size_t j = 0; j < names.size(); ++j) {
      EXPECT_EQ(NaturalLess(names[i], names[j]), i < j) << names[i] << " " << names[j];
    }
  }
}

}  // namespace
}  // namespace vinea
