#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace vinea {

// Receives the serialized result of the task at the given index.
using TaskResultCallback = std::function<void(size_t, const std::string&)>;

// Runs `tasks` on remote workers. Calls the callback once for each result, serially and in any
// order, before it returns. Tasks and results are opaque byte strings.
using Cluster =
    std::function<void(const std::vector<std::string>& tasks, const TaskResultCallback&)>;

}  // namespace vinea
