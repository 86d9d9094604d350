#pragma once

#include <functional>
#include <span>

#include "vinea/core/progress.h"
#include "vinea/core/track.h"
#include "vinea/media/take.h"
#include "vinea/media/video_reader.h"

namespace vinea {

// Decodes `video` again, and calls `visit` with each box of `tracks`, its frame and the index of
// its track, in frame order.
void VisitTracks(const Take& video, std::span<const Track> tracks,
                 const std::function<void(const Frame&, size_t, const TrackBox&)>& visit,
                 const Context& context);

}  // namespace vinea
