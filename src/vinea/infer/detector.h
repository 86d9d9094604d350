#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/infer/image_detector.h"
#include "vinea/infer/network.h"
#include "vinea/infer/nms.h"
#include "vinea/media/take.h"
#include "vinea/model/model.h"

namespace vinea {

struct DetectorOptions {
  // Boxes that score less are dropped. By default, the model's own threshold.
  std::optional<float> min_score;
  // The network input size, as the square root of its area. By default, the size that scales the
  // fruit to the model's nominal object size.
  std::optional<float> input_px;
  // Multiplies the selected input size. Run time grows with its square.
  float input_scale = 1;
  // Runs several forward passes per image, rescaled and flipped, and fuses the boxes. Always on for
  // an ensemble. Ignored, as is `input_scale`, for one of Ultralytics' exports.
  bool test_time_augmentation = false;
  Device device = Device::kCpu;

  // Throws OptionError.
  void Check() const;
};

// Thread-safe. Each call runs only on the calling thread.
class Detector {
 public:
  // Throws OptionError for invalid `options`.
  Detector(const Model& model, const DetectorOptions& options, const Context& context);

  // Selects the input size for this image alone.
  [[nodiscard]] std::vector<Detection> Detect(const ImageSource& source) const;
  [[nodiscard]] std::vector<Detection> Detect(const ImageSource& source, float input_px) const;

  // The input size that suits an image with these `detections`. Costs one low-resolution forward
  // pass.
  [[nodiscard]] float RefineInputPx(const ImageSource& source,
                                    std::vector<Detection> detections) const;

  // One input size for images of one scene: the median of their individual sizes.
  [[nodiscard]] float ChooseInputPx(
      std::span<const std::shared_ptr<const ImageSource>> sources) const;

 private:
  // One network of the model.
  struct EnsembleMember {
    EnsembleMember(const Model& model, Device device, const Context& context);

    // Exactly one of these two is set.
    std::shared_ptr<const OnnxDetector> onnx;
    const Architecture* architecture;
    int class_count;
    int stride_px;
    float initial_input_px;
    // The object size at which it is most accurate.
    float object_px;
    Network network;
  };

  [[nodiscard]] ForwardPassResult RunForwardPass(const EnsembleMember& member,
                                                 const ImageSource& source, float input_px,
                                                 bool flipped) const;
  // Forward passes at the initial input size and at smaller ones, which estimate the object scale.
  struct ScaleEstimate {
    std::vector<ForwardPassResult> passes;
    float best_input_px = 0;
  };
  [[nodiscard]] ScaleEstimate EstimateObjectScale(const ImageSource& source) const;

  float min_score_;
  std::optional<float> input_px_;
  float input_scale_;
  bool test_time_augmentation_;
  // The ensemble member if the model has one, and otherwise the model. Input sizes refer to this
  // network.
  EnsembleMember base_member_;
  std::optional<EnsembleMember> large_member_;
};

// Detects in the frames of one video, at a size chosen once from a few of them.
[[nodiscard]] ImageDetector MakeVideoDetector(const Model& model, const Take& video,
                                              const DetectorOptions& options,
                                              const Context& context);
// The same with a detector that several videos share.
[[nodiscard]] ImageDetector MakeVideoDetector(const std::shared_ptr<const Detector>& detector,
                                              const Take& video);

}  // namespace vinea
