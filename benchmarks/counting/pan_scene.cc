#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "benchmarks/counting/compositor.h"
#include "benchmarks/counting/scenes.h"
#include "vinea/media/image_file.h"
#include "vinea/media/image_source.h"
#include "vinea/synth/rng.h"

namespace vinea::benchmark {

SceneRenderer MakePanScene(const SequencePlan& plan, const Sources& sources) {
  // The images are taller than the view, which camera shake moves.
  const int height_px = plan.size.height * 13 / 10;
  const float m_per_px = plan.distance_m / plan.GetFocalPx();
  const float margin_m = 0.6F * plan.GetViewWidthM();
  const std::vector<AnnotatedImage>& images =
      sources.pan_datasets[static_cast<size_t>(plan.index) % sources.pan_datasets.size()];

  std::vector<Sprite> sprites;
  std::vector<Box> boxes_m;
  auto image_index = static_cast<size_t>(
      synth::Rng(synth::Stream::kRows, plan.seed).SampleIndex(static_cast<int>(images.size())));
  // Consecutive images can overlap, so the stride skips two.
  for (float left_m = -margin_m; left_m < plan.travel_m + margin_m; image_index += 3) {
    const AnnotatedImage& image = images[image_index % images.size()];
    const cv::Mat bgr = DecodeImageFile(image.path);
    Sprite sprite;
    cv::cvtColor(ResizeImage(bgr, {bgr.cols * height_px / bgr.rows, height_px}), sprite.bgra,
                 cv::COLOR_BGR2BGRA);
    sprite.size_m = cv::Size2f(sprite.bgra.size()) * m_per_px;
    sprite.center_m.x = left_m + sprite.size_m.width / 2;
    const double scale = static_cast<double>(sprite.size_m.height) / bgr.rows;
    for (const Annotation& annotation : image.annotations) {
      boxes_m.push_back(ScaleBox(annotation.box, scale, scale) +
                        cv::Point2d(left_m, -sprite.size_m.height / 2));
    }
    // An overlap of two pixels hides the interpolated borders.
    left_m += sprite.size_m.width - 2 * m_per_px;
    sprites.push_back(sprite);
  }

  return [sprites, boxes_m](const PinholeCamera& camera, float time_s) {
    RenderedView image = CompositeSprites(sprites, camera, time_s);
    for (int64_t id = 0; const Box& box_m : boxes_m) {
      ++id;
      const cv::Point3f center = camera.Project(cv::Point3d(GetCenter(box_m)));
      const Box box = MakeCenteredBox(
          {center.x, center.y}, box_m.size() * static_cast<double>(camera.focal_px / center.z));
      const Box clipped = ClipBox(box, camera.size);
      if (clipped.area() >= 1)
        image.bunches.push_back(
            {.box = clipped, .track_id = id, .visibility = clipped.area() / box.area()});
    }
    return image;
  };
}

}  // namespace vinea::benchmark
