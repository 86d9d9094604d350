#include "vinea/survey/cache_record.h"

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/core/json.h"

namespace vinea {
namespace {

constexpr int kFormatVersion = 1;

}  // namespace

void WriteRecord(const std::filesystem::path& file, nlohmann::json record) {
  record["format_version"] = kFormatVersion;
  std::string bytes;
  nlohmann::json::to_msgpack(record, bytes);
  WriteFileAtomically(file, bytes);
}

bool ReadRecord(const std::filesystem::path& file,
                const std::function<void(const nlohmann::json&)>& read) {
  if (!std::filesystem::is_regular_file(file)) return false;
  try {
    const nlohmann::json record = ParseJson(ReadFile(file), file, JsonFormat::kMessagePack);
    if (record.at("format_version").get<int>() > kFormatVersion) {
      throw InputError(
          "{}: was written by a newer vinea. Update vinea, or choose another directory.",
          file.string());
    }
    read(record);
    return true;
  } catch (const nlohmann::json::exception&) {
    return false;
  }
}

}  // namespace vinea
