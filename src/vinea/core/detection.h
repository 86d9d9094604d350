#pragma once

#include "vinea/core/box.h"

namespace vinea {

struct Detection {
  Box box;
  float score = 1;
  // An index into the model's or the dataset's classes.
  int category = 0;
};

}  // namespace vinea
