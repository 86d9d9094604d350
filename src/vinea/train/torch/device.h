#pragma once

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <c10/core/ScalarType.h>

namespace vinea {

// bfloat16 where the CPU multiplies it natively. Elsewhere it would be emulated, and slower.
[[nodiscard]] inline at::ScalarType GetFastestCpuPrecision() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bf16")) return at::kBFloat16;
#endif
  return at::kFloat;
}

// From pinned memory, a copy to a GPU does not wait for the kernels that are queued before it.
[[nodiscard]] inline at::Tensor CopyToDevice(const at::Tensor& tensor, at::Device device) {
  if (tensor.device() == device) return tensor;
  return tensor.pin_memory().to(device, tensor.scalar_type(), /*non_blocking=*/true);
}

// Disables intra-op parallelism on the calling thread. LibTorch's worker threads spin while idle,
// and would compete for cores with the threads that have work.
inline void UseOneTorchThread() {
  thread_local bool is_configured = false;
  if (is_configured) return;
  at::internal::lazy_init_num_threads();
  at::set_num_threads(1);
  is_configured = true;
}

}  // namespace vinea
