#include "vinea/dataset/renamed_stem_index.h"

#include <charconv>
#include <cstdint>
#include <set>

#include "vinea/dataset/image_files.h"
#include "vinea/dataset/text_row_reader.h"

namespace vinea {
namespace {

// Django, which stores Label Studio's uploads, replaces spaces with underscores.
std::string NormalizeStem(std::string_view stem) {
  stem = RemoveImageExtension(stem);
  std::string decoded;
  for (size_t i = 0; i < stem.size(); ++i) {
    auto byte = static_cast<uint8_t>(stem[i]);
    if (byte == '%' && i + 2 < stem.size()) {
      const char* const digits = &stem[i + 1];
      if (std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) i += 2;
    }
    decoded += byte == ' ' ? '_' : static_cast<char>(byte);
  }
  return ToLowerCase(decoded);
}

std::string RemoveToolAffixes(std::string stem) {
  constexpr size_t kHashLength = 8;
  if (const size_t suffix = stem.rfind(".rf."); suffix != std::string::npos) {
    stem.resize(std::min(suffix, stem.rfind('_', suffix)));
  }
  if (stem.find_first_not_of("0123456789abcdef") == kHashLength) {
    if (stem[kHashLength] == '-') return stem.substr(kHashLength + 1);
    if (stem.compare(kHashLength, 2, "__") == 0) return stem.substr(kHashLength + 2);
  }
  return stem;
}

}  // namespace

RenamedStemIndex::RenamedStemIndex(std::span<const std::string> stems) {
  for (size_t i = 0; i < stems.size(); ++i) {
    const std::string stem = NormalizeStem(stems[i]);
    by_stem_.emplace(stem, i);
    by_original_stem_.emplace(RemoveToolAffixes(stem), i);
  }
}

std::vector<size_t> RenamedStemIndex::FindMatches(const std::string& stem) const {
  const std::string normalized = NormalizeStem(stem);
  std::set<size_t> matches;
  for (auto [entry, end] :
       {by_stem_.equal_range(normalized), by_stem_.equal_range(RemoveToolAffixes(normalized)),
        by_original_stem_.equal_range(normalized)}) {
    for (; entry != end; ++entry) matches.insert(entry->second);
  }
  return {matches.begin(), matches.end()};
}

}  // namespace vinea
