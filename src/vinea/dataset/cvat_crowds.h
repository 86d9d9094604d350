#pragma once

// CVAT has no crowd regions and would export them as instances, so they are encoded as separate
// classes, such as "grape (ignore)".

#include "vinea/dataset/dataset.h"

namespace vinea {

void EncodeCrowdsAsClasses(Dataset& dataset);
void DecodeCrowdClasses(Dataset& dataset);

}  // namespace vinea
