#pragma once

#include <filesystem>

#include "vinea/media/ffmpeg.h"

namespace vinea {

// Opens a video or a HEIF image. Formats that reference other files or URLs, such as playlists, are
// rejected. Throws InputError.
[[nodiscard]] ffmpeg::Handle<AVFormatContext> OpenContainer(const std::filesystem::path& path);

// Whether the file is shorter than its index or header declares. Demuxers do not detect a
// truncation that falls between the requested packets.
[[nodiscard]] bool IsTruncated(const std::filesystem::path& path, const AVFormatContext& container);

// Throws InputError if the codec is unknown or the frames are too large.
[[nodiscard]] ffmpeg::Handle<AVCodecContext> OpenDecoder(const std::filesystem::path& path,
                                                         const AVStream& stream, int thread_count);

// The area of a frame of `size` that remains after the cropping in a stream's `side_data`.
[[nodiscard]] cv::Rect GetCropRect(const AVPacketSideData* side_data, int count, cv::Size size);

}  // namespace vinea
