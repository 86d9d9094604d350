#include "vinea/model/pytorch.h"

#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>

#include "vinea/core/error.h"
#include "vinea/model/program_directory.h"
#include "vinea/model/trainer.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

// Reads `__version__ = '2.16.0+cpu'`. Returns an empty string if there is no such line.
std::string ReadPyTorchVersion(const fs::path& torch_directory) {
  constexpr std::string_view kPrefix = "__version__ = '";
  std::ifstream file(torch_directory / "version.py");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kPrefix)) {
      return line.substr(kPrefix.size(), line.rfind('\'') - kPrefix.size());
    }
  }
  return {};
}

}  // namespace

std::optional<fs::path> FindPyTorchLibrary(const fs::path& library_directory) {
  std::string required_version;
  if (!(std::ifstream(library_directory / "torch_version.txt") >> required_version)) {
    return std::nullopt;
  }
  const char* torch_directory = std::getenv("VINEA_TORCH_DIRECTORY");
  const std::string version = torch_directory != nullptr ? ReadPyTorchVersion(torch_directory) : "";
  if (torch_directory == nullptr || !version.starts_with(required_version + ".")) {
    throw InputError(
        "training needs PyTorch {}, but {} is installed. Run: pip install \"vinea[train]\"",
        required_version, version.empty() ? "none" : version);
  }
  return fs::path(torch_directory) / "lib/libtorch.so";
}

void CheckTrainingAvailable(Device device) {
  const bool is_wheel = FindPyTorchLibrary(GetProgramDirectory()).has_value();
  if (device == Device::kCpu ||
      reinterpret_cast<decltype(&VineaHasCuda)>(LoadTrainerSymbol("VineaHasCuda"))()) {
    return;
  }
  if (!is_wheel) throw InputError("{}", kNoGpuMessage);
  throw InputError(
      "--device cuda needs an NVIDIA GPU with its driver, and a CUDA build of PyTorch. No GPU can "
      "be used here, so leave the option out to run on the CPU.");
}

}  // namespace vinea
