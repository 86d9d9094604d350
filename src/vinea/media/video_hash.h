#pragma once

#include <future>
#include <string>
#include <thread>

#include "vinea/media/take.h"

namespace vinea {

// A hash of all the bytes of the take's files and frames, in their order. It does not depend on
// their paths. Throws InputError if it cannot be read.
[[nodiscard]] std::string ComputeVideoHash(const Take& video);

// Runs ComputeVideoHash() on its own thread, so that a large file is read from disk once, beside
// the decoder. The destructor cancels it.
class AsyncVideoHash {
 public:
  explicit AsyncVideoHash(const Take& video);

  // Waits for the hash, or throws as ComputeVideoHash() does.
  [[nodiscard]] const std::string& Get() const { return hash_.get(); }

 private:
  std::shared_future<std::string> hash_;
  std::jthread thread_;
};

// A cheap hash of the same files' sizes and timestamps, which changes whenever one is modified.
[[nodiscard]] std::string ComputeVideoFingerprint(const Take& video);

}  // namespace vinea
