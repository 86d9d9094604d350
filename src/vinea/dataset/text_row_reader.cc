#include "vinea/dataset/text_row_reader.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/dataset/localized_number.h"

namespace vinea {
namespace {

bool IsSpace(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

// Splits `text` at each character that satisfies `is_separator`.
template <typename Predicate>
void SplitFields(std::string_view text, const Predicate& is_separator,
                 std::vector<std::string_view>& fields) {
  fields.clear();
  for (size_t begin = 0, end = 0; end <= text.size(); ++end) {
    if (end < text.size() && !is_separator(text[end])) continue;
    std::string_view field = TrimWhitespace(text.substr(begin, end - begin));
    if (field.size() > 1 && field.front() == '"' && field.back() == '"') {
      field = TrimWhitespace(field.substr(1, field.size() - 2));
    }
    fields.push_back(field);
    begin = end + 1;
  }
}

}  // namespace

std::string ReadText(const std::filesystem::path& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = ReadFile(file);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (const size_t null_offset = text.find('\0'); null_offset != std::string::npos) {
    ThrowInputErrorAtOffset(file, text, null_offset,
                            "this is not UTF-8 text; save the file as UTF-8");
  }
  return text;
}

std::vector<std::string> ReadLines(const std::filesystem::path& file) {
  const std::string text = ReadText(file);
  std::vector<std::string_view> lines;
  SplitFields(text, [](char c) { return c == '\n' || c == '\r'; }, lines);
  std::erase(lines, std::string_view());
  return {lines.begin(), lines.end()};
}

std::string_view TrimWhitespace(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::string ToLowerCase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::optional<double> ParseNumber(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  if (error != std::errc() || !std::isfinite(value)) return std::nullopt;
  if (end == last) return value;
  if (*end != ',' || std::ranges::count(text, ',') > 1) return std::nullopt;
  std::string with_point(text);
  std::ranges::replace(with_point, ',', '.');
  return ParseNumber(with_point);
}

void ThrowInputErrorAtOffset(const std::filesystem::path& file, std::string_view text,
                             size_t offset, std::string_view cause) {
  const auto line = 1 + std::ranges::count(text.substr(0, offset), '\n');
  throw InputError("{}, line {}: {}", file.string(), line, cause);
}

TextRowReader::TextRowReader(std::filesystem::path file)
    : file_(std::move(file)), text_(ReadText(file_)) {}

bool TextRowReader::ReadNextRow() {
  while (next_offset_ < text_.size()) {
    size_t end = next_offset_;
    while (end < text_.size() && text_[end] != '\n' && text_[end] != '\r') ++end;
    row_ = TrimWhitespace(std::string_view(text_).substr(next_offset_, end - next_offset_));
    next_offset_ = end + (text_.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    ++line_number_;
    if (row_.starts_with('#')) continue;
    SplitRow();
    if (!fields_.empty()) return true;
  }
  return false;
}

void TextRowReader::SplitRow() {
  // The first column is an integer, so the first delimiter after it is the separator. In a row with
  // another separator, a comma is a decimal comma.
  const auto delimiter =
      std::ranges::find_if(row_, [](char c) { return c == ',' || c == ';' || IsSpace(c); });
  const auto first_non_space = std::find_if_not(delimiter, row_.end(), IsSpace);
  if (first_non_space != row_.end() && (*first_non_space == ',' || *first_non_space == ';')) {
    bool quoted = false;
    separator_ = *first_non_space;
    const auto is_separator = [&](char c) {
      quoted = quoted != (c == '"');
      return !quoted && c == separator_;
    };
    SplitFields(row_, is_separator, fields_);
    while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
  } else {
    separator_ = ' ';
    SplitFields(row_, IsSpace, fields_);
    std::erase(fields_, std::string_view());
  }
}

double TextRowReader::ParseDouble(size_t column) const {
  const std::string_view field = fields_.at(column);
  // If commas separate the columns, a quoted comma may also be a thousands separator.
  if (separator_ != ',' || !field.contains(',')) {
    if (const std::optional<double> value = ParseNumber(field)) return *value;
  }
  const std::vector<double> candidates = ParseLocalizedNumber(field);
  if (candidates.empty()) {
    ThrowInputError(
        fmt::format("column {} holds {:?}, which is not a number; correct or remove the line",
                    column + 1, field.substr(0, 40)));
  }
  if (candidates.size() > 1) {
    ThrowInputError(
        fmt::format("column {} holds {:?}, which may be {} or {}; write it as one of those",
                    column + 1, field, candidates[0], candidates[1]));
  }
  return candidates[0];
}

int64_t TextRowReader::ParseInteger(size_t column, std::string_view field_name, int64_t min,
                                    int64_t max) const {
  const double value = ParseDouble(column);
  if (value != std::floor(value) || value < static_cast<double>(min) ||
      value > static_cast<double>(max)) {
    ThrowInputError(fmt::format("the {} is {}, but must be an integer from {} to {}", field_name,
                                fields_[column], min, max));
  }
  return static_cast<int64_t>(value);
}

void TextRowReader::ThrowInputError(std::string_view cause) const {
  throw InputError("{}, line {}: {}", file_.string(), line_number_, cause);
}

}  // namespace vinea
