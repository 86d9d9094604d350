#include "vinea/baselines/networks/paper_architectures.h"

#include <mutex>

#include "vinea/baselines/networks/mask_rcnn.h"
#include "vinea/baselines/networks/yolov5.h"

namespace vinea {

void RegisterPaperArchitectures() {
  static std::once_flag registered;
  std::call_once(registered, [] {
    GetArchitectureRegistry().append_range(MakeYoloV5Variants());
    GetArchitectureRegistry().append_range(MakeMaskRcnnVariants());
  });
}

}  // namespace vinea
