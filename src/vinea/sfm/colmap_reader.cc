#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <opencv2/core/quaternion.hpp>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/sfm/colmap_model.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "COLMAP's files are little-endian");

constexpr int64_t kMaxId = int64_t{1} << 53;
constexpr int64_t kMaxSidePx = 1 << 16;
constexpr double kMaxMagnitude = 1e12;
constexpr int64_t kNoPoint = -1;

struct CameraModel {
  std::string_view name;
  size_t parameters = 0;
};

// In the order of their ids in binary files.
constexpr std::array<CameraModel, 12> kCameraModels = {{{"SIMPLE_PINHOLE", 3},
                                                        {"PINHOLE", 4},
                                                        {"SIMPLE_RADIAL", 4},
                                                        {"RADIAL", 5},
                                                        {"OPENCV", 8},
                                                        {"OPENCV_FISHEYE", 8},
                                                        {"FULL_OPENCV", 12},
                                                        {"FOV", 5},
                                                        {"SIMPLE_RADIAL_FISHEYE", 4},
                                                        {"RADIAL_FISHEYE", 5},
                                                        {"THIN_PRISM_FISHEYE", 12},
                                                        {"RAD_TAN_THIN_PRISM_FISHEYE", 16}}};

std::string FormatUnknownModelMessage(std::string_view name) {
  return fmt::format(
      "the camera model {:?} is not one that vinea reads; make the model with SIMPLE_RADIAL or "
      "OPENCV",
      name.substr(0, 40));
}

// A sequential, bounds-checked reader of a binary file.
class BinaryReader {
 public:
  explicit BinaryReader(fs::path file) : file_(std::move(file)), bytes_(ReadFile(file_)) {}

  template <typename T>
  T ReadValue() {
    T value;
    const size_t start = offset_;
    Skip(sizeof(T));
    std::memcpy(&value, &bytes_[start], sizeof(T));
    return value;
  }

  // Reads a record count, and checks that so many records of at least `record_bytes` fit in the
  // file.
  size_t ReadCount(size_t record_bytes) {
    const auto count = ReadValue<uint64_t>();
    if (count > (bytes_.size() - offset_) / record_bytes) ThrowTruncatedError();
    return count;
  }

  std::string ReadName() {
    const size_t end = bytes_.find('\0', offset_);
    if (end == std::string::npos) ThrowTruncatedError();
    const size_t begin = std::exchange(offset_, end + 1);
    return bytes_.substr(begin, end - begin);
  }

  void Skip(size_t bytes) {
    if (bytes > bytes_.size() - offset_) ThrowTruncatedError();
    offset_ += bytes;
  }

  void ExpectEnd() const {
    if (offset_ != bytes_.size())
      ThrowInputError("there is data after the last record; write the model again");
  }

  [[noreturn]] void ThrowInputError(std::string_view cause) const {
    throw InputError("{}, byte {}: {}", file_.string(), offset_, cause);
  }

 private:
  [[noreturn]] void ThrowTruncatedError() const {
    ThrowInputError("the file is truncated, or is not COLMAP's; copy or write the model again");
  }

  fs::path file_;
  std::string bytes_;
  size_t offset_ = 0;
};

// Validates the records of either format. `source` is a BinaryReader or TextRowReader, and adds its
// position to errors.
class ModelBuilder {
 public:
  void AddCamera(const auto& source, int64_t id, int64_t width, int64_t height) {
    if (std::min(width, height) < 1 || std::max(width, height) > kMaxSidePx) {
      source.ThrowInputError(
          fmt::format("a camera of {}x{} pixels cannot be right", width, height));
    }
    RegisterId(source, cameras_, "camera", id);
    model_.camera_sizes.emplace_back(static_cast<int>(width), static_cast<int>(height));
  }

  void AddPoint(const auto& source, int64_t id, const std::array<double, 3>& position) {
    CheckNumbers(source, position);
    RegisterId(source, points_, "point", id);
    model_.points.emplace_back(position.data());
  }

