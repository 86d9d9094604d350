#pragma once

#include <span>
#include <string>

#include "vinea/model/onnx_boxes.h"

// The steps of regions.h as ONNX nodes, so that one graph holds both of Mask R-CNN's stages.
// Regions are count x (left, top, right, bottom).

namespace vinea {

// ProposalGrid::ProposeRegions(). `predictions` has 1 x rows x columns x values for each level.
[[nodiscard]] std::string AddProposals(OnnxGraph& graph, std::span<const std::string> predictions);

// RoiAlign from the level that SelectPyramidLevel() gives for each region.
[[nodiscard]] std::string AddPyramidAlign(OnnxGraph& graph, std::span<const std::string> maps,
                                          const std::string& regions, int side);

// BoxHead::add_decoding for rows of RegionRow.
[[nodiscard]] BoxValues AddRegionDecoding(OnnxBoxDecoder& decoder, int stride_px, int class_count);

}  // namespace vinea
