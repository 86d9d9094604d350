#include "vinea/report/page.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <cctype>
#include <cmath>
#include <inja/inja.hpp>
#include <map>
#include <span>

namespace vinea {
namespace {

std::string EncodeBase64(std::span<const unsigned char> bytes) {
  std::vector<unsigned char> base64(4 * ((bytes.size() + 2) / 3) + 1);
  const int length = EVP_EncodeBlock(base64.data(), bytes.data(), static_cast<int>(bytes.size()));
  return {base64.begin(), base64.begin() + length};
}

// The content security policy's hash source for the only allowed script.
std::string ComputeScriptHash(std::string_view script) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(script.data()), script.size(), digest.data());
  return "sha256-" + EncodeBase64(digest);
}

}  // namespace

std::string RenderPage(const std::string& name, const nlohmann::json& data) {
  static const std::map<std::string, std::string_view> templates = {
#include "templates.inc"
  };
  inja::Environment environment;
  environment.set_html_autoescape(true);
  environment.set_search_included_templates_in_files(false);
  environment.set_include_callback([&](const std::filesystem::path&, const std::string& included) {
    return environment.parse(templates.at(included));
  });
  std::string html = environment.render(templates.at(name), data);
  // The data is escaped, so these tags come from the template. The placeholder precedes all data.
  constexpr std::string_view kPlaceholder = "SCRIPT_HASH";
  constexpr std::string_view kScriptTag = "<script>";
  const size_t tag_offset = html.find(kScriptTag);
  std::string_view script;
  if (tag_offset != std::string::npos) {
    script = std::string_view(html).substr(tag_offset + kScriptTag.size());
    script = script.substr(0, script.find("</script>"));
  }
  const std::string hash = script.empty() ? "none" : ComputeScriptHash(script);
  return html.replace(html.find(kPlaceholder), kPlaceholder.size(), hash);
}

std::string PercentEncodePath(std::string_view path) {
  std::string link;
  for (const unsigned char c : path) {
    link += std::isalnum(c) != 0 || c == '/' || c == '.' ? std::string(1, static_cast<char>(c))
                                                         : fmt::format("%{:02X}", c);
  }
  return link;
}

std::string MakeJpegDataUri(std::string_view jpeg) {
  return "data:image/jpeg;base64," +
         EncodeBase64(std::vector<unsigned char>(jpeg.begin(), jpeg.end()));
}

std::string FormatClockTime(double time_s) {
  const int64_t tenths = std::llround(time_s * 10);
  return fmt::format("{}:{:02}.{}", tenths / 600, tenths / 10 % 60, tenths % 10);
}

}  // namespace vinea
