#include "vinea/track/track_visits.h"

#include <map>
#include <utility>

#include "vinea/media/take_reader.h"

namespace vinea {

void VisitTracks(const Take& video, std::span<const Track> tracks,
                 const std::function<void(const Frame&, size_t, const TrackBox&)>& visit,
                 const Context& context) {
  std::map<int, std::vector<std::pair<size_t, const TrackBox*>>> by_frame;
  for (size_t track = 0; track < tracks.size(); ++track) {
    for (const TrackBox& box : tracks[track].boxes) by_frame[box.frame].emplace_back(track, &box);
  }
  if (by_frame.empty()) return;
  const int last = by_frame.rbegin()->first;
  TakeReader reader(video, context.threads);
  while (const std::optional<TakeFrame> next = reader.ReadFrame()) {
    const Frame& frame = next->frame;
    if (frame.number > last) break;
    if (!next->readable) continue;
    for (const auto& [track, box] : by_frame[frame.number]) visit(frame, track, *box);
    context.progress({"Cutting out bunches", "frames", frame.number, last});
  }
}

}  // namespace vinea
