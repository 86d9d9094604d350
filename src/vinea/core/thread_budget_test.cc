#include "vinea/core/thread_budget.h"

#include <gtest/gtest.h>

#include <mutex>
#include <opencv2/core/utility.hpp>
#include <set>
#include <thread>

namespace vinea {
namespace {

TEST(ThreadBudgetTest, LimitsOpenCvThreadCount) {
  for (const size_t thread_count : {1, 2}) {
    const ThreadBudget budget(static_cast<int>(thread_count));
    std::mutex mutex;
    std::set<std::thread::id> workers;
    int iteration_count = 0;
    cv::parallel_for_({0, 100'000}, [&](const cv::Range& range) {
      const std::scoped_lock lock(mutex);
      workers.insert(std::this_thread::get_id());
      iteration_count += range.size();
    });
    EXPECT_EQ(iteration_count, 100'000);
    EXPECT_LE(workers.size(), thread_count);
  }
}

}  // namespace
}  // namespace vinea
