#pragma once

#include "vinea/adapt/label_boxes.h"
#include "vinea/adapt/mask_refiners.h"
#include "vinea/baselines/paper_trackers.h"
#include "vinea/cli/parser.h"

// Enum options shared by commands and recipe files.

namespace vinea::cli {

inline void AddRefineOption(Parser& parser, RefineOptions& options) {
  parser.AddChoice("--refine", options.refiner,
                   {{"edges", Refiner::kEdges},
                    {"none", Refiner::kNone},
                    {"dilation", Refiner::kDilation},
                    {"slic", Refiner::kSlic},
                    {"grabcut", Refiner::kGrabCut}},
                   "The refinement method for the mask head's masks");
}

inline void AddGeometryOption(Parser& parser, Geometry& geometry) {
  parser.AddChoice(
      "--geometry", geometry,
      {{"flow", Geometry::kFlow}, {"features", Geometry::kFeatures}, {"sfm", Geometry::kSfm}},
      "How boxes are propagated: by optical flow, or by the paper's rule with SIFT or 3D points");
}

inline void AddTrackerOption(Parser& parser, TrackerKind& tracker) {
  parser.AddChoice("--tracker", tracker,
                   {{"flow", TrackerKind::kFlow},
                    {"sfm", TrackerKind::kSfm},
                    {"deepsort", TrackerKind::kDeepSort}},
                   "The tracking algorithm");
}

}  // namespace vinea::cli
