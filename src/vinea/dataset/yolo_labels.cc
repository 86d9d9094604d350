#include "vinea/dataset/yolo_labels.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/label_limits.h"
#include "vinea/dataset/npz.h"
#include "vinea/dataset/polygon.h"
#include "vinea/dataset/text_row_reader.h"

namespace vinea {
namespace {

// A coordinate further outside [0, 1] than this is not explained by rounding or overhang.
constexpr double kMaxOverhang = 0.25;

constexpr size_t kBoxColumnCount = 4;

bool IsTrackId(double value) {
  return value >= 0 && value <= INT32_MAX && value == std::floor(value);
}

// The numbers after the class.
std::vector<double> ReadValues(const TextRowReader& rows) {
  const size_t count = rows.GetFields().size() - 1;
  if (count < kBoxColumnCount) {
    rows.ThrowInputError(fmt::format(
        "it has only {} of the 5 columns class x_centre y_centre width height", count + 1));
  }
  std::vector<double> values;
  for (size_t i = 1; i <= count; ++i) values.push_back(rows.ParseDouble(i));
  return values;
}

// Ultralytics gives a track id to all rows of a frame or to none.
bool EndsWithTrackIds(const std::filesystem::path& file, const YoloRowLayout& layout) {
  if (!layout.has_track_ids) return false;
  for (TextRowReader rows(file); rows.ReadNextRow();) {
    const std::vector<double> values = ReadValues(rows);
    if (values.size() <= kBoxColumnCount + layout.keypoint_column_count ||
        !IsTrackId(values.back())) {
      return false;
    }
  }
  return true;
}

void CheckFraction(const TextRowReader& rows, double value, size_t index, std::string_view advice) {
  if (value >= -kMaxOverhang && value <= 1 + kMaxOverhang) return;
  rows.ThrowInputError(fmt::format("column {} is {}, but YOLO needs a fraction from 0 to 1; {}",
                                   index + 2, value, advice));
}

// `values` excludes the track id.
Annotation ToAnnotation(const TextRowReader& rows, const std::vector<double>& values, cv::Size size,
                        size_t keypoint_column_count, bool masks) {
  size_t shape_column_count = values.size() - values.size() % 2;
  size_t coordinate_count = shape_column_count;
  if (keypoint_column_count > 0 && values.size() > kBoxColumnCount) {
    coordinate_count = kBoxColumnCount;
    shape_column_count = kBoxColumnCount + keypoint_column_count;
    if (values.size() != shape_column_count && values.size() != shape_column_count + 1) {
      rows.ThrowInputError(fmt::format(
          "it has {} columns, but a class, a box and the keypoints of kpt_shape make {}",
          rows.GetFields().size(), shape_column_count + 1));
    }
  }
  const bool is_box = coordinate_count == kBoxColumnCount;
  if (is_box && (values[2] < 0 || values[3] < 0))
    rows.ThrowInputError("the box has a negative size");
  for (size_t i = 0; i < coordinate_count; ++i) {
    CheckFraction(rows, values[i], i, "if these are pixels, divide them by the image's size");
  }
  Annotation annotation;
  if (values.size() > shape_column_count) {
    CheckFraction(rows, values.back(), shape_column_count, "this column is read as a score");
    annotation.score = values.back();
  }
  const auto to_clamped_px = [size](double x, double y) {
    return cv::Point2d(std::clamp(x, 0.0, 1.0) * size.width, std::clamp(y, 0.0, 1.0) * size.height);
  };
  if (is_box) {
    annotation.box = Box(to_clamped_px(values[0] - values[2] / 2, values[1] - values[3] / 2),
                         to_clamped_px(values[0] + values[2] / 2, values[1] + values[3] / 2));
    return annotation;
  }
  // Clamping the vertices would skew the edges of an oriented box that overhangs the image.
  Polygon polygon;
  Polygon clamped_polygon;
  for (size_t i = 0; i < coordinate_count; i += 2) {
    polygon.emplace_back(values[i] * size.width, values[i + 1] * size.height);
    clamped_polygon.push_back(to_clamped_px(values[i], values[i + 1]));
  }
  if (const char* error_message = GetPolygonError(polygon)) rows.ThrowInputError(error_message);
  annotation.box = ComputePolygonBounds(clamped_polygon);
  if (masks) annotation.mask = FillPolygon(polygon, size);
  return annotation;
}

// Whether the box is followed by triples of x, y and a visibility flag.
bool HasVisibilityFlags(const std::vector<double>& values) {
  if (values.size() == kBoxColumnCount || values.size() % 3 != 1) return false;
  for (size_t i = kBoxColumnCount + 2; i < values.size(); i += 3) {
    if (values[i] != 0 && values[i] != 1 && values[i] != 2) return false;
  }
  return true;
}

}  // namespace

YoloRowLayout InferYoloRowLayout(std::span<const std::filesystem::path> files,
                                 size_t keypoint_column_count) {
  std::set<size_t> value_counts;
  bool has_flags_in_all_rows = true;
  bool has_flag_of_two = false;
  bool has_id_above_one = false;
  bool ends_with_one_in_all_rows = true;
  for (const std::filesystem::path& file : files) {
    size_t row_count = 0;
    for (TextRowReader rows(file); rows.ReadNextRow();) {
      CheckBoxCount(++row_count, file);
      const std::vector<double> values = ReadValues(rows);
      value_counts.insert(values.size());
      has_flags_in_all_rows &= HasVisibilityFlags(values);
      has_flag_of_two |= std::ranges::contains(values, 2);
      if (values.size() <= kBoxColumnCount + keypoint_column_count) continue;
      has_id_above_one |= values.back() > 1 && IsTrackId(values.back());
      ends_with_one_in_all_rows &= values.back() == 1;
    }
  }
  if (keypoint_column_count == 0 && value_counts.size() == 1 && has_flags_in_all_rows &&
      has_flag_of_two) {
    return {.keypoint_column_count = *value_counts.begin() - kBoxColumnCount};
  }
  // Rows of a box, a score and the id 1 are far likelier than a dataset of nothing but triangles
  // whose last vertex is on the image's bottom edge.
  const bool has_single_track =
      ends_with_one_in_all_rows &&
      value_counts == std::set{kBoxColumnCount + keypoint_column_count + 2};
  return {keypoint_column_count, has_id_above_one || has_single_track};
}

std::vector<Annotation> ReadYoloLabels(const std::filesystem::path& file, cv::Size size,
                                       size_t class_count, bool masks,
                                       const YoloRowLayout& layout) {
  const bool has_track_ids = EndsWithTrackIds(file, layout);
  std::vector<Annotation> annotations;
  // The row index of each annotation. Duplicate rows give no annotation.
  std::vector<size_t> row_indices;
  size_t row_count = 0;
  std::set<std::pair<int64_t, std::vector<double>>> seen;
  for (TextRowReader rows(file); rows.ReadNextRow(); ++row_count) {
    CheckBoxCount(row_count + 1, file);
    const int64_t category = rows.ParseInteger(0, "class", 0, kMaxClassNumber);
    if (class_count > 0 && std::cmp_greater_equal(category, class_count)) {
      rows.ThrowInputError(
          fmt::format("class {} has no name, as the names go from 0 to {}; add its name", category,
                      class_count - 1));
    }
    std::vector<double> values = ReadValues(rows);
    if (!seen.emplace(category, values).second) continue;
    std::optional<int64_t> track_id;
    // CVAT mixes rows with and without track ids. There, a 0 or 1 that completes a pair is a
    // coordinate.
    if (has_track_ids ||
        (layout.has_track_ids && values.size() > kBoxColumnCount + layout.keypoint_column_count &&
         IsTrackId(values.back()) && (values.back() > 1 || values.size() % 2 == 1))) {
      track_id = static_cast<int64_t>(values.back());
      values.pop_back();
    }
    annotations.push_back(ToAnnotation(rows, values, size, layout.keypoint_column_count, masks));
    annotations.back().track_id = track_id;
    annotations.back().category = static_cast<int>(category);
    row_indices.push_back(row_count);
  }

  const auto npz = std::filesystem::path(file).replace_extension(".npz");
  if (!masks || !IsFile(npz)) return annotations;
  std::vector<Mask> npz_masks = ReadNpzMasks(npz, size);
  if (npz_masks.size() != row_count && npz_masks.size() != annotations.size()) {
    throw InputError("{}: holds {} masks, but {} has {} boxes; each line needs its mask",
                     npz.string(), npz_masks.size(), file.filename().string(), row_count);
  }
  for (size_t i = 0; i < annotations.size(); ++i) {
    annotations[i].mask = std::move(npz_masks[npz_masks.size() == row_count ? row_indices[i] : i]);
  }
  return annotations;
}

std::string FormatYoloLabels(const AnnotatedImage& image, bool polygons) {
  std::string text;
  for (const Annotation& annotation : image.annotations) {
    if (annotation.crowd) continue;
    const auto clamp_to_image = [&](cv::Point2d point) {
      return cv::Point2d(std::clamp<double>(point.x, 0, image.size.width),
                         std::clamp<double>(point.y, 0, image.size.height));
    };
    const Box box(clamp_to_image(annotation.box.tl()), clamp_to_image(annotation.box.br()));
    Polygon pairs = {GetCenter(box), {box.width, box.height}};
    if (polygons && annotation.mask) {
      pairs = TraceMask(*annotation.mask);
      // An empty mask keeps its box, as a polygon without area.
      if (pairs.empty()) pairs = {box.tl(), box.br(), box.tl()};
    }
    text += std::to_string(annotation.category);
    for (const cv::Point2d& pair : pairs) {
      fmt::format_to(std::back_inserter(text), " {:.8g} {:.8g}", pair.x / image.size.width,
                     pair.y / image.size.height);
    }
    text += '\n';
  }
  return text;
}

}  // namespace vinea
