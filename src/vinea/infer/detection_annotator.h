#pragma once

#include "vinea/infer/detect_images.h"

namespace vinea {

// The annotator stores the boxes of `detect`, with masks if `options.masks` is set.
[[nodiscard]] ImageAnnotator MakeDetectionAnnotator(ImageDetector detect, const Model& model,
                                                    const DetectOptions& options,
                                                    const Context& context);

}  // namespace vinea
