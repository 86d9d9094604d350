#pragma once

#include <list>
#include <opencv2/core/mat.hpp>
#include <span>
#include <vector>

#include "vinea/core/box.h"
#include "vinea/core/mask.h"
#include "vinea/core/progress.h"
#include "vinea/dataset/dataset.h"
#include "vinea/infer/network.h"
#include "vinea/model/mask_head.h"

namespace vinea {

struct SegmenterOptions {
  // Runs two passes per box, at two scales, one of them flipped. Always on for an ensemble.
  bool test_time_augmentation = false;
  // Adds the box's inscribed ellipse as a prior, which decides where the head is uncertain. That
  // helps on out-of-domain fruit or vineyards, and costs a little accuracy in domain.
  bool use_box_prior = false;
  Device device = Device::kCpu;
};

// Whether the model or one of its ensemble members has a mask head.
[[nodiscard]] bool CanSegment(const Model& model);

// The terms of labels that have the model's masks. An ONNX model uses the mask head of
// kDefaultModel.
[[nodiscard]] std::string GetMaskLicence(const Model& model);

// Throws InputError, naming the models that have a mask head, unless CanSegment(model).
void RequireMasks(const Model& model);

// Predicts the mask of the object that fills a box, which may be the model's own or external. The
// network input is a crop around the box, scaled to the nominal object size. So the cost per box is
// constant, and no mask depends on the other boxes. Thread-safe.
class Segmenter {
 public:
  Segmenter(const Model& model, const SegmenterOptions& options, const Context& context);

  // Inside `box`, and of the size of the 8-bit image. Empty only if the box has no area there.
  [[nodiscard]] Mask Segment(const cv::Mat& bgr, const Box& box) const;

  // For an object whose box is a detector's, and may be inaccurate. Widens the box by a margin and
  // predicts the mask inside it. Rescores the object by the mask's expected IoU, as in Huang et al.
  // 2019.
  void RefineDetection(const cv::Mat& bgr, Annotation& object) const;

 private:
  struct PassConfig {
    const Network* network;
    int stride_px;
    // The box's size in the network input, as the square root of its area.
    double object_px;
    bool flipped;
    float weight;
  };

  void AddPasses(const Model& model, const SegmenterOptions& options, const Context& context);
  // The logits of model/mask_head.h, as a square image.
  [[nodiscard]] cv::Mat ComputeMeanLogits(std::span<const PassConfig> passes, const cv::Mat& bgr,
                                          const Box& box) const;
  [[nodiscard]] cv::Mat ComputeLogits(const PassConfig& pass, const cv::Mat& bgr,
                                      const Box& box) const;

  MaskGrid grid_;
  // Added to the logits.
  cv::Mat prior_;
  std::list<Network> networks_;
  std::vector<PassConfig> passes_;
};

}  // namespace vinea
