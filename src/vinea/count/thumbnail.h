#pragma once

#include <opencv2/core/mat.hpp>
#include <span>
#include <string>
#include <vector>

#include "vinea/count/bunch_record.h"
#include "vinea/count/detection_source.h"
#include "vinea/track/tracker.h"

// A count computes one mask for each bunch, in its thumbnail, and measures it there.

namespace vinea {

// A JPEG of `box` and its surroundings. `box` is in the pixels of `bgr`. It takes at most 7 kB,
// which keeps a page of kMaxThumbnailCount under 20 MB.
[[nodiscard]] std::string MakeThumbnail(const cv::Mat& bgr, const Box& box);

// With `segment_box`, each bunch that has a thumbnail gets an outline, an area and a color. Without
// it, the thumbnail shows the box. Only the kMaxThumbnailCount least probable keep their JPEG:
// rendering those of an hour's video would need a gigabyte.
[[nodiscard]] std::vector<BunchRecord> MakeBunchRecords(std::span<const TrackedBunch> bunches,
                                                        const BoxSegmenter& segment_box);

}  // namespace vinea
