#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "vinea/flow/sparse_flow.h"
#include "vinea/media/video_reader.h"
#include "vinea/sfm/colmap_model.h"
#include "vinea/sfm/segments.h"

namespace vinea {

// Imports a video's poses and points from COLMAP models. Image names do not identify the video, so
// it also checks the models' points against the video's optical flow.
//
// A file in a directory of frames matches the image with the same stem. Otherwise the last number
// in an image's name is its frame number, from 1 or from 0, whichever fits the flow.
class ColmapPoses {
 public:
  explicit ColmapPoses(std::filesystem::path directory);

  // As Reconstructor's. Both throw InputError as soon as the models prove to be of another video.
  void Add(const Frame& frame, const SparseFlow& flow, bool is_shot_boundary);
  [[nodiscard]] Reconstruction Finish() &&;

 private:
  struct ImageIndex {
    size_t model = 0;
    size_t image = 0;
  };
  // A point of the last image, propagated by the video's optical flow.
  struct Probe {
    cv::Point2f start;
    cv::Point2f current;
  };
  // One hypothesis of which image belongs to which frame, and the evidence for it.
  struct Alignment {
    // The number in the name of the first frame's image.
    int first_number = 1;
    std::vector<std::optional<ImageIndex>> frames;
    // By the point's index in the model `probed_model`.
    std::map<size_t, Probe> probes;
    size_t probed_model = 0;
    int probe_step_count = 0;
    int pair_count = 0;
    int inlier_pair_count = 0;
    // The sum over the pairs of the probes' median error.
    double error_sum_px = 0;
    // Why the hypothesis was rejected; empty if it was not.
    std::string rejection;
  };

  [[nodiscard]] const ColmapModel::Image& GetImage(ImageIndex index) const {
    return models_[index.model].images[index.image];
  }
  [[nodiscard]] cv::Size GetImageSize(ImageIndex index) const {
    return models_[index.model].camera_sizes[GetImage(index).camera];
  }
  [[nodiscard]] std::optional<ImageIndex> FindImage(const Frame& frame, int first_number) const;
  void ExtendAlignment(Alignment& alignment, const Frame& frame, const SparseFlow& flow) const;
  void CompareProbes(Alignment& alignment, ImageIndex index, double tolerance_px) const;
  static void CheckFlowConsistency(Alignment& alignment);
  void CheckEveryImageHasOneFrame(Alignment& alignment) const;
  // Throws InputError if every alignment is rejected.
  void DropRejectedAlignments();
  [[nodiscard]] const Alignment& SelectAlignment();
  [[noreturn]] void ThrowMismatchError(const std::string& cause) const;

  std::filesystem::path directory_;
  std::vector<ColmapModel> models_;
  // Keyed by the name without directories and extension. An image in two models belongs to the
  // first.
  std::map<std::string, ImageIndex> by_stem_;
  std::multimap<int, ImageIndex> by_number_;

  // The preferred one first.
  std::vector<Alignment> alignments_;
  std::vector<cv::Size> sizes_;
  std::vector<FrameMotion> frame_motions_;
};

}  // namespace vinea
