#pragma once

#include <string>

#include "vinea/adapt/label_boxes.h"
#include "vinea/adapt/mask_refiners.h"
#include "vinea/baselines/paper_trackers.h"
#include "vinea/model/trainer.h"

namespace vinea {

// The settings of the published system. recipes/paper.toml explains them, and gives their defaults.
struct Recipe {
  struct Network {
    // An architecture, or a model that is trained on the source already.
    std::string name;
    int epochs = 0;
    int target_steps = 0;
    TrainOptions training;
  };

  Network detector;
  Network segmenter;
  int skip = 0;
  float min_score = 0;
  Geometry geometry = Geometry::kFeatures;
  int image_budget = 0;
  RefineOptions refine;
  TrackerKind tracker = TrackerKind::kSfm;
  float target_rate = 0;

  // Throws OptionError if a value is out of range.
  void Check() const;
};

}  // namespace vinea