  // `pose` is a quaternion, w first, and then a translation.
  void AddImage(const auto& source, const std::array<double, 7>& pose, int64_t camera,
                std::string name) {
    CheckNumbers(source, pose);
    const cv::Quatd quaternion(pose[0], pose[1], pose[2], pose[3]);
    if (std::abs(quaternion.norm() - 1) > 0.1)
      source.ThrowInputError("the quaternion's length is not 1");
    const cv::Matx33d rotation = quaternion.toRotMat3x3();
    model_.images.push_back({std::move(name),
                             FindIndex(source, cameras_, "camera", camera),
                             {rotation, -(rotation.t() * cv::Vec3d(pose[4], pose[5], pose[6]))}});
  }

  void AddFeature(const auto& source, const std::array<double, 2>& pixel, int64_t point) {
    if (model_.images.empty())
      source.ThrowInputError("a line of points comes before any image's line");
    if (point == kNoPoint) return;
    CheckNumbers(source, pixel);
    model_.images.back().features.push_back(
        {cv::Point2d(pixel[0], pixel[1]), FindIndex(source, points_, "point", point)});
  }

  ColmapModel Finish() && { return std::move(model_); }

 private:
  using Indices = std::unordered_map<int64_t, size_t>;

  static void CheckNumbers(const auto& source, std::span<const double> numbers) {
    for (const double number : numbers) {
      if (!(std::abs(number) < kMaxMagnitude)) {
        source.ThrowInputError(
            fmt::format("{} cannot be a coordinate; write the model again", number));
      }
    }
  }

  static void RegisterId(const auto& source, Indices& indices, std::string_view record_type,
                         int64_t id) {
    if (!indices.try_emplace(id, indices.size()).second) {
      source.ThrowInputError(fmt::format("{} {} is listed twice", record_type, id));
    }
  }

  static size_t FindIndex(const auto& source, const Indices& indices, std::string_view record_type,
                          int64_t id) {
    const auto entry = indices.find(id);
    if (entry == indices.end()) {
      source.ThrowInputError(fmt::format(
          "there is no {} {}; the three files must be of one model, and whole", record_type, id));
    }
    return entry->second;
  }

  Indices cameras_;
  Indices points_;
  ColmapModel model_;
};

ColmapModel ReadBinaryModel(const fs::path& directory) {
  ModelBuilder builder;
  BinaryReader cameras(directory / "cameras.bin");
  for (size_t remaining_count = cameras.ReadCount(48); remaining_count > 0; --remaining_count) {
    const auto [id, camera_model] = cameras.ReadValue<std::array<uint32_t, 2>>();
    if (camera_model >= kCameraModels.size())
      cameras.ThrowInputError(FormatUnknownModelMessage(std::to_string(camera_model)));
    const auto [width, height] = cameras.ReadValue<std::array<int64_t, 2>>();
    builder.AddCamera(cameras, id, width, height);
    cameras.Skip(kCameraModels[camera_model].parameters * sizeof(double));
  }
  cameras.ExpectEnd();

  BinaryReader points(directory / "points3D.bin");
  for (size_t remaining_count = points.ReadCount(51); remaining_count > 0; --remaining_count) {
    const auto id = points.ReadValue<int64_t>();
    builder.AddPoint(points, id, points.ReadValue<std::array<double, 3>>());
    // The color, the error and the track, which the images repeat.
    points.Skip(3 + sizeof(double));
    points.Skip(8 * points.ReadCount(8));
  }
  points.ExpectEnd();

  BinaryReader images(directory / "images.bin");
  for (size_t remaining_count = images.ReadCount(73); remaining_count > 0; --remaining_count) {
    images.Skip(sizeof(uint32_t));
    const auto pose = images.ReadValue<std::array<double, 7>>();
    const auto camera = images.ReadValue<uint32_t>();
    builder.AddImage(images, pose, camera, images.ReadName());
    for (size_t features = images.ReadCount(24); features > 0; --features) {
      const auto pixel = images.ReadValue<std::array<double, 2>>();
      builder.AddFeature(images, pixel, images.ReadValue<int64_t>());
    }
  }
  images.ExpectEnd();
  return std::move(builder).Finish();
}

