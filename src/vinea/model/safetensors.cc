#include "vinea/model/safetensors.h"

#include <bit>
#include <cstring>
#include <limits>
#include <opencv2/core.hpp>

#include "vinea/core/error.h"
#include "vinea/core/json.h"

namespace vinea {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kMaxHeaderBytes = 16'000'000;

int64_t ParseNonNegativeInteger(const nlohmann::json& value) {
  if (!value.is_number_unsigned() || value.get<int64_t>() < 0) {
    throw std::out_of_range("a shape or an offset is not a non-negative integer");
  }
  return value;
}

Tensor ParseTensor(const nlohmann::json& entry, int depth, std::string_view data) {
  Tensor tensor;
  for (const nlohmann::json& extent : entry.at("shape"))
    tensor.shape.push_back(ParseNonNegativeInteger(extent));
  const uint64_t begin = ParseNonNegativeInteger(entry.at("data_offsets").at(0));
  const uint64_t end = ParseNonNegativeInteger(entry.at("data_offsets").at(1));
  if (begin > end || end > data.size()) throw std::out_of_range("it is truncated");
  double count = 1;
  for (const int64_t extent : tensor.shape) count *= static_cast<double>(extent);
  if (count < 1 || count > std::numeric_limits<int>::max() ||
      count * CV_ELEM_SIZE(depth) != static_cast<double>(end - begin)) {
    throw std::out_of_range("a tensor's shape does not fit its bytes");
  }
  cv::Mat stored(1, static_cast<int>(count), depth);
  std::memcpy(stored.data, data.data() + begin, end - begin);
  stored.convertTo(tensor.values, CV_32F);
  if (!cv::checkRange(tensor.values)) throw std::out_of_range("it holds NaN or infinity");
  return tensor;
}

Safetensors ParseHeaderAndTensors(std::string_view bytes, const std::string& name) {
  uint64_t header_bytes = 0;
  if (bytes.size() < kLengthBytes) throw std::out_of_range("it is empty");
  std::memcpy(&header_bytes, bytes.data(), kLengthBytes);
  bytes.remove_prefix(kLengthBytes);
  if (header_bytes > bytes.size()) throw std::out_of_range("it has no safetensors header");
  if (header_bytes > kMaxHeaderBytes)
    throw std::out_of_range("its header is past the limit of 16 MB");
  const nlohmann::json header = ParseJson(bytes.substr(0, header_bytes), name);
  if (!header.is_object()) throw std::out_of_range("its header is not that of a safetensors file");
  const std::string_view data = bytes.substr(header_bytes);

  Safetensors file;
  size_t value_count = 0;
  for (const auto& [key, entry] : header.items()) {
    if (key == "__metadata__") {
      file.metadata = entry;
    } else if (const std::string type = entry.at("dtype"); type == "F32" || type == "F16") {
      file.tensors[key] = ParseTensor(entry, type == "F32" ? CV_32F : CV_16F, data);
      value_count += file.tensors[key].values.size();
      if (2 * value_count > data.size()) throw std::out_of_range("its tensors overlap");
    }
  }
  return file;
}

}  // namespace

Safetensors ParseSafetensors(std::string_view bytes, const std::string& name) {
  const auto make_error = [&](std::string_view cause) {
    return InputError("{}: damaged, or not a model: {}. Copy or download it again", name, cause);
  };
  try {
    return ParseHeaderAndTensors(bytes, name);
  } catch (const nlohmann::json::exception&) {
    throw make_error("its header is not that of a safetensors file");
  } catch (const std::out_of_range& error) {
    throw make_error(error.what());
  }
}

std::string SerializeSafetensors(const Safetensors& file, Storage storage) {
  nlohmann::json header = {{"__metadata__", file.metadata}};
  std::string data;
  for (const auto& [key, tensor] : file.tensors) {
    const bool half = storage == Storage::kCompact && tensor.shape.size() > 1;
    cv::Mat stored;
    cv::Mat(tensor.values).convertTo(stored, half ? CV_16F : CV_32F);
    const size_t begin = data.size();
    data.append(stored.ptr<char>(), stored.total() * stored.elemSize());
    header[key] = {{"dtype", half ? "F16" : "F32"},
                   {"shape", tensor.shape},
                   {"data_offsets", {begin, data.size()}}};
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t header_bytes = text.size();
  return std::string(reinterpret_cast<const char*>(&header_bytes), kLengthBytes) + text + data;
}

}  // namespace vinea
