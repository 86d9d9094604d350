#include "vinea/track/tracker_options.h"

namespace vinea {

TrackerWeights GetFittedWeights() {
  return {.edge = {-2.83, 0.24, 9.67, -3.14, 13, 3.26, -1.88, 18.8},
          .existence = {4.03, 0.558, 2.97},
          .row = {3.94, -0.087, -9.25, -3.53}};
}

}  // namespace vinea
