#include "vinea/survey/stretch_count.h"

#include <fmt/ranges.h>

#include <array>
#include <nlohmann/json.hpp>

#include "vinea/core/error.h"
#include "vinea/count/count_video.h"
#include "vinea/survey/cache_record.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr const char* kRecordFile = "stretch.msgpack";

// The survey adds the video's name itself.
std::string StripVideoName(std::string_view message, const Take& video) {
  const std::string name = video.ToString() + ": ";
  return std::string(message.substr(message.starts_with(name) ? name.size() : 0));
}

Json EncodeBytes(const std::string& bytes) { return Json::binary({bytes.begin(), bytes.end()}); }

std::string DecodeBytes(const Json& json) {
  return {json.get_binary().begin(), json.get_binary().end()};
}

Json SerializeBunch(const BunchRecord& bunch) {
  Json json = {{"time_s", bunch.time_s},
               {"score", bunch.score},
               {"probability", bunch.probability},
               {"jpeg", EncodeBytes(bunch.jpeg)}};
  const BunchMeasurements& measurements = bunch.measurements;
  if (measurements.length_cm) json["length_cm"] = *measurements.length_cm;
  if (measurements.width_cm) json["width_cm"] = *measurements.width_cm;
  if (measurements.color_lab) json["color_lab"] = measurements.color_lab->val;
  return json;
}

// Records of earlier versions have only the time, the score and the JPEG.
BunchRecord DeserializeBunch(const Json& json, int id) {
  BunchRecord bunch{.id = id,
                    .time_s = json.at("time_s"),
                    .score = json.at("score"),
                    .jpeg = DecodeBytes(json.at("jpeg")),
                    .probability = json.value("probability", json.at("score").get<double>())};
  BunchMeasurements& measurements = bunch.measurements;
  if (json.contains("length_cm")) measurements.length_cm = json["length_cm"].get<double>();
  if (json.contains("width_cm")) measurements.width_cm = json["width_cm"].get<double>();
  if (json.contains("color_lab")) json["color_lab"].get_to(measurements.color_lab.emplace().val);
  return bunch;
}

Json SerializeFrame(const PreviewFrame& frame) {
  Json boxes = Json::array();
  for (const auto& [id, box] : frame.boxes)
    boxes.push_back({id, box.x, box.y, box.width, box.height});
  return {{"number", frame.number},          {"time_s", frame.time_s},
          {"width", frame.size.width},       {"height", frame.size.height},
          {"jpeg", EncodeBytes(frame.jpeg)}, {"boxes", std::move(boxes)}};
}

PreviewFrame DeserializeFrame(const Json& json) {
  PreviewFrame frame{json.at("number"),
                     json.at("time_s"),
                     {json.at("width").get<int>(), json.at("height").get<int>()},
                     DecodeBytes(json.at("jpeg"))};
  for (const Json& box : json.at("boxes")) {
    const auto [id, x, y, width, height] = box.get<std::array<double, 5>>();
    frame.boxes.push_back({cv::saturate_cast<int>(id), Box(x, y, width, height)});
  }
  return frame;
}

Json SerializeCount(CountResult result, const Take& video) {
  for (std::string& message : result.read_errors) message = StripVideoName(message, video);
  Json record = {{"unreadable", fmt::to_string(fmt::join(result.read_errors, " "))},
                 {"result", result.manual_edit.result_id},
                 {"frames", result.last_frame},
                 {"warnings", result.warnings},
                 {"pictures", Json::array()},
                 {"preview_frames", Json::array()}};
  for (const BunchRecord& bunch : result.bunches)
    record["pictures"].push_back(SerializeBunch(bunch));
  for (const PreviewFrame& frame : result.preview_frames)
    record["preview_frames"].push_back(SerializeFrame(frame));
  return record;
}

StretchCount DeserializeCount(const Json& record) {
  StretchCount stretch{.read_error = record.at("unreadable"),
                       .result_id = record.at("result"),
                       .frame_count = record.at("frames"),
                       .warnings = record.at("warnings")};
  for (const Json& bunch : record.at("pictures")) {
    stretch.thumbnails.push_back(DeserializeBunch(bunch, ++stretch.count));
    stretch.measurements.push_back(stretch.thumbnails.back().measurements);
  }
  for (const Json& frame : record.value("preview_frames", Json::array())) {
    stretch.preview_frames.push_back(DeserializeFrame(frame));
  }
  return stretch;
}

}  // namespace

StretchCount CountStretch(const Take& video, const DetectionSource& source,
                          const CountOptions& options, const CountWriter& write_count,
                          const fs::path& directory, const Context& context) {
  CountResult result;
  try {
    result = CountVideo(video, source, options, context);
  } catch (const InputError& error) {
    return {.read_error = StripVideoName(error.what(), video)};
  }
  write_count(result, directory);
  const Json record = SerializeCount(std::move(result), video);
  WriteRecord(directory / kRecordFile, record);
  return DeserializeCount(record);
}

std::optional<StretchCount> LoadStretchCount(const fs::path& directory) {
  std::optional<StretchCount> stretch;
  ReadRecord(directory / kRecordFile,
             [&](const Json& record) { stretch = DeserializeCount(record); });
  return stretch;
}

}  // namespace vinea
