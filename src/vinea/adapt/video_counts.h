#pragma once

#include <span>
#include <string>
#include <vector>

#include "vinea/adapt/adapt_inputs.h"
#include "vinea/count/count_options.h"
#include "vinea/count/count_result.h"

namespace vinea {

struct VideoCount {
  InputVideo video;
  CountResult result;
  // The numbers of the frames on which the detector ran, in ascending order.
  std::vector<int> keyframes;
};

// Counts each video as `vinea count` does. `name` is the model's display name.
[[nodiscard]] std::vector<VideoCount> CountVideos(std::span<const InputVideo> videos,
                                                  const Model& model, const std::string& name,
                                                  const CountOptions& options,
                                                  const Context& context);

}  // namespace vinea
