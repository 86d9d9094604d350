#pragma once

#include <string>

#include "vinea/model/onnx_graph.h"

namespace vinea {

// Layers::RoiAlign. `regions` is count x (left, top, right, bottom).
[[nodiscard]] inline std::string AddRoiAlign(OnnxGraph& graph, const std::string& map,
                                             int stride_px, const std::string& regions, int side) {
  // All regions are of the one image.
  const std::string images = graph.AddNode(
      "Expand", {graph.AddIntegers({0}), graph.AddNode("Shape", {regions}, {{"end", int64_t{1}}})});
  return graph.AddNode("RoiAlign", {map, regions, images},
                       {{"output_height", int64_t{side}},
                        {"output_width", int64_t{side}},
                        {"coordinate_transformation_mode", "half_pixel"},
                        {"spatial_scale", 1 / static_cast<float>(stride_px)}});
}

}  // namespace vinea
