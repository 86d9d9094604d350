#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

namespace vinea {

// Holds byte strings in memory up to a budget, and the rest in an unnamed temporary file.
class SpillStore {
 public:
  // Returns the stored bytes. It is thread-safe, and may outlive the store.
  using Reader = std::function<std::string()>;

  SpillStore() = default;
  explicit SpillStore(size_t memory_budget_bytes) : memory_budget_bytes_(memory_budget_bytes) {}

  // Throws std::system_error if the temporary file cannot be written.
  [[nodiscard]] Reader Store(std::string bytes);

 private:
  struct File;
  // What is left of the budget.
  size_t memory_budget_bytes_ = size_t{16} << 20;
  std::shared_ptr<File> file_;
};

}  // namespace vinea
