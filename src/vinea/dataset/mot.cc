#include "vinea/dataset/mot.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/image_roots.h"
#include "vinea/dataset/label_limits.h"
#include "vinea/dataset/text_row_reader.h"
#include "vinea/media/image_file.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxTrackId = int64_t{1} << 53U;
constexpr int kMaxTitleLines = 5;

bool IsFrameHeading(std::string_view field) {
  return ToLowerCase(std::string(field)).contains("frame");
}

bool IsHeader(const TextRowReader& rows) {
  return rows.GetFields().size() >= 6 && IsFrameHeading(rows.GetFields()[0]) &&
         std::ranges::none_of(rows.GetFields(), [](auto field) { return !!ParseNumber(field); });
}

// Columns are read by position, so a header with another column order would be misread.
void CheckHeader(const TextRowReader& rows) {
  const auto is_column_named = [&](size_t column,
                                   std::initializer_list<std::string_view> headings) {
    return std::ranges::count(headings, ToLowerCase(std::string(rows.GetFields()[column]))) > 0;
  };
  if (is_column_named(1, {"x", "x1", "xmin", "left", "class"}) ||
      is_column_named(4, {"x2", "xmax", "x_max", "right", "h", "height"})) {
    rows.ThrowInputError(
        "the columns must be frame,id,x,y,w,h in that order, with a size and not a corner");
  }
}

// Also matches a spreadsheet's "sep=;" line.
bool IsTitle(const TextRowReader& rows) {
  return rows.GetLineNumber() <= kMaxTitleLines && !ParseNumber(rows.GetFields()[0]) &&
         std::ranges::count_if(rows.GetFields(), [](auto field) { return !!ParseNumber(field); }) <
             4 &&
         (rows.GetFields().size() < 6 || std::ranges::none_of(rows.GetFields(), IsFrameHeading));
}

MotRow ReadRow(const TextRowReader& rows) {
  const size_t column_count = rows.GetFields().size();
  if (column_count < 6) {
    rows.ThrowInputError(
        fmt::format("it has only {} of the 6 columns frame,id,x,y,w,h; correct or remove the line",
                    column_count));
  }
  if (rows.ParseDouble(0) == 0) {
    rows.ThrowInputError(
        "the frame is 0, but MOT frames count from 1; add 1 to every frame number");
  }
  const auto parse_optional_column = [&](size_t column) {
    return column < column_count ? rows.ParseDouble(column) : -1;
  };
  const MotRow row{
      .frame = static_cast<int>(rows.ParseInteger(0, "frame", 1, kMaxFrameNumber)),
      .id = rows.ParseInteger(1, "id", -1, kMaxTrackId),
      .box = {rows.ParseDouble(2), rows.ParseDouble(3), rows.ParseDouble(4), rows.ParseDouble(5)},
      .score = parse_optional_column(6),
      .category = parse_optional_column(7),
      .visibility = parse_optional_column(8),
      .line = rows.GetLineNumber()};
  if (const char* error_message = GetBoxError(row.box)) rows.ThrowInputError(error_message);
  return row;
}

// Sorts by frame. The order within a frame breaks ties in evaluation, so it is preserved.
std::vector<MotRow> RemoveDuplicateRows(const std::vector<MotRow>& rows) {
  std::vector<std::pair<int, size_t>> order;
  order.reserve(rows.size());
  for (const MotRow& row : rows) order.emplace_back(row.frame, order.size());
  std::ranges::sort(order);
  const auto key = [](const MotRow& row) {
    return std::tie(row.id, row.box.x, row.box.y, row.box.width, row.box.height, row.score,
                    row.category);
  };
  std::vector<MotRow> unique_rows;
  unique_rows.reserve(rows.size());
  std::vector<const MotRow*> frame;
  for (auto next = order.begin(); next != order.end();) {
    frame.clear();
    for (const int number = next->first; next != order.end() && next->first == number; ++next) {
      frame.push_back(&rows[next->second]);
    }
    std::ranges::sort(frame, [&](const MotRow* a, const MotRow* b) {
      return key(*a) != key(*b) ? key(*a) < key(*b) : a < b;
    });
    const auto duplicates = std::ranges::unique(frame, {}, [&](auto* row) { return key(*row); });
    frame.erase(duplicates.begin(), duplicates.end());
    std::ranges::sort(frame);
    for (const MotRow* row : frame) unique_rows.push_back(*row);
  }
  return unique_rows;
}

// The entries of seqinfo.ini, by lower-case key.
std::map<std::string, std::string> ReadSequenceInfo(const fs::path& file) {
  std::map<std::string, std::string> info;
  if (!IsFile(file)) return info;
  for (const std::string& line : ReadLines(file)) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    info[ToLowerCase(std::string(TrimWhitespace(line.substr(0, equals))))] =
        TrimWhitespace(line.substr(equals + 1));
  }
  return info;
}

