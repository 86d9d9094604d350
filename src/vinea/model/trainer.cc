#include "vinea/model/trainer.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>

#include "vinea/core/address_space.h"
#include "vinea/model/program_directory.h"
#include "vinea/model/pytorch.h"

namespace vinea {

bool TrainingJob::TrainsMasks() const {
  const auto has_mask = [](const Annotation& object) { return object.mask && !object.crowd; };
  return options.masks && FindArchitecture(start.architecture).SupportsMaskHead() &&
         (options.rendered_fraction > 0 || std::ranges::any_of(sets, [&](const TrainingSet& set) {
            return set.labeled && CountAnnotations(set.dataset, has_mask) > 0;
          }));
}

float ValidationRound::GetMeanAp50() const {
  return std::ranges::fold_left(ap50, 0.0F, std::plus()) / static_cast<float>(ap50.size());
}

void* LoadTrainerSymbol(const char* name) {
  // With less, LibTorch loads and then fails in ways that cannot be caught, such as glibc's abort.
  constexpr uint64_t kMinAddressSpaceKb = 2'000'000;
  if (const auto limit = GetAddressSpaceLimitBytes(); limit && *limit / 1024 < kMinAddressSpaceKb) {
    throw std::runtime_error(
        fmt::format("training needs more memory: `ulimit -v` is {}, and must be at least {}",
                    *limit / 1024, kMinAddressSpaceKb));
  }
  // Never closed: LibTorch cannot be unloaded. A CUDA build's libtorch.so loads its CUDA backend.
  if (const auto libtorch = FindPyTorchLibrary(GetProgramDirectory());
      libtorch && dlopen(libtorch->c_str(), RTLD_LAZY) == nullptr) {
    throw std::runtime_error(std::string("PyTorch cannot be loaded: ") + dlerror());
  }
  void* module = dlopen((GetProgramDirectory() / "libvinea_trainer.so").c_str(), RTLD_LAZY);
  void* entry = module != nullptr ? dlsym(module, name) : nullptr;
  if (entry == nullptr) {
    throw std::runtime_error(std::string("the training module cannot be loaded: ") + dlerror());
  }
  return entry;
}

TrainingResult Train(const TrainingJob& job, const Context& context) {
  TrainingResult result;
  reinterpret_cast<decltype(&VineaTrain)>(LoadTrainerSymbol("VineaTrain"))(job, context, result);
  return result;
}

}  // namespace vinea
