#include "vinea/dataset/image_loading.h"

#include <algorithm>
#include <map>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/mot.h"
#include "vinea/media/image_file.h"
#include "vinea/media/video_reader.h"

namespace vinea {

namespace fs = std::filesystem;

fs::path FindSourceVideo(const Dataset& dataset, const fs::path& images_path) {
  if (!images_path.empty()) return IsDirectory(images_path) ? fs::path() : images_path;
  if (dataset.format != LabelFormat::kMot || !IsFile(dataset.source) ||
      !std::ranges::all_of(dataset.images, &fs::path::empty, &AnnotatedImage::path)) {
    return {};
  }
  std::vector<fs::path> videos;
  for (const char* extension : {".mp4", ".mov", ".mkv", ".avi"}) {
    std::ranges::move(ListFiles(GetSequenceDirectory(dataset.source), extension),
                      std::back_inserter(videos));
  }
  std::erase_if(videos, [](const fs::path& video) { return video.filename() == "overlay.mp4"; });
  return videos.size() == 1 ? videos.front() : fs::path();
}

std::vector<AnnotatedImage> ScanImageDirectory(const fs::path& images_path) {
  if (!IsDirectory(images_path)) return {};
  std::vector<AnnotatedImage> images;
  for (const fs::path& image_path : ListImagesRecursively(images_path)) {
    const int number = static_cast<int>(images.size()) + 1;
    images.push_back({.id = number,
                      .name = image_path.lexically_relative(images_path).string(),
                      .path = image_path,
                      .size = ReadImageHeader(image_path).upright_size,
                      .frame = number});
  }
  if (images.empty()) throw InputError("{}: has no images", images_path.string());
  return images;
}

void CheckAnnotatedSize(const AnnotatedImage& image, cv::Size actual, const fs::path& source) {
  if (image.size.empty() || image.size == actual) return;
  throw InputError("{}: the labels of {} are for {}x{} pixels, but it has {}x{}", source.string(),
                   image.name, image.size.width, image.size.height, actual.width, actual.height);
}

std::vector<std::string> SaveFrames(const fs::path& video,
                                    const std::vector<AnnotatedImage*>& images,
                                    const fs::path& scratch_directory, const Context& context) {
  if (video.empty()) return {};
  VideoReader reader(video, context.threads);
  std::map<int, AnnotatedImage*> pending_frames;
  for (AnnotatedImage* image : images) {
    if (image->frame > 0 && pending_frames.emplace(image->frame, image).second) continue;
    throw InputError(
        "{}: the labels are not those of one video's frames; give --images a directory "
        "of their images",
        video.string());
  }
  const auto frame_count = std::ssize(pending_frames);
  while (!pending_frames.empty()) {
    const std::optional<Frame> frame = reader.ReadFrame();
    if (!frame) break;
    const auto entry = pending_frames.extract(frame->number);
    if (entry.empty()) continue;
    AnnotatedImage& image = *entry.mapped();
    image.size = frame->image->GetSize();
    image.path = scratch_directory / fmt::format("{}.jpg", frame->number);
    WriteFileAtomically(image.path, EncodeJpeg(frame->image->GetBgr(image.size), 95));
    context.progress({"Saving", "frames", frame_count - std::ssize(pending_frames), frame_count});
  }
  std::vector<std::string> read_errors = reader.GetReadErrors();
  if (!pending_frames.empty()) {
    read_errors.push_back(fmt::format("{} ends before frame {}, which the labels have.",
                                      video.string(), pending_frames.begin()->first));
  }
  return read_errors;
}

}  // namespace vinea
