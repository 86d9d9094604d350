#include "vinea/core/json.h"

#include "vinea/core/error.h"

namespace vinea {
namespace {

using Json = nlohmann::json;

constexpr int kMaxNesting = 100;

// Builds no DOM. The parser's callback could track the depth too, but is quadratic in array length.
class NestingDepthChecker final : public Json::json_sax_t {
 public:
  explicit NestingDepthChecker(const std::string& name) : name_(name) {}

  bool start_object(size_t /*size*/) override { return IncrementDepth(); }
  bool start_array(size_t /*size*/) override { return IncrementDepth(); }
  bool end_object() override { return depth_-- > 0; }
  bool end_array() override { return depth_-- > 0; }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(Json::binary_t& /*value*/) override { return true; }
  bool key(std::string& /*value*/) override { return true; }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  bool IncrementDepth() {
    if (++depth_ <= kMaxNesting) return true;
    throw InputError("{}: its nesting is past the limit of {} levels, so vinea did not write it.",
                     name_, kMaxNesting);
  }

  const std::string& name_;
  int depth_ = 0;
};

}  // namespace

Json ParseJson(std::string_view bytes, const std::string& name, JsonFormat format) {
  const bool is_text = format == JsonFormat::kText;
  if (NestingDepthChecker check(name); !Json::sax_parse(
          bytes, &check, is_text ? Json::input_format_t::json : Json::input_format_t::msgpack)) {
    return Json::value_t::discarded;
  }
  return is_text ? Json::parse(bytes, nullptr, false) : Json::from_msgpack(bytes, true, false);
}

}  // namespace vinea
