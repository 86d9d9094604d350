#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vinea {

// The file without its byte-order mark.
[[nodiscard]] std::string ReadText(const std::filesystem::path& file);

// The lines that are not blank, trimmed.
[[nodiscard]] std::vector<std::string> ReadLines(const std::filesystem::path& file);

[[nodiscard]] std::string_view TrimWhitespace(std::string_view text);
[[nodiscard]] std::string ToLowerCase(std::string text);

// A finite number, with a decimal point or comma.
[[nodiscard]] std::optional<double> ParseNumber(std::string_view text);

// Throws InputError naming the line of `file` that holds the byte at `offset` of its `text`.
[[noreturn]] void ThrowInputErrorAtOffset(const std::filesystem::path& file, std::string_view text,
                                          size_t offset, std::string_view cause);

// Reads the rows of a numeric file, whose columns are separated by commas, semicolons or
// whitespace. Skips blank rows and those that begin with #.
class TextRowReader {
 public:
  explicit TextRowReader(std::filesystem::path file);
  TextRowReader(const TextRowReader&) = delete;
  TextRowReader& operator=(const TextRowReader&) = delete;
  ~TextRowReader() = default;

  // Moves to the next row; false at the end.
  bool ReadNextRow();

  [[nodiscard]] int GetLineNumber() const { return line_number_; }
  [[nodiscard]] std::string_view GetText() const { return row_; }
  [[nodiscard]] const std::vector<std::string_view>& GetFields() const { return fields_; }

  // These throw InputError naming the file, the line and the column.
  [[nodiscard]] double ParseDouble(size_t column) const;
  [[nodiscard]] int64_t ParseInteger(size_t column, std::string_view field_name, int64_t min,
                                     int64_t max) const;
  [[noreturn]] void ThrowInputError(std::string_view cause) const;

 private:
  void SplitRow();

  std::filesystem::path file_;
  std::string text_;
  size_t next_offset_ = 0;
  int line_number_ = 0;
  char separator_ = ' ';
  std::string_view row_;
  std::vector<std::string_view> fields_;
};

}  // namespace vinea
