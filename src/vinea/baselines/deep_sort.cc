#include "vinea/baselines/deep_sort.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "vinea/core/assignment.h"

namespace vinea {

void DeepSort::AddFrame(const DetectedFrame& frame, const cv::Mat1f& embeddings) {
  for (Target& target : targets_) {
    target.filter.Predict();
    ++target.age;
  }
  std::vector<int> unmatched(frame.detections.size());
  std::iota(unmatched.begin(), unmatched.end(), 0);

  // Assigns the unmatched detections to the targets that satisfy `is_eligible`, maximizing total
  // gain.
  const auto match = [&](const auto& is_eligible, const auto& gain) {
    std::vector<Target*> rows;
    for (Target& target : targets_) {
      if (is_eligible(target)) rows.push_back(&target);
    }
    if (rows.empty() || unmatched.empty()) return;
    cv::Mat1d gains(static_cast<int>(rows.size()), static_cast<int>(unmatched.size()), 0.0);
    for (int row = 0; row < gains.rows; ++row) {
      for (int column = 0; column < gains.cols; ++column) {
        if (rows[row]->track.category != frame.detections[unmatched[column]].category) continue;
        gains(row, column) = gain(*rows[row], unmatched[column]);
      }
    }
    for (const auto [row, column] : SolveLinearAssignment(gains)) {
      UpdateTarget(frame, embeddings, std::exchange(unmatched[column], -1), *rows[row]);
    }
    std::erase(unmatched, -1);
  };
  const auto appearance_gain = [&](const Target& target, int detection) {
    if (target.filter.ComputeSquaredMahalanobisDistance(frame.detections[detection].box) >
        BoxKalmanFilter::kGatingThreshold)
      return 0.0;
    double cosine = -1;
    for (const cv::Mat1f& embedding : target.gallery) {
      cosine = std::max(cosine, embedding.dot(embeddings.row(detection)));
    }
    return options_.max_cosine_distance - (1 - cosine);
  };
  const auto iou_gain = [&](const Target& target, int detection) {
    return ComputeIou(target.filter.GetBox(), frame.detections[detection].box) - options_.min_iou;
  };

  // A track's gate grows with its age, so the most recently detected tracks are matched first.
  for (int age = 1; age <= options_.max_age; ++age) {
    match([&](const Target& target) { return target.age == age && IsConfirmed(target); },
          appearance_gain);
  }
  match([](const Target& target) { return target.age == 1; }, iou_gain);

  FinalizeTracksIf([&](const Target& target) {
    return target.age > (IsConfirmed(target) ? options_.max_age : 0);
  });
  for (const int i : unmatched) {
    const Detection& detection = frame.detections[i];
    targets_.push_back({BoxKalmanFilter(detection.box),
                        {.category = detection.category, .boxes = {frame.MakeTrackBox(i)}},
                        {embeddings.row(i).clone()}});
  }
}

void DeepSort::UpdateTarget(const DetectedFrame& frame, const cv::Mat1f& embeddings, int detection,
                            Target& target) const {
  target.filter.Update(frame.detections[detection].box);
  target.track.boxes.push_back(frame.MakeTrackBox(detection));
  target.gallery.emplace_back(embeddings.row(detection).clone());
  if (target.gallery.size() > options_.gallery_size) target.gallery.pop_front();
  target.age = 0;
}

void DeepSort::FinalizeTracksIf(const std::function<bool(const Target&)>& should_finalize) {
  std::vector<Target> active_targets;
  for (Target& target : targets_) {
    if (!should_finalize(target)) {
      active_targets.push_back(std::move(target));
    } else if (IsConfirmed(target)) {
      finalized_tracks_.push_back(std::move(target.track));
    }
  }
  targets_ = std::move(active_targets);
}

void DeepSort::FinalizeAllTracks() {
  FinalizeTracksIf([](const Target&) { return true; });
}

std::vector<Track> DeepSort::Finish() && {
  FinalizeAllTracks();
  return std::move(finalized_tracks_);
}

}  // namespace vinea
