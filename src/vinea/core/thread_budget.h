#pragma once

#include <memory>

namespace vinea {

// The number of cores available to this process, including a container's CPU quota.
[[nodiscard]] int GetAvailableThreadCount();

// Reduces `thread_count`, to at least 1, so that the threads' stacks and malloc arenas take at most
// half of the address space that is left under RLIMIT_AS (`ulimit -v`).
[[nodiscard]] int FitThreadCountToAddressSpace(int thread_count);

// During its lifetime, TBB and OpenCV share one pool of `thread_count` threads, including the
// caller's.
class ThreadBudget {
 public:
  explicit ThreadBudget(int thread_count);
  ThreadBudget(const ThreadBudget&) = delete;
  ThreadBudget& operator=(const ThreadBudget&) = delete;
  ~ThreadBudget();

 private:
  struct Limit;
  std::unique_ptr<Limit> limit_;
};

}  // namespace vinea
