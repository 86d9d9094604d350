#include "vinea/infer/annotate_images.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <mutex>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/media/file_image_source.h"
#include "vinea/media/frame_pipeline.h"

namespace vinea {
namespace {

class FrameAnnotationWork final : public FrameTask {
 public:
  FrameAnnotationWork(Frame frame, const std::string& video, const ImageAnnotator& annotate,
                      Dataset& dataset)
      : source_(std::move(frame.image)),
        image_{.id = frame.number,
               .name = FormatFrameFileName(frame.number),
               .size = source_->GetSize(),
               .video = video,
               .frame = frame.number},
        annotate_(annotate),
        dataset_(dataset) {}

  void PrepareFrame() override { annotate_(*source_, image_); }
  void CollectResults() override { dataset_.images.push_back(std::move(image_)); }

 private:
  std::shared_ptr<const ImageSource> source_;
  AnnotatedImage image_;
  const ImageAnnotator& annotate_;
  Dataset& dataset_;
};

// Returns the read error's message, or "" on success.
std::string AnnotateImageFile(AnnotatedImage& image, const ImageAnnotator& annotate) {
  std::shared_ptr<const ImageSource> source;
  try {
    source = OpenImage(image.path);
  } catch (const InputError& error) {
    return error.what();
  }
  if (image.size.empty()) image.size = source->GetSize();
  annotate(*source, image);
  return {};
}

}  // namespace

std::string FormatFrameFileName(int frame) { return fmt::format("frame_{:06}.jpg", frame); }

Detections AnnotateImages(Dataset dataset, const ImageAnnotator& annotate, std::string_view stage,
                          const Context& context) {
  std::vector<AnnotatedImage> images = std::exchange(dataset.images, {});
  std::vector<std::string> errors(images.size());
  Progress progress{.stage = stage, .unit = "photos", .total = std::ssize(images)};
  std::mutex progress_mutex;
  tbb::parallel_for(
      tbb::blocked_range<size_t>(0, images.size(), 1),
      [&](const tbb::blocked_range<size_t>& range) {
        // A thread that blocks inside OpenCV must not steal another image's task.
        tbb::this_task_arena::isolate(
            [&] { errors[range.begin()] = AnnotateImageFile(images[range.begin()], annotate); });
        const std::scoped_lock lock(progress_mutex);
        ++progress.done;
        context.progress(progress);
      },
      tbb::simple_partitioner());

  Detections result{std::move(dataset)};
  for (size_t index = 0; index < images.size(); ++index) {
    if (errors[index].empty()) {
      result.dataset.images.push_back(std::move(images[index]));
    } else {
      result.read_errors.push_back(errors[index]);
    }
  }
  if (result.dataset.images.empty() && !result.read_errors.empty())
    throw InputError("{}", result.read_errors.front());
  return result;
}

Detections AnnotateVideo(const std::filesystem::path& video, const ImageAnnotator& annotate,
                         std::string_view stage, const Context& context) {
  Detections result;
  const std::string name = GetVideoName(video);
  const auto make_work = [&](Frame frame) {
    return std::make_unique<FrameAnnotationWork>(std::move(frame), name, annotate, result.dataset);
  };
  result.read_errors = ProcessFrames(video, stage, make_work, context).read_errors;
  return result;
}

}  // namespace vinea
