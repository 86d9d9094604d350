#include "vinea/media/heif.h"

#include <span>
#include <utility>
#include <vector>

#include "vinea/core/error.h"
#include "vinea/media/container.h"
#include "vinea/media/ffmpeg_log_guard.h"
#include "vinea/media/frame_image_source.h"
#include "vinea/media/orientation.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

struct Tile {
  const AVStream* stream = nullptr;
  // The position of its top-left corner in the stored image.
  cv::Point corner;
};

struct Layout {
  cv::Size size;
  int orientation = 1;
  std::vector<Tile> tiles;
};

[[noreturn]] void ThrowCorruptImageError(const fs::path& path) {
  throw InputError("{}: the image is corrupt or truncated. Copy it again.", path.string());
}

void ApplySideData(const AVPacketSideData* side_data, int count, Layout& layout) {
  if (const auto* matrix = av_packet_side_data_get(side_data, count, AV_PKT_DATA_DISPLAYMATRIX)) {
    layout.orientation = ConvertMatrixToOrientation(matrix->data);
  }
  const cv::Rect visible_rect = GetCropRect(side_data, count, layout.size);
  layout.size = visible_rect.size();
  for (Tile& tile : layout.tiles) tile.corner -= visible_rect.tl();
}

// The primary item, and not a thumbnail, a depth map or a gain map.
Layout ReadLayout(const fs::path& path, const AVFormatContext& container) {
  Layout layout;
  for (const AVStreamGroup* group :
       std::span(container.stream_groups, container.nb_stream_groups)) {
    if (group->type != AV_STREAM_GROUP_PARAMS_TILE_GRID ||
        (group->disposition & AV_DISPOSITION_DEFAULT) == 0) {
      continue;
    }
    const AVStreamGroupTileGrid& grid = *group->params.tile_grid;
    layout.size = {grid.width, grid.height};
    for (const auto& offset : std::span(grid.offsets, grid.nb_tiles)) {
      if (offset.idx >= group->nb_streams) ThrowCorruptImageError(path);
      layout.tiles.push_back(
          {group->streams[offset.idx],
           {offset.horizontal - grid.horizontal_offset, offset.vertical - grid.vertical_offset}});
    }
    ApplySideData(grid.coded_side_data, grid.nb_coded_side_data, layout);
    return layout;
  }
  for (const AVStream* stream : std::span(container.streams, container.nb_streams)) {
    const AVCodecParameters& item = *stream->codecpar;
    if (item.codec_type == AVMEDIA_TYPE_VIDEO &&
        (stream->disposition & AV_DISPOSITION_DEFAULT) != 0) {
      layout = {.size = {item.width, item.height}, .tiles = {{stream, {}}}};
      ApplySideData(item.coded_side_data, item.nb_coded_side_data, layout);
      return layout;
    }
  }
  ThrowCorruptImageError(path);
}

cv::Mat DecodeTile(const fs::path& path, const AVStream& stream, const AVPacket& packet,
                   const std::shared_ptr<ScalerPool>& scalers) {
  const auto decoder = OpenDecoder(path, stream, 1);
  auto frame = ffmpeg::TakeOwnership(av_frame_alloc());
  if ((packet.flags & AV_PKT_FLAG_CORRUPT) != 0 ||
      avcodec_send_packet(decoder.get(), &packet) < 0 ||
      avcodec_send_packet(decoder.get(), nullptr) < 0 ||
      avcodec_receive_frame(decoder.get(), frame.get()) < 0) {
    ThrowCorruptImageError(path);
  }
  // The orientation is applied to the assembled image, not to each tile.
  av_frame_remove_side_data(frame.get(), AV_FRAME_DATA_DISPLAYMATRIX);
  frame->sample_aspect_ratio = {1, 1};
  const auto image_source = MakeFrameImageSource(std::move(frame), scalers);
  return image_source->GetBgr(image_source->GetSize());
}

}  // namespace

bool IsHeif(std::string_view bytes) { return bytes.size() > 8 && bytes.substr(4, 4) == "ftyp"; }

ImageHeader ReadHeifHeader(const fs::path& path) {
  const FfmpegLogGuard log_guard;
  const Layout layout = ReadLayout(path, *OpenContainer(path));
  if (layout.size.empty()) ThrowCorruptImageError(path);
  return {OrientSize(layout.size, layout.orientation), layout.orientation};
}

cv::Mat ReadHeif(const fs::path& path) {
  const FfmpegLogGuard log_guard;
  const auto container = OpenContainer(path);
  Layout layout = ReadLayout(path, *container);
  const cv::Mat image = cv::Mat::zeros(layout.size, CV_8UC3);
  const auto scalers = MakeScalerPool();
  while (!layout.tiles.empty()) {
    const auto packet = ffmpeg::TakeOwnership(av_packet_alloc());
    if (av_read_frame(container.get(), packet.get()) < 0) ThrowCorruptImageError(path);
    const auto is_in_packet = [&](const Tile& tile) {
      return tile.stream->index == packet->stream_index;
    };
    for (const Tile& tile : layout.tiles) {
      if (!is_in_packet(tile)) continue;
      const cv::Mat pixels = DecodeTile(path, *tile.stream, *packet, scalers);
      const cv::Rect visible_rect =
          cv::Rect(tile.corner, pixels.size()) & cv::Rect({}, layout.size);
      if (!visible_rect.empty()) pixels(visible_rect - tile.corner).copyTo(image(visible_rect));
    }
    std::erase_if(layout.tiles, is_in_packet);
  }
  return image;
}

}  // namespace vinea
