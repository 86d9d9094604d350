#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "vinea/core/box.h"
#include "vinea/core/detection.h"
#include "vinea/core/track.h"
#include "vinea/dataset/dataset.h"
#include "vinea/dataset/read_options.h"

namespace vinea {

// One line of a MOTChallenge file: frame,id,x,y,w,h and up to four more columns.
struct MotRow {
  // From 1.
  int frame = 0;
  // -1 for a detection.
  int64_t id = -1;
  Box box;
  // Column 7: a score; in ground truth, 0 for a row to ignore and 1 otherwise; -1 if absent.
  double score = -1;
  // Columns 8 and 9: the class and the visibility since MOT16, world coordinates before; or -1.
  double category = -1;
  double visibility = -1;
  // In the file, from 1.
  int line = 0;
};

// Stably sorted by frame, without duplicate rows. Throws InputError with the file, line and cause.
[[nodiscard]] std::vector<MotRow> ReadMotRows(const std::filesystem::path& file);

// Every row as a detection, with a score of 1 where it has none. Element i holds frame i + 1, up to
// the last frame that has a row.
[[nodiscard]] std::vector<std::vector<Detection>> ReadMotDetections(
    const std::filesystem::path& file);

// Rows of frame,id,x,y,w,h,score,-1,-1,-1 in frame order. The score is the whole track's.
void WriteMotTracks(std::span<const Track> tracks, const std::filesystem::path& file);

// Whether the text file begins like MOT rows, or is empty.
[[nodiscard]] bool IsMotFile(const std::filesystem::path& file);

// The gt.txt, or else tracks.txt or det.txt, of a sequence's directory; empty if it has none.
[[nodiscard]] std::filesystem::path FindMotFile(const std::filesystem::path& directory);

// The directories in `directory` that are sequences.
[[nodiscard]] std::vector<std::filesystem::path> ListMotSequences(
    const std::filesystem::path& directory);

// The directory of the sequence that a file such as gt/gt.txt belongs to.
[[nodiscard]] std::filesystem::path GetSequenceDirectory(const std::filesystem::path& file);

// One image for each frame, with what seqinfo.ini, labels.txt and img1/ beside the file add. Rows
// that ground truth flags with 0 become crowd regions.
[[nodiscard]] Dataset ReadMotSequence(const std::filesystem::path& file,
                                      const ReadOptions& options);

}  // namespace vinea
