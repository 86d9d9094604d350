// The libFuzzer entry point for the format in $VINEA_FUZZ_FORMAT. A finding is a crash, a sanitizer
// report, an exception other than InputError, or a result that violates an invariant.

#include <cstdlib>
#include <fstream>
#include <map>
#include <numeric>
#include <opencv2/core.hpp>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/testing.h"
#include "vinea/count/manual_edits.h"
#include "vinea/dataset/coco_counts.h"
#include "vinea/dataset/io.h"
#include "vinea/dataset/mot.h"
#include "vinea/dataset/npz.h"
#include "vinea/dataset/yolo_labels.h"
#include "vinea/media/image_file.h"
#include "vinea/media/image_header.h"
#include "vinea/media/location_metadata.h"
#include "vinea/model/model.h"
#include "vinea/sfm/colmap_model.h"
#include "vinea/survey/sheet.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using Bytes = std::string_view;

const cv::Size kImageSize(40, 20);

fs::path WriteInputFile(const fs::path& name, Bytes bytes) {
  static const ScopedTestDirectory directory;
  fs::path file = directory / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

void CheckMask(const Mask& mask, cv::Size size) {
  CV_Assert(mask.size == size && ExpandCounts(CompressCounts(mask.runs)) == mask.runs);
  CV_Assert(std::accumulate(mask.runs.begin(), mask.runs.end(), int64_t{0}) ==
            int64_t{size.width} * size.height);
}

void CheckAnnotations(const std::vector<Annotation>& annotations, cv::Size size,
                      size_t class_count) {
  for (const Annotation& annotation : annotations) {
    CV_Assert(std::isfinite(annotation.box.area()) && annotation.box.area() >= 0);
    CV_Assert(annotation.category >= 0 && std::cmp_less(annotation.category, class_count));
    if (annotation.mask) CheckMask(*annotation.mask, size);
  }
}

void FuzzDataset(const fs::path& path, bool masks = true) {
  const Dataset dataset = ReadDataset(path, {.masks = masks});
  for (const AnnotatedImage& image : dataset.images) {
    CheckAnnotations(image.annotations, image.size, dataset.classes.size());
  }
}

void FuzzMot(Bytes bytes) {
  const fs::path file = WriteInputFile("gt.txt", bytes);
  // A long sequence costs time and adds no coverage.
  if (const auto rows = ReadMotRows(file); rows.empty() || rows.back().frame < 100)
    FuzzDataset(file);
}

void FuzzYaml(Bytes bytes) {
  // The file names directories to search, which must stay inside the fuzzer's directory.
  for (size_t i = 0; i < bytes.size(); ++i) {
    const bool after_name = i > 0 && std::isalnum(static_cast<unsigned char>(bytes[i - 1])) != 0;
    if (bytes[i] == '\\' || (bytes[i] == '/' && !after_name) || bytes.substr(i, 2) == "..") return;
  }
  static const bool has_fixture_files = [] {
    WriteInputFile("train/images/a.jpg", EncodeJpeg(cv::Mat::zeros(kImageSize, CV_8UC3)));
    WriteInputFile("train/labels/a.txt", "1 0.5 0.5 0.2 0.2\n");
    return fs::exists(WriteInputFile("train.txt", "train/images/a.jpg\n"));
  }();
  CV_Assert(has_fixture_files);
  FuzzDataset(WriteInputFile("data.yaml", bytes));
}

// `bytes` holds the three files, separated by a line of two dashes.
void FuzzColmap(Bytes bytes, const std::string& extension) {
  fs::path file;
  for (const char* name : {"cameras", "points3D", "images"}) {
    const size_t end = bytes.find("\n--\n");
    file = WriteInputFile(name + extension, bytes.substr(0, end));
    bytes.remove_prefix(end == Bytes::npos ? bytes.size() : end + 4);
  }
  for (const ColmapModel& model : ReadColmapModels(file.parent_path())) {
    for (const ColmapModel::Image& image : model.images) {
      CV_Assert(image.camera < model.camera_sizes.size() && cv::checkRange(image.pose.center));
      for (const auto& feature : image.features) CV_Assert(feature.point < model.points.size());
    }
  }
}

// Recomputes the checksum, so that the input reaches the code behind the checksum test.
void FuzzModelFile(Bytes bytes) {
  constexpr Bytes kChecksumKey = R"(checksum\":\")";
  constexpr size_t kChecksumLength = 64;
  std::string file(bytes);
  if (const size_t key = file.find(kChecksumKey); key != Bytes::npos) {
    file.replace(key + kChecksumKey.size(), kChecksumLength, kChecksumLength, '0');
    file.replace(key + kChecksumKey.size(), kChecksumLength, ComputeSha256(file));
  }
  for (const auto& [name, tensor] : LoadModel(WriteInputFile("model.safetensors", file)).weights) {
    CV_Assert(std::reduce(tensor.shape.begin(), tensor.shape.end(), int64_t{1},
                          std::multiplies()) == std::ssize(tensor.values));
  }
}

void FuzzSheet(Bytes bytes) {
  static const std::array videos = {WriteInputFile("a.mp4", ""), WriteInputFile("clips/b.mp4", ""),
                                    WriteInputFile("=1+1.mp4", "")};
  const SurveySheet sheet = ReadSheet(WriteInputFile("sheet.csv", bytes));
  for (const SurveySheet::Line& line : sheet.lines) {
    CV_Assert(sheet.At(line).length_m > 0 && sheet.blocks[line.block].length_m > 0);
  }
}

void FuzzManualEdits(Bytes bytes) {
  const std::array files = {WriteInputFile("corrections.json", bytes)};
  for (const ManualEdit& entry : ReadManualEdits(files))
    CV_Assert(ComputeEditedCount(20, entry) >= 0);
}

void FuzzImageHeader(Bytes bytes) {
  const ImageHeader header = ParseImageHeader(bytes).value_or(ImageHeader());
  const cv::Size size = ParseStoredSize(bytes).value_or(header.upright_size);
  CV_Assert(size.width >= 0 && size.height >= 0 && header.orientation >= 1 &&
            header.orientation <= 8);
  CV_Assert(StripLocationMetadata(std::string(bytes), "image").size() <= bytes.size());
}

const std::map<std::string, void (*)(Bytes)> kFuzzTargets = {
    {"coco",
     [](Bytes bytes) { FuzzDataset(WriteInputFile("a.json", bytes), bytes.size() % 4 != 0); }},
    {"mot", FuzzMot},
    {"yolo",
     [](Bytes bytes) {
       const std::array files = {WriteInputFile("a.txt", bytes)};
       const YoloRowLayout layout = InferYoloRowLayout(files, 0);
       CheckAnnotations(ReadYoloLabels(files[0], kImageSize, 3, true, layout), kImageSize, 3);
     }},
    {"yaml", FuzzYaml},
    {"voc", [](Bytes bytes) { FuzzDataset(WriteInputFile("a.xml", bytes).parent_path()); }},
    {"cvat", [](Bytes bytes) { FuzzDataset(WriteInputFile("annotations.xml", bytes)); }},
    {"colmap-bin", [](Bytes bytes) { FuzzColmap(bytes, ".bin"); }},
    {"colmap-txt", [](Bytes bytes) { FuzzColmap(bytes, ".txt"); }},
    {"model", FuzzModelFile},
    {"sheet", FuzzSheet},
    {"corrections", FuzzManualEdits},
    {"npz",
     [](Bytes bytes) {
       for (const Mask& mask : ReadNpzMasks(WriteInputFile("a.npz", bytes), kImageSize))
         CheckMask(mask, kImageSize);
     }},
    {"photo", FuzzImageHeader}};

}  // namespace
}  // namespace vinea

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto fuzz_target = vinea::kFuzzTargets.at(std::getenv("VINEA_FUZZ_FORMAT"));
  try {
    fuzz_target({reinterpret_cast<const char*>(data), size});
  } catch (const vinea::InputError&) {
    return 0;
  }
  return 0;
}
