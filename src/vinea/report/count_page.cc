#include "vinea/report/count_page.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "vinea/report/gallery.h"
#include "vinea/report/page.h"
#include "vinea/report/row_plots.h"

namespace vinea {

std::string RenderCountPage(const CountResult& result) {
  // Enough to verify that the right bunches were excluded.
  constexpr int kMaxBackgroundThumbnailCount = 36;
  nlohmann::json background_cards = nlohmann::json::array();
  for (const BunchRecord& bunch :
       result.background_bunches | std::views::take(kMaxBackgroundThumbnailCount)) {
    background_cards.push_back(LayOutBunch(bunch));
  }
  std::vector<std::string> warnings = result.read_errors;
  warnings.append_range(result.warnings);
  const std::optional<CountRange> range = result.ComputeCountRange();
  const GalleryStretch stretch{.count = static_cast<int>(result.bunches.size()),
                               .length_m = result.length_m,
                               .bunches = result.bunches,
                               .frames = result.preview_frames,
                               .manual_edit = result.manual_edit};
  nlohmann::json gallery = LayOutGallery({&stretch, 1});
  const double count = gallery["count"];
  return RenderPage(
      "count.html",
      {{"title", "Count of " + result.video},
       {"video", result.video},
       {"model", result.detector},
       {"frames", result.decoded_frame_count},
       {"duration", FormatClockTime(result.duration_s)},
       {"range",
        range && range->low < range->high ? fmt::format("{} to {}", range->low, range->high) : ""},
       {"density", result.length_m ? fmt::format("{:.1f}", count / *result.length_m) : ""},
       {"warnings", warnings},
       {"behind", std::move(background_cards)},
       {"behind_count", result.background_bunches.size()},
       {"side", LayOutSideView(result)},
       {"map", LayOutRowMap(result)},
       {"trajectories", LayOutTrajectories(result.tracks, result.duration_s)},
       {"gallery", std::move(gallery)}});
}

}  // namespace vinea
