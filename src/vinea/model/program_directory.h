#pragma once

#include <filesystem>

namespace vinea {

// The directory of the library, or of the program, that holds this code. The bundled models and the
// training module are found from it.
[[nodiscard]] const std::filesystem::path& GetProgramDirectory();

// Holds the bundled models/ and recipes/.
[[nodiscard]] inline std::filesystem::path GetBundledDirectory() {
  return GetProgramDirectory() / "../share/vinea";
}

}  // namespace vinea
