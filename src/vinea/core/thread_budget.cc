#include "vinea/core/thread_budget.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>
#include <mutex>
#include <opencv2/core/parallel/parallel_backend.hpp>
#include <opencv2/core/utility.hpp>
#include <utility>
#include "vinea/core/address_space.h"

namespace vinea {
namespace {

// Replaces OpenCV's OpenMP threads, which spin between loops on cores that other stages need.
class TbbParallelBackend final : public cv::parallel::ParallelForAPI {
 public:
  void parallel_for(int tasks, FN_parallel_for_body_cb_t body, void* data) override {
    // Isolated, so that a thread that holds a lock cannot steal a task that needs the same lock.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(tbb::blocked_range(0, tasks), [&](const tbb::blocked_range<int>& range) {
        body(range.begin(), range.end(), data);
      });
    });
  }
  [[nodiscard]] int getThreadNum() const override {
    return std::max(0, tbb::this_task_arena::current_thread_index());
  }
  [[nodiscard]] int getNumThreads() const override { return thread_count_; }
  int setNumThreads(int thread_count) override { return thread_count_.exchange(thread_count); }
  [[nodiscard]] const char* getName() const override { return "vinea"; }

 private:
  std::atomic<int> thread_count_ = 1;
};

// The host program may use OpenCV itself, and run several commands concurrently.
struct OpenCvThreadState {
  std::mutex mutex;
  bool uses_tbb_backend = false;
  int budget_count = 0;
  int host_thread_count = 0;
} opencv_state;

}  // namespace

int GetAvailableThreadCount() {
  return std::min(cv::getNumberOfCPUs(), tbb::info::default_concurrency());
}

int FitThreadCountToAddressSpace(int thread_count) {
  // glibc reserves 64 MiB for a thread's malloc arena, and 8 MiB for its stack.
  constexpr uint64_t kBytesPerThread = uint64_t{72} << 20;
  const std::optional<uint64_t> limit = GetAddressSpaceLimitBytes();
  if (!limit) return thread_count;
  uint64_t mapped_page_count = 0;
  std::ifstream("/proc/self/statm") >> mapped_page_count;
  const uint64_t free_bytes =
      *limit - std::min<uint64_t>(*limit, mapped_page_count * getpagesize());
  return static_cast<int>(std::clamp<uint64_t>(free_bytes / 2 / kBytesPerThread, 1, thread_count));
}

struct ThreadBudget::Limit : tbb::global_control {
  using global_control::global_control;
};

ThreadBudget::ThreadBudget(int thread_count)
    : limit_(std::make_unique<Limit>(tbb::global_control::max_allowed_parallelism, thread_count)) {
  const std::scoped_lock lock(opencv_state.mutex);
  if (opencv_state.budget_count++ == 0) opencv_state.host_thread_count = cv::getNumThreads();
  if (!std::exchange(opencv_state.uses_tbb_backend, true)) {
    cv::parallel::setParallelForBackend(std::make_shared<TbbParallelBackend>(), false);
  }
  cv::setNumThreads(thread_count);
}

ThreadBudget::~ThreadBudget() {
  const std::scoped_lock lock(opencv_state.mutex);
  if (--opencv_state.budget_count == 0) cv::setNumThreads(opencv_state.host_thread_count);
}

}  // namespace vinea
