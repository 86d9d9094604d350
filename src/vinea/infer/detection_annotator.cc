#include "vinea/infer/detection_annotator.h"

#include <algorithm>
#include <functional>

#include "vinea/infer/box_masks.h"

namespace vinea {

ImageAnnotator MakeDetectionAnnotator(ImageDetector detect, const Model& model,
                                      const DetectOptions& options, const Context& context) {
  const MaskOptions mask_options{.segmenter = {.test_time_augmentation = true},
                                 .refine_boxes = true};
  const auto segmenter =
      options.masks ? std::make_shared<const Segmenter>(model, mask_options.segmenter, context)
                    : nullptr;
  const float min_score = options.boxes.min_score.value_or(model.score_threshold);
  return [detect = std::move(detect), segmenter, mask_options, min_score](const ImageSource& source,
                                                                          AnnotatedImage& image) {
    image.size = source.GetSize();
    std::vector<Annotation>& objects = image.annotations;
    for (const Detection& detection : detect(source)) {
      objects.push_back(
          {.box = detection.box, .category = detection.category, .score = detection.score});
    }
    if (!segmenter || objects.empty()) return;
    SegmentObjects(*segmenter, source.GetBgr(image.size), objects, mask_options);
    std::erase_if(objects, [&](const Annotation& object) { return object.score < min_score; });
    std::ranges::stable_sort(objects, std::greater(), &Annotation::score);
  };
}

}  // namespace vinea
