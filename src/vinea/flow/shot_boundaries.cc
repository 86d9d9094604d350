#include "vinea/flow/shot_boundaries.h"

#include <fmt/format.h>

#include <algorithm>

namespace vinea {
namespace {

constexpr double kMinTexturedFraction = 0.003;
// Relative to the textured fraction. A brisk walk at 10 Hz has 0.2 or more, and unrelated images
// have under 0.02.
constexpr double kMinCoherence = 0.05;
constexpr double kMergeIntervalS = 0.5;

}  // namespace

bool IsBlank(const Pyramid& pyramid) { return pyramid.textured_fraction < kMinTexturedFraction; }

ShotTransition ClassifyShotTransition(const Pyramid& from, const Pyramid& to,
                                      const SparseFlow& flow) {
  if (from.frame_size != to.frame_size) return ShotTransition::kResized;
  const bool was_covered = IsBlank(from);
  if (IsBlank(to)) return was_covered ? ShotTransition::kStillCovered : ShotTransition::kCovered;
  if (was_covered) return ShotTransition::kUncovered;
  return flow.ComputeCoherence() <
                 kMinCoherence * std::max(from.textured_fraction, to.textured_fraction)
             ? ShotTransition::kCut
             : ShotTransition::kNone;
}

void ShotBoundaryLog::Add(const Frame& frame, ShotTransition transition) {
  if (transition == ShotTransition::kNone) return;
  const ShotTransition cause =
      transition == ShotTransition::kCut || transition == ShotTransition::kResized
          ? transition
          : ShotTransition::kCovered;
  const bool is_continuation =
      transition == ShotTransition::kStillCovered || transition == ShotTransition::kUncovered;
  if (spans_.empty() || (!is_continuation && frame.time_s - spans_.back().to_s > kMergeIntervalS)) {
    spans_.push_back({cause, frame.number, frame.time_s, frame.time_s});
  }
  spans_.back().to_s = frame.time_s;
  // A hand that starts to cover the lens is initially classified as a cut.
  if (cause != ShotTransition::kCut) spans_.back().cause = cause;
}

std::vector<std::string> ShotBoundaryLog::FormatWarnings() const {
  std::vector<std::string> warnings;
  warnings.reserve(spans_.size());
  for (const Span& span : spans_) {
    const std::string time_text =
        span.to_s > span.from_s
            ? fmt::format("From {:.1f} s (frame {}) to {:.1f} s", span.from_s, span.first_frame,
                          span.to_s)
            : fmt::format("At {:.1f} s (frame {})", span.from_s, span.first_frame);
    const char* cause_text = span.cause == ShotTransition::kResized ? "the frame size changes"
                             : span.cause == ShotTransition::kCovered
                                 ? "the picture is blank, as if the lens were covered"
                                 : "the view jumps, at a cut or in a fast swing";
    warnings.push_back(
        fmt::format("{} {}. A bunch seen on both sides may count twice.", time_text, cause_text));
  }
  return warnings;
}

}  // namespace vinea
