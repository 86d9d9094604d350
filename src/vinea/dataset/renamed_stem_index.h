#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace vinea {

// Matches the stems of label files and images that a tool has renamed. They may differ in letter
// case, percent-encoding or an image extension ("a.jpg.txt"), and one of the two may have Label
// Studio's prefix ("1a2b3c4d-a") or Roboflow's suffix ("a_jpg.rf.HASH").
class RenamedStemIndex {
 public:
  explicit RenamedStemIndex(std::span<const std::string> stems);

  // The indices into `stems` of all matches, in ascending order.
  [[nodiscard]] std::vector<size_t> FindMatches(const std::string& stem) const;

 private:
  std::unordered_multimap<std::string, size_t> by_stem_;
  std::unordered_multimap<std::string, size_t> by_original_stem_;
};

}  // namespace vinea
