#pragma once

#include <filesystem>
#include <opencv2/core/mat.hpp>
#include <string>

#include "vinea/core/box.h"
#include "vinea/core/mask.h"

namespace vinea {

class Take;
struct Context;
struct CountResult;

// A bright BGR color that is deterministic in `id`, and distinct from those of adjacent ids.
[[nodiscard]] cv::Scalar GetTrackColor(int id);

// The line and `label`, which is ASCII and may be empty, are scaled to the image size.
void DrawBox(cv::Mat& bgr, const Box& box, const cv::Scalar& color, const std::string& label = "");

// Outlines `mask`, and tints it so lightly that the berries stay visible. `bgr` is its image at any
// size.
void DrawMask(cv::Mat& bgr, const Mask& mask, const cv::Scalar& color);

// Decodes `video` again, and writes it to `file` at no more than 720p, with each bunch's outline
// and id and the count so far. An outline is that of the bunch's record, fitted to each frame's
// box. A bunch without one gets the box.
void WriteOverlay(const Take& video, const CountResult& result, const std::filesystem::path& file,
                  const Context& context);

}  // namespace vinea
