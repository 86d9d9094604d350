#include "vinea/survey/name_matching.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/ustring.h>

#include <cctype>
#include <stdexcept>

namespace vinea {
namespace {

std::string NormalizeUnicode(std::string_view text,
                             const icu::Normalizer2* (*get_normalizer)(UErrorCode&)) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = get_normalizer(status);
  if (normalizer == nullptr) throw std::runtime_error(u_errorName(status));
  std::string normalized;
  icu::StringByteSink<std::string> sink(&normalized);
  normalizer->normalizeUTF8(0, text, sink, nullptr, status);
  return normalized;
}

}  // namespace

bool IsUtf8(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  // With no output buffer, ICU only validates and measures the text.
  u_strFromUTF8(nullptr, 0, nullptr, std::string(text).c_str(), static_cast<int32_t>(text.size()),
                &status);
  return status != U_INVALID_CHAR_FOUND;
}

std::string MakeNameKey(std::string_view name) {
  return NormalizeUnicode(name, icu::Normalizer2::getNFKCCasefoldInstance);
}

std::string MakeLooseNameKey(std::string_view name) {
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  std::string key;
  bool after_separator = false;
  for (const char character : MakeNameKey(name)) {
    if (std::string_view(" .,_-'").contains(character)) {
      after_separator = true;
      continue;
    }
    // 1-11 is not 11-1.
    if (after_separator && !key.empty() && is_digit(key.back()) && is_digit(character)) key += ' ';
    key += character;
    after_separator = false;
  }
  return key;
}

std::vector<std::string> ListUnicodeVariants(const std::string& name) {
  return {name, NormalizeUnicode(name, icu::Normalizer2::getNFCInstance),
          NormalizeUnicode(name, icu::Normalizer2::getNFDInstance)};
}

}  // namespace vinea
