#pragma once

#include <malloc.h>

namespace vinea {

// Keeps up to `megabytes` of freed heap in the process. Returning each large block to the kernel
// and faulting it in again costs more than converting a frame.
inline void SetMallocTrimThreshold(int megabytes) {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, megabytes << 20);
}

// Small long-lived allocations, such as tracks, fragment the heap between frame buffers. Over an
// hour of video the fragmentation would be half of the memory.
inline void TrimHeap() { malloc_trim(0); }

}  // namespace vinea
