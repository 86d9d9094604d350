#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "vinea/flow/sparse_flow.h"
#include "vinea/media/video_reader.h"

namespace vinea {

// Whether the image has no texture to track, as with a covered lens.
[[nodiscard]] bool IsBlank(const Pyramid& pyramid);

// The type of transition between consecutive frames.
enum class ShotTransition : uint8_t { kNone, kCut, kResized, kCovered, kStillCovered, kUncovered };

[[nodiscard]] ShotTransition ClassifyShotTransition(const Pyramid& from, const Pyramid& to,
                                                    const SparseFlow& flow);

// Whether every track must end there.
[[nodiscard]] inline bool IsShotBoundary(ShotTransition transition) {
  return transition != ShotTransition::kNone && transition != ShotTransition::kStillCovered;
}

// Merges transitions that are close in time into one warning.
class ShotBoundaryLog {
 public:
  // `transition` leads from the previous frame to `frame`.
  void Add(const Frame& frame, ShotTransition transition);

  // One message for each shot boundary, with its time.
  [[nodiscard]] std::vector<std::string> FormatWarnings() const;

 private:
  struct Span {
    ShotTransition cause = ShotTransition::kCut;
    int first_frame = 0;
    double from_s = 0;
    double to_s = 0;
  };
  std::vector<Span> spans_;
};

}  // namespace vinea