// The frames of the sequence in `directory`, without annotations.
std::vector<AnnotatedImage> ReadFrames(const fs::path& directory, int last_labeled_frame,
                                       const ReadOptions& options) {
  const fs::path info_file = directory / "seqinfo.ini";
  auto info = ReadSequenceInfo(info_file);
  const auto read_integer = [&](const std::string& key, int max) {
    const auto value = info[key].empty() ? std::optional(0.0) : ParseNumber(info[key]);
    if (!value || *value < 0 || *value > max) {
      throw InputError("{}: {} is {:?}, but must be a number from 0 to {}", info_file.string(), key,
                       info[key], max);
    }
    return static_cast<int>(*value);
  };
  const cv::Size size(read_integer("imwidth", kMaxImageSidePx),
                      read_integer("imheight", kMaxImageSidePx));
  const ImageRoots roots(directory, options);
  const fs::path image_directory = ToAbsolutePath(
      directory / (info["imdir"].empty() ? "img1" : ToForwardSlashes(info["imdir"])));
  if (IsDirectory(image_directory) && !IsWithinDirectory(image_directory, directory) &&
      options.known_images.empty()) {
    roots.CheckPath(image_directory, info_file);
  }
  std::vector<fs::path> image_paths = ListImagesRecursively(image_directory);
  for (const fs::path& other : {directory / "images", directory / "frames", directory}) {
    if (!image_paths.empty() || !IsDirectory(other)) continue;
    image_paths = ListImageFiles(other);
    // With fewer images than labeled frames, the files are not frames but, for example, plots.
    if (last_labeled_frame == 0 || std::ssize(image_paths) < last_labeled_frame)
      image_paths.clear();
  }
  const auto length = std::max<size_t>(
      {image_paths.size(), static_cast<size_t>(std::max(read_integer("seqlength", kMaxFrameNumber),
                                                        last_labeled_frame))});

  // Images named by frame number may leave gaps; any others are the frames in their order.
  std::vector<size_t> numbers;
  for (const fs::path& image_path : image_paths) {
    const double number = ParseNumber(image_path.stem().native()).value_or(0);
    if (number >= 1 && number <= static_cast<double>(length)) {
      numbers.push_back(static_cast<size_t>(number));
    }
  }
  if (numbers.size() != image_paths.size()) {
    numbers.resize(image_paths.size());
    std::iota(numbers.begin(), numbers.end(), 1);
  }

  std::vector<AnnotatedImage> frames(length);
  const std::string video = info["name"].empty() ? directory.filename().string() : info["name"];
  for (int number = 1; AnnotatedImage& frame : frames) {
    frame = {.id = number, .size = size, .video = video, .frame = number};
    ++number;
  }
  for (size_t i = 0; i < image_paths.size(); ++i) {
    AnnotatedImage& frame = frames[numbers[i] - 1];
    frame.name = image_paths[i].filename().string();
    frame.path = image_paths[i];
    roots.CheckPath(frame.path, directory);
    if (size.empty()) frame.size = ReadImageHeader(frame.path).upright_size;
  }
  for (const AnnotatedImage& known_image : options.known_images) {
    if (!image_paths.empty() || known_image.frame < 1 ||
        std::cmp_greater(known_image.frame, length))
      continue;
    AnnotatedImage& frame = frames[known_image.frame - 1];
    std::tie(frame.name, frame.path, frame.size, frame.storage) =
        std::tie(known_image.name, known_image.path, known_image.size, known_image.storage);
  }
  return frames;
}

}  // namespace

std::vector<MotRow> ReadMotRows(const fs::path& file) {
  std::vector<MotRow> parsed_rows;
  std::unordered_map<int, size_t> boxes_in_frame;
  bool has_only_title = false;
  FractionalBoxDetector fractional_boxes;
  for (TextRowReader rows(file); rows.ReadNextRow();) {
    if (parsed_rows.empty() && IsHeader(rows)) {
      CheckHeader(rows);
      has_only_title = false;
      continue;
    }
    has_only_title = parsed_rows.empty() && IsTitle(rows);
    if (has_only_title) continue;
    parsed_rows.push_back(ReadRow(rows));
    fractional_boxes.AddBox(parsed_rows.back().box);
    CheckBoxCount(++boxes_in_frame[parsed_rows.back().frame], file);
  }
  if (has_only_title)
    throw InputError("{}: holds text, and no rows of frame,id,x,y,w,h", file.string());
  fractional_boxes.CheckUnits(file);
  return RemoveDuplicateRows(parsed_rows);
}

