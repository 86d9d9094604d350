#pragma once

#include <memory>

#include "vinea/media/ffmpeg.h"
#include "vinea/media/image_source.h"

namespace vinea {

// Caches FFmpeg's scalers across the frames of one video, since creating one costs more than using
// it.
class ScalerPool;
[[nodiscard]] std::shared_ptr<ScalerPool> MakeScalerPool();

// Wraps a decoded frame, applying its color, orientation and pixel aspect ratio metadata.
[[nodiscard]] std::shared_ptr<const ImageSource> MakeFrameImageSource(
    ffmpeg::Handle<AVFrame> frame, std::shared_ptr<ScalerPool> scalers);

// The EXIF orientation equivalent to an AV_FRAME_DATA_DISPLAYMATRIX or AV_PKT_DATA_DISPLAYMATRIX.
[[nodiscard]] int ConvertMatrixToOrientation(const uint8_t* display_matrix);

}  // namespace vinea
