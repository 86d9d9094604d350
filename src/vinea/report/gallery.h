#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>

#include "vinea/count/bunch_record.h"
#include "vinea/count/manual_edits.h"
#include "vinea/count/preview_frames.h"

namespace vinea {

// One video's part of a gallery.
struct GalleryStretch {
  // Shown on its thumbnails; empty if there is only one video.
  std::string label;
  // Before manual edits. It may exceed the size of `bunches`.
  int count = 0;
  std::optional<double> length_m;
  std::span<const BunchRecord> bunches;
  std::span<const PreviewFrame> frames;
  // The URL of a page with all of its frames; empty if `frames` is complete.
  std::string all_frames_link;
  // The result id and the manual edits so far.
  ManualEdit manual_edit;
};

// The template data of one thumbnail.
[[nodiscard]] nlohmann::json LayOutBunch(const BunchRecord& bunch);

// The data of "gallery.html", in which the user edits the count: the bunches of all `stretches` by
// ascending probability, and their frames. The images are recompressed if the page would otherwise
// exceed 20 MB. templates/gallery.js lists the attributes by which a page shows the edited counts.
[[nodiscard]] nlohmann::json LayOutGallery(std::span<const GalleryStretch> stretches);

}  // namespace vinea
