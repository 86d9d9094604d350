#pragma once

#include <ATen/Parallel.h>

#include <future>

namespace vinea {

// UseOneTorchThread() also changes the default for new threads, and the host program may use
// PyTorch. This restores the default from a separate thread, so that the training threads keep a
// count of 1.
class ThreadCountGuard {
 public:
  ThreadCountGuard() = default;
  ThreadCountGuard(const ThreadCountGuard&) = delete;
  ThreadCountGuard& operator=(const ThreadCountGuard&) = delete;
  ~ThreadCountGuard() { std::async(std::launch::async, at::set_num_threads, thread_count_).wait(); }

 private:
  int thread_count_ = std::async(std::launch::async, at::get_num_threads).get();
};

}  // namespace vinea
