#include "vinea/dataset/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <cstring>
#include <fstream>
#include <system_error>
#include <vector>

#include "vinea/core/error.h"
#include "vinea/core/files.h"
#include "vinea/dataset/image_files.h"
#include "vinea/dataset/temporary_directory.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBlockBytes = size_t{1} << 16U;
constexpr uint64_t kMaxEntries = 2'000'000;
// Images do not compress, and labels compress about tenfold. The ratio is not enforced below
// kAlwaysAllowedBytes.
constexpr int64_t kMaxCompressionRatio = 100;
constexpr int64_t kAlwaysAllowedBytes = 1'000'000'000;

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;

// libarchive converts names to and from the locale's encoding; vinea's names are UTF-8.
class Utf8Locale {
 public:
  Utf8Locale()
      : utf8_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), previous_locale_(uselocale(utf8_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(previous_locale_);
    if (utf8_ != nullptr) freelocale(utf8_);
  }

 private:
  locale_t utf8_;
  locale_t previous_locale_;
};

std::string GetArchiveError(archive* zip) {
  const char* cause = archive_error_string(zip);
  return cause != nullptr ? cause : "truncated";
}

// The entry count in the ZIP64 end record, or 0 without one. libarchive would have to scan all
// entries.
uint64_t ReadZip64EntryCount(const fs::path& file) {
  constexpr size_t kCountOffset = 32;
  std::string tail(std::min<size_t>(fs::file_size(file), kBlockBytes), '\0');
  std::ifstream(file, std::ios::binary)
      .seekg(-std::ssize(tail), std::ios::end)
      .read(tail.data(), std::ssize(tail));
  uint64_t entry_count = 0;
  // The record has 56 bytes, and its locator follows.
  const size_t locator = tail.rfind("PK\6\7");
  if (locator != std::string::npos && locator >= 56 &&
      tail.compare(locator - 56, 4, "PK\6\6") == 0) {
    std::memcpy(&entry_count, &tail[locator - 56 + kCountOffset], sizeof entry_count);
  }
  return entry_count;
}

// Calls `visit` with the archive, and the name and size of each file in it.
template <typename Visitor>
void ForEachFile(const fs::path& file, const Visitor& visit) {
  const Archive zip(archive_read_new(), archive_free);
  archive_read_support_format_zip_seekable(zip.get());
  int status = archive_read_open_filename(zip.get(), ToAbsolutePath(file).c_str(), kBlockBytes);
  for (archive_entry* entry = nullptr; status >= ARCHIVE_WARN;) {
    status = archive_read_next_header(zip.get(), &entry);
    if (status == ARCHIVE_EOF) return;
    if (status < ARCHIVE_WARN || archive_entry_filetype(entry) == AE_IFDIR) continue;
    const char* entry_path = archive_entry_pathname(entry);
    const fs::path name = ToForwardSlashes(entry_path != nullptr ? entry_path : "");
    if (archive_entry_filetype(entry) != AE_IFREG || !name.has_filename() || name.is_absolute() ||
        std::ranges::contains(name, fs::path(".."))) {
      throw InputError(
          "{}: its entry {:?} is a link or leads outside the dataset's directory; pack "
          "the dataset again, with plain files",
          file.string(), name.string());
    }
    visit(zip.get(), name, archive_entry_size(entry));
  }
  throw InputError("{}: is not a complete zip file ({}); export or download it again",
                   file.string(), GetArchiveError(zip.get()));
}

}  // namespace

std::shared_ptr<const fs::path> ExtractZip(const fs::path& file) {
  const Utf8Locale locale;
  auto directory = CreateTemporaryDirectory();
  const auto available_bytes = static_cast<int64_t>(fs::space(*directory).available);
  const int64_t max_bytes = std::max(
      kAlwaysAllowedBytes, kMaxCompressionRatio * static_cast<int64_t>(fs::file_size(file)));
  const auto make_limit_error = [&](std::string_view limit) {
    return InputError("{}: unpacks past the limit of {}; if you trust it, unpack it yourself",
                      file.string(), limit);
  };
  const std::string file_count_limit = fmt::format("{} files", kMaxEntries);
  if (ReadZip64EntryCount(file) > kMaxEntries) throw make_limit_error(file_count_limit);
  uint64_t entry_count = 0;
  int64_t total_bytes = 0;
  ForEachFile(file, [&](archive*, const fs::path&, int64_t size) {
    if (++entry_count > kMaxEntries) throw make_limit_error(file_count_limit);
    if (size < 0 || size > max_bytes - total_bytes)
      throw make_limit_error(fmt::format("{} times its size", kMaxCompressionRatio));
    total_bytes += size;
  });
  if (total_bytes > available_bytes) {
    throw InputError("{}: {} has too little free space to unpack it; set TMPDIR to a larger disk",
                     file.string(), directory->parent_path().string());
  }
  std::vector<char> block(kBlockBytes);
  ForEachFile(file, [&](archive* zip, const fs::path& name, int64_t remaining_bytes) {
    std::error_code ignored;
    fs::create_directories((*directory / name).parent_path(), ignored);
    std::ofstream out(*directory / name, std::ios::binary);
    while (const la_ssize_t count = archive_read_data(zip, block.data(), block.size())) {
      remaining_bytes -= count;
      if (count < 0 || remaining_bytes < 0) {
        throw InputError("{}: its entry {:?} is corrupt ({}); export or download it again",
                         file.string(), name.string(), GetArchiveError(zip));
      }
      out.write(block.data(), count);
    }
    if (!out.flush()) throw InputError("{}: {:?} cannot be unpacked", file.string(), name.string());
  });
  return directory;
}

void CreateZip(const fs::path& directory, const fs::path& file) {
  const Utf8Locale locale;
  const Archive zip(archive_write_new(), archive_free);
  const auto check_status = [&](la_ssize_t status) {
    if (status >= ARCHIVE_WARN) return;
    throw std::runtime_error(
        fmt::format("{}: cannot be written: {}", file.string(), GetArchiveError(zip.get())));
  };
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  check_status(archive_write_set_format_zip(zip.get()));
  // Nearly all bytes are images, which do not compress.
  check_status(archive_write_zip_set_compression_store(zip.get()));
  check_status(archive_write_open_filename(zip.get(), file.c_str()));
  for (const fs::path& path : files) {
    const std::string bytes = ReadFile(path);
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), path.lexically_relative(directory).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644U);
    archive_entry_set_size(entry.get(), std::ssize(bytes));
    check_status(archive_write_header(zip.get(), entry.get()));
    check_status(archive_write_data(zip.get(), bytes.data(), bytes.size()));
  }
  check_status(archive_write_close(zip.get()));
}

}  // namespace vinea
