#pragma once

#include <opencv2/core/mat.hpp>

#include "vinea/media/ffmpeg.h"

namespace vinea {

// 8-bit sRGB in BGR order, from continuous 16-bit RGBA of a high dynamic range.
[[nodiscard]] cv::Mat ApplyToneMapping(const cv::Mat& rgba, AVColorPrimaries primaries,
                                       AVColorTransferCharacteristic transfer);

}  // namespace vinea
