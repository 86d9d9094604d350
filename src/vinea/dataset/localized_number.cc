#include "vinea/dataset/localized_number.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "vinea/dataset/text_row_reader.h"

namespace vinea {
namespace {

// Spreadsheets use these spaces as thousands separators, and U+2212 as the minus sign in some
// locales.
std::string NormalizeToAscii(std::string text) {
  for (const auto& [symbol, ascii] : {std::pair<std::string_view, const char*>{"\u00A0", " "},
                                      {"\u2009", " "},
                                      {"\u202F", " "},
                                      {"\u2212", "-"}}) {
    for (size_t position = 0; (position = text.find(symbol, position)) != std::string::npos;) {
      text.replace(position, symbol.size(), ascii);
    }
  }
  return text;
}

// The value of `text` if `separator` is its thousands separator.
std::optional<double> ParseGroupedNumber(std::string text, char separator) {
  const size_t first = text.find(separator);
  if (first == std::string::npos || first == 0 || first > 3 || text.front() == '0' ||
      text.find_first_not_of("0123456789") != first) {
    return std::nullopt;
  }
  for (size_t position = first; position < text.size() && text[position] == separator;
       position += 3) {
    text.erase(position, 1);
    if (std::min(text.find_first_not_of("0123456789", position), text.size()) != position + 3) {
      return std::nullopt;
    }
  }
  return text.contains(separator) ? std::nullopt : ParseNumber(text);
}

}  // namespace

std::vector<double> ParseLocalizedNumber(std::string_view text) {
  constexpr size_t kMaxLength = 40;
  if (text.size() > kMaxLength) return {};
  const std::string ascii(TrimWhitespace(NormalizeToAscii(std::string(text))));
  std::vector<double> candidates;
  if (const auto value = ParseNumber(ascii)) candidates.push_back(*value);
  for (const char separator : {'.', ',', ' ', '\''}) {
    if (const auto value = ParseGroupedNumber(ascii, separator)) candidates.push_back(*value);
  }
  return candidates;
}

}  // namespace vinea
