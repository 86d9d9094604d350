#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "vinea/core/track.h"
#include "vinea/count/bunch_record.h"
#include "vinea/count/manual_edits.h"
#include "vinea/count/preview_frames.h"

namespace vinea {

struct CountRange {
  int low = 0;
  int high = 0;

  bool operator==(const CountRange&) const = default;
};

struct CountResult {
  // Display names.
  std::string video;
  std::string detector;
  // The names of Track::category; may be empty.
  std::vector<std::string> classes;
  double score_threshold = 0;
  // As in CountOptions.
  std::optional<double> start_s;
  std::optional<double> end_s;
  std::optional<double> length_m;

  // The last frame number. It includes a directory's unreadable images, which keep their numbers.
  int last_frame = 0;
  int decoded_frame_count = 0;
  double duration_s = 0;
  double frames_per_second = 0;

  // The counted bunches before manual edits, with ids from 1.
  std::vector<Track> tracks;
  // One for each of `tracks`. Only the kMaxThumbnailCount least probable have a JPEG.
  std::vector<BunchRecord> bunches;
  // Those excluded as in a background row. Their ids continue from the count.
  std::vector<BunchRecord> background_bunches;
  // In frame order; empty without CountOptions::make_thumbnails.
  std::vector<PreviewFrame> preview_frames;
  // Of every candidate that was not counted; nullopt if the tracker estimates no probabilities.
  std::optional<std::vector<double>> uncounted_probabilities;
  // As in TrackingResult. Empty without camera poses.
  std::vector<std::vector<cv::Point3d>> camera_path;
  // The length of that path's unit; nullopt without `length_m` or camera poses.
  std::optional<double> meters_per_unit;

  // The result id and the manual edits.
  ManualEdit manual_edit;
  // Warnings other than read errors, such as a shot boundary.
  std::vector<std::string> warnings;
  // A message for each unreadable part.
  std::vector<std::string> read_errors;

  // All of these apply `manual_edit`.

  [[nodiscard]] int GetCount() const;
  // The central 95% of the Poisson binomial distribution of the candidates' probabilities, widened
  // to include the count. Fruit that was never detected is not in it.
  [[nodiscard]] std::optional<CountRange> ComputeCountRange() const;
  // The name and count of each class. Added bunches have a class only if there is just one.
  [[nodiscard]] std::vector<std::pair<std::string, int>> CountByClass() const;
  // Drops the rejected tracks, joins the merged ones, and renumbers the ids from 1.
  [[nodiscard]] std::vector<Track> GetEditedTracks() const;
  // One for each of GetEditedTracks(), under its unedited id. A merged bunch has the record of its
  // lowest id, with the highest probability.
  [[nodiscard]] std::vector<BunchRecord> GetEditedBunches() const;

  // From `classes`, or else the number itself.
  [[nodiscard]] std::string GetClassName(int category) const;
};

}  // namespace vinea
