#include "vinea/model/architecture.h"

#include <fmt/ranges.h>

#include "vinea/core/error.h"
#include "vinea/model/dinov2.h"
#include "vinea/model/mobilenetv4.h"
#include "vinea/model/model.h"

namespace vinea {

std::deque<Architecture>& GetArchitectureRegistry() {
  static std::deque registry = {MakeMobileNetV4Lite(), MakeMobileNetV4Small(), MakeDinov2Small()};
  return registry;
}

const Architecture& FindArchitecture(std::string_view name) {
  if (name == kOnnxArchitecture) {
    throw InputError(
        "an ONNX model cannot be trained, distilled or exported. Give it as --model of detect, "
        "count or survey, or as --teacher of adapt");
  }
  std::vector<std::string_view> names;
  for (const Architecture& architecture : GetArchitectureRegistry()) {
    if (architecture.name == name) return architecture;
    names.push_back(architecture.name);
  }
  throw InputError("'{}' is not an architecture. The known ones are {}", name,
                   fmt::join(names, ", "));
}

}  // namespace vinea
