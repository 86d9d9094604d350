#pragma once

#include <filesystem>
#include <span>

#include "vinea/adapt/video_counts.h"
#include "vinea/infer/annotate_images.h"

namespace vinea {

// Gives boxes and masks to a subset of the input frames and images, which it writes into
// `image_directory`. `counts` has the student's count of each video. Uncertain regions are crowds;
// see AssignCellTargets() for their targets.
[[nodiscard]] Detections GeneratePseudoLabels(const AdaptInputs& inputs,
                                              std::span<const VideoCount> counts,
                                              const Model& teacher, const AdaptOptions& options,
                                              const std::filesystem::path& image_directory,
                                              const Context& context);

}  // namespace vinea
