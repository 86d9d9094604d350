#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <map>
#include <opencv2/core/quaternion.hpp>

#include "vinea/core/files.h"
#include "vinea/sfm/colmap_model.h"

namespace vinea {
namespace {

constexpr uint32_t kRadialModelId = 3;
constexpr uint32_t kCameraId = 1;

template <typename... Values>
void AppendValues(std::string& bytes, Values... values) {
  (bytes.append(std::bit_cast<std::array<char, sizeof(values)>>(values).data(), sizeof(values)),
   ...);
}

struct SubmapContents {
  std::vector<int> frames;
  std::vector<const ScenePoint*> points;
};

std::string SerializeCamera(const Camera& camera) {
  std::string bytes;
  AppendValues(bytes, uint64_t{1}, kCameraId, kRadialModelId, int64_t{camera.size.width},
               int64_t{camera.size.height}, camera.focal_px, camera.size.width / 2.0,
               camera.size.height / 2.0, camera.radial[0], camera.radial[1]);
  return bytes;
}

// An image's id is its frame's number.
void WriteModel(const Reconstruction& reconstruction, const SubmapContents& submap,
                const std::function<std::string(int)>& get_image_name,
                const std::filesystem::path& directory) {
  struct Features {
    uint32_t count = 0;
    std::string bytes;
  };
  std::map<int, Features> features;
  std::string points;
  AppendValues(points, uint64_t{submap.points.size()});
  uint64_t id = 0;
  for (const ScenePoint* point : submap.points) {
    AppendValues(points, ++id, point->position[0], point->position[1], point->position[2],
                 point->bgr[2], point->bgr[1], point->bgr[0],
                 ComputeMeanReprojectionErrorPx(reconstruction, *point),
                 uint64_t{point->observations.size()});
    for (const auto& [frame, pixel] : point->observations) {
      AppendValues(points, frame, features[frame].count++);
      AppendValues(features[frame].bytes, double{pixel.x}, double{pixel.y}, id);
    }
  }

  std::string images;
  AppendValues(images, uint64_t{submap.frames.size()});
  for (const int frame : submap.frames) {
    const Pose& pose = reconstruction.FindPosedFrame(frame)->pose;
    const cv::Quatd quaternion = cv::Quatd::createFromRotMat(pose.rotation).normalize();
    const cv::Vec3d translation = pose.TransformToCamera({});
    AppendValues(images, frame, quaternion.w, quaternion.x, quaternion.y, quaternion.z,
                 translation[0], translation[1], translation[2], kCameraId);
    images += get_image_name(frame);
    AppendValues(images, '\0', uint64_t{features[frame].count});
    images += features.extract(frame).mapped().bytes;
  }

  WriteFileAtomically(
      directory / "cameras.bin",
      submap.frames.empty()
          ? std::string(sizeof(uint64_t), '\0')
          : SerializeCamera(reconstruction.FindPosedFrame(submap.frames[0])->camera));
  WriteFileAtomically(directory / "images.bin", images);
  WriteFileAtomically(directory / "points3D.bin", points);
}

}  // namespace

void WriteColmapModels(const Reconstruction& reconstruction,
                       const std::function<std::string(int)>& get_image_name,
                       const std::filesystem::path& directory) {
  // Without a submap, an empty model is written.
  std::vector<SubmapContents> submaps(1);
  for (int frame = 1; frame <= std::ssize(reconstruction.posed_frames); ++frame) {
    const PosedFrame* posed_frame = reconstruction.FindPosedFrame(frame);
    if (posed_frame == nullptr) continue;
    submaps.resize(std::max<size_t>(submaps.size(), posed_frame->submap_index + 1));
    submaps[posed_frame->submap_index].frames.push_back(frame);
  }
  for (const ScenePoint& point : reconstruction.points) {
    submaps.at(point.submap_index).points.push_back(&point);
  }
  std::ranges::stable_sort(submaps, std::greater(),
                           [](const SubmapContents& submap) { return submap.frames.size(); });
  for (size_t i = 0; i < submaps.size(); ++i) {
    WriteModel(reconstruction, submaps[i], get_image_name,
               i == 0 ? directory : directory / std::to_string(i));
  }
}

}  // namespace vinea
