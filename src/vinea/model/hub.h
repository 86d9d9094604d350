#pragma once

#include "vinea/core/error.h"
#include "vinea/core/progress.h"
#include "vinea/model/model.h"

namespace vinea {

// The backbone is not on this machine, and the hub did not supply it.
class BackboneUnavailable : public InputError {
 public:
  using InputError::InputError;
};

struct PretrainedWeights {
  Tensors tensors;
  std::string sha256;
};

// Searches the directory `backbone.name`, then $VINEA_BACKBONES, then the hub's cache, and
// otherwise downloads the weights. Honors HF_HOME, HF_HUB_CACHE, HF_ENDPOINT, HF_HUB_OFFLINE,
// HF_TOKEN and HF_TOKEN_PATH. A file that does not match `backbone.sha256` is never used or cached.
[[nodiscard]] PretrainedWeights FetchBackbone(const Backbone& backbone, const Context& context);

// The model's weights, with those of a large backbone, which its file omits.
[[nodiscard]] Tensors LoadAllWeights(const Model& model, const Context& context);

}  // namespace vinea