std::vector<std::vector<Detection>> ReadMotDetections(const fs::path& file) {
  const std::vector<MotRow> rows = ReadMotRows(file);
  std::vector<std::vector<Detection>> frames(rows.empty() ? 0 : rows.back().frame);
  for (const MotRow& row : rows) {
    frames[row.frame - 1].push_back({row.box, row.score == -1 ? 1 : static_cast<float>(row.score)});
  }
  return frames;
}

void WriteMotTracks(std::span<const Track> tracks, const fs::path& file) {
  // An hour of video has millions of rows, so they are not copied, and the text does not regrow.
  constexpr size_t kRowBytes = 64;
  std::vector<std::pair<const Track*, const TrackBox*>> rows;
  for (const Track& track : tracks) {
    for (const TrackBox& track_box : track.boxes) rows.emplace_back(&track, &track_box);
  }
  std::ranges::sort(rows, {},
                    [](const auto& row) { return std::pair(row.second->frame, row.first->id); });
  std::string text;
  text.reserve(kRowBytes * rows.size());
  for (const auto& [track, track_box] : rows) {
    fmt::format_to(std::back_inserter(text), "{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:.4f},-1,-1,-1\n",
                   track_box->frame, track->id, track_box->box.x, track_box->box.y,
                   track_box->box.width, track_box->box.height, track->score);
  }
  WriteFileAtomically(file, text);
}

bool IsMotFile(const fs::path& file) {
  TextRowReader rows(file);
  for (int row = 0; row <= kMaxTitleLines; ++row) {
    if (!rows.ReadNextRow()) return row == 0;
    const auto& fields = rows.GetFields();
    if (IsHeader(rows) || (fields.size() > 2 && ParseNumber(fields[0]) && ParseNumber(fields[1]))) {
      return true;
    }
  }
  return false;
}

fs::path FindMotFile(const fs::path& directory) {
  for (const char* name : {"gt/gt.txt", "gt.txt", "tracks.txt", "det/det.txt", "det.txt"}) {
    if (IsFile(directory / name)) return directory / name;
  }
  return {};
}

std::vector<fs::path> ListMotSequences(const fs::path& directory) {
  std::vector<fs::path> sequences = ListSubdirectories(directory);
  std::erase_if(sequences,
                [](const fs::path& subdirectory) { return FindMotFile(subdirectory).empty(); });
  return sequences;
}

fs::path GetSequenceDirectory(const fs::path& file) {
  const fs::path parent_directory = ToAbsolutePath(file).parent_path();
  return parent_directory.filename() == "gt" || parent_directory.filename() == "det"
             ? parent_directory.parent_path()
             : parent_directory;
}

Dataset ReadMotSequence(const fs::path& file, const ReadOptions& options) {
  const std::vector<MotRow> rows = ReadMotRows(file);
  const fs::path parent_directory = ToAbsolutePath(file).parent_path();
  Dataset dataset{.format = LabelFormat::kMot, .source = file};
  dataset.images =
      ReadFrames(GetSequenceDirectory(file), rows.empty() ? 0 : rows.back().frame, options);

  // The columns mean different things in ground truth, in predictions and from year to year.
  const bool has_scores = std::ranges::any_of(
      rows, [](const MotRow& row) { return row.score != 0 && std::abs(row.score) != 1; });
  const bool has_classes = std::ranges::all_of(rows, [](const MotRow& row) {
    return row.category == std::floor(row.category) && row.category >= 0 &&
           row.category <= kMaxClassNumber && row.visibility <= 1;
  });
  if (has_classes && IsFile(parent_directory / "labels.txt"))
    dataset.classes = ReadLines(parent_directory / "labels.txt");
  const bool has_class_names = !dataset.classes.empty();

  for (const MotRow& row : rows) {
    Annotation annotation{.box = row.box, .crowd = !has_scores && row.score == 0, .line = row.line};
    annotation.category =
        (has_classes ? static_cast<int>(row.category) : 1) - (has_class_names ? 1 : 0);
    if (has_class_names &&
        (annotation.category < 0 || annotation.category >= std::ssize(dataset.classes))) {
      throw InputError("{}, line {}: class {} has no name, as those in labels.txt go from 1 to {}",
                       file.string(), row.line, row.category, dataset.classes.size());
    }
    if (has_scores) annotation.score = row.score;
    if (row.id >= 0) annotation.track_id = row.id;
    if (has_classes && row.visibility >= 0) annotation.visibility = row.visibility;
    dataset.images[row.frame - 1].annotations.push_back(std::move(annotation));
  }
  if (!has_class_names) IndexNumberedClasses(dataset);
  return dataset;
}

}  // namespace vinea
