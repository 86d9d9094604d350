#include "vinea/media/take.h"

#include <fmt/ranges.h>

#include <ranges>
#include <set>
#include <system_error>

#include "vinea/core/error.h"

namespace vinea {

namespace fs = std::filesystem;

Take::Take(std::vector<fs::path> paths) : paths_(std::move(paths)) {
  if (paths_.empty()) throw InputError("A take needs at least one video file.");
  std::set<fs::path> canonical_paths;
  for (const fs::path& path : paths_) {
    // A missing file is reported when it is opened.
    std::error_code error;
    const fs::path canonical_path = fs::canonical(path, error);
    if (!error && !canonical_paths.insert(canonical_path).second) {
      throw InputError("{}: is listed twice. Give each file of a take once, in recording order.",
                       path.string());
    }
  }
}

std::string Take::ToString() const {
  const auto to_string = [](const fs::path& path) { return path.string(); };
  return fmt::to_string(fmt::join(paths_ | std::views::transform(to_string), " + "));
}

}  // namespace vinea
