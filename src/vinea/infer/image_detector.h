#pragma once

#include <functional>
#include <vector>

#include "vinea/core/detection.h"
#include "vinea/media/video_reader.h"

namespace vinea {

// Returns boxes in the image's full-resolution pixels, by descending score. Thread-safe, and runs
// only on the calling thread.
using ImageDetector = std::function<std::vector<Detection>(const ImageSource&)>;

}  // namespace vinea