template <size_t kCount>
std::array<double, kCount> ParseNumbers(const TextRowReader& rows, size_t first) {
  std::array<double, kCount> numbers{};
  for (size_t i = 0; i < kCount; ++i) numbers[i] = rows.ParseDouble(first + i);
  return numbers;
}

void CheckRow(const TextRowReader& rows, bool is_valid, std::string_view expected_fields) {
  if (!is_valid) rows.ThrowInputError(fmt::format("the line must hold {}", expected_fields));
}

ColmapModel ReadTextModel(const fs::path& directory) {
  ModelBuilder builder;
  for (TextRowReader rows(directory / "cameras.txt"); rows.ReadNextRow();) {
    CheckRow(rows, rows.GetFields().size() > 4,
             "a camera's id, model, width, height and parameters");
    const int64_t id = rows.ParseInteger(0, "camera's id", 0, kMaxId);
    const auto* camera_model = std::ranges::find(
        kCameraModels, ToLowerCase(std::string(rows.GetFields()[1])),
        [](const CameraModel& known) { return ToLowerCase(std::string(known.name)); });
    if (camera_model == kCameraModels.end())
      rows.ThrowInputError(FormatUnknownModelMessage(rows.GetFields()[1]));
    CheckRow(rows, rows.GetFields().size() == 4 + camera_model->parameters,
             fmt::format("{} parameters for {}", camera_model->parameters, camera_model->name));
    builder.AddCamera(rows, id, rows.ParseInteger(2, "width", 1, kMaxSidePx),
                      rows.ParseInteger(3, "height", 1, kMaxSidePx));
  }

  for (TextRowReader rows(directory / "points3D.txt"); rows.ReadNextRow();) {
    CheckRow(rows, rows.GetFields().size() >= 8, "a point's id, X, Y, Z, R, G, B and error");
    builder.AddPoint(rows, rows.ParseInteger(0, "point's id", 0, kMaxId), ParseNumbers<3>(rows, 1));
  }

  // An image's second line may be blank, so the lines are distinguished by the trailing name.
  for (TextRowReader rows(directory / "images.txt"); rows.ReadNextRow();) {
    const std::vector<std::string_view>& fields = rows.GetFields();
    if (!ParseNumber(fields.back())) {
      CheckRow(rows, fields.size() >= 10,
               "an image's id, quaternion, translation, camera and name");
      builder.AddImage(rows, ParseNumbers<7>(rows, 1),
                       rows.ParseInteger(8, "camera's id", 0, kMaxId),
                       std::string(fields[9].begin(), fields.back().end()));
      continue;
    }
    CheckRow(rows, fields.size() % 3 == 0, "X, Y and a point's id for each feature");
    for (size_t i = 0; i < fields.size(); i += 3) {
      builder.AddFeature(rows, ParseNumbers<2>(rows, i),
                         rows.ParseInteger(i + 2, "point's id", kNoPoint, kMaxId));
    }
  }
  return std::move(builder).Finish();
}

// As in COLMAP, binary files take precedence over text files.
std::optional<ColmapModel> ReadModelIfPresent(const fs::path& directory) {
  for (const std::string extension : {".bin", ".txt"}) {
    std::error_code error;
    if (!fs::exists(directory / ("cameras" + extension), error)) continue;
    return extension == ".bin" ? ReadBinaryModel(directory) : ReadTextModel(directory);
  }
  return std::nullopt;
}

}  // namespace

std::vector<ColmapModel> ReadColmapModels(const fs::path& directory) {
  std::vector<ColmapModel> models;
  for (const fs::path& base : {directory, directory / "sparse"}) {
    if (auto model = ReadModelIfPresent(base)) models.push_back(std::move(*model));
    for (int number = 0;; ++number) {
      auto model = ReadModelIfPresent(base / std::to_string(number));
      if (!model && number > 0) break;
      if (model) models.push_back(std::move(*model));
    }
    if (!models.empty()) return models;
  }
  throw InputError(
      "{}: is not a directory with a COLMAP model. Give the one that holds cameras.bin, images.bin "
      "and points3D.bin, or the same as .txt files.",
      directory.string());
}

}  // namespace vinea
