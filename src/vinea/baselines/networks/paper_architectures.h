#pragma once

namespace vinea {

// Makes FindArchitecture() find YOLOv5 and Mask R-CNN. Later calls do nothing.
void RegisterPaperArchitectures();

}  // namespace vinea
