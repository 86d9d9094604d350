#pragma once

#include <memory>
#include <optional>

#include "vinea/flow/sparse_flow.h"
#include "vinea/media/video_reader.h"
#include "vinea/sfm/reconstruct_options.h"
#include "vinea/sfm/reconstruction.h"

namespace vinea {

// Estimates camera poses incrementally. Time is linear in the number of frames, and only the
// PosedFrame of each old frame is kept. Results do not depend on the thread count, and nothing is
// logged.
class Reconstructor {
 public:
  // Throws InputError if `options.colmap` cannot be read. Add() and Finish() throw it if that model
  // is of another video.
  explicit Reconstructor(const ReconstructOptions& options = {});
  Reconstructor(Reconstructor&&) noexcept;
  Reconstructor& operator=(Reconstructor&&) noexcept;
  ~Reconstructor();

  // Call for every frame, in order. `flow` leads to this frame from the previous one.
  // `is_shot_boundary` means that the two have no overlap, as at a cut.
  void Add(const Frame& frame, const Pyramid& pyramid, const SparseFlow& flow,
           bool is_shot_boundary);

  // The online estimate of the last frame's pose. Finish() refines it, and also localizes the
  // frames before a submap's initial pair. Returns nullopt with a COLMAP model.
  [[nodiscard]] std::optional<PosedFrame> GetLatestFrame() const;

  [[nodiscard]] Reconstruction Finish() &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vinea
