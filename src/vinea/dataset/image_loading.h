#pragma once

// Supplies images for labels that have no image files.

#include <filesystem>
#include <vector>

#include "vinea/core/progress.h"
#include "vinea/dataset/dataset.h"

namespace vinea {

// `images_path` is the user's --images argument: an image directory, a video, or empty.

// The images, also numbered as frames, for ReadOptions::known_images. Empty unless `images_path` is
// a directory.
[[nodiscard]] std::vector<AnnotatedImage> ScanImageDirectory(
    const std::filesystem::path& images_path);

// `images_path` if it is a video, or else the only video beside a MOT sequence without images; or
// empty.
[[nodiscard]] std::filesystem::path FindSourceVideo(const Dataset& dataset,
                                                    const std::filesystem::path& images_path);

// Throws InputError, naming `source`, if the labels state a size other than `actual`.
void CheckAnnotatedSize(const AnnotatedImage& image, cv::Size actual,
                        const std::filesystem::path& source);

// Saves the frame of `video` for each of `images` in `scratch_directory`, and sets the image's path
// and size. Does nothing if `video` is empty. Returns one message for each part of the video that
// could not be read.
[[nodiscard]] std::vector<std::string> SaveFrames(const std::filesystem::path& video,
                                                  const std::vector<AnnotatedImage*>& images,
                                                  const std::filesystem::path& scratch_directory,
                                                  const Context& context);

}  // namespace vinea
