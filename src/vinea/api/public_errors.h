#pragma once

#include "vinea/api/vinea.h"
#include "vinea/core/error.h"

namespace vinea::api {

// Calls `function`, and translates internal exceptions to the public types of vinea.h.
template <typename Function>
auto TranslateExceptions(const Function& function) {
  try {
    return function();
  } catch (const vinea::InputError& error) {
    throw InputError(error.what());
  }
}

}  // namespace vinea::api
