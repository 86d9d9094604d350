#include "vinea/model/download.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <memory>
#include <thread>
#include <utility>

#include "vinea/core/files.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;

constexpr curl_off_t kMaxBytes = 2'000'000'000;
constexpr curl_off_t kMegabyte = 1'000'000;
// Consecutive failures without a new byte. The limit is lower if the server never responded, so
// that an offline machine fails sooner.
constexpr int kMaxFailures = 5;
constexpr int kMaxFailuresWithoutResponse = 2;
// The hub counts requests in windows of five minutes.
constexpr int64_t kMaxRetryDelayS = 300;

bool IsTransientError(CURLcode code, long status) {
  constexpr std::array kNetworkErrors = {
      CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT, CURLE_SSL_CONNECT_ERROR,
      CURLE_OPERATION_TIMEDOUT,   CURLE_PARTIAL_FILE,    CURLE_GOT_NOTHING,
      CURLE_SEND_ERROR,           CURLE_RECV_ERROR,      CURLE_HTTP2,
      CURLE_HTTP2_STREAM};
  return std::ranges::count(kNetworkErrors, code) > 0 || status == 408 || status == 429 ||
         status >= 500;
}

// Returns the path of the CA bundle, or null if there is none.
const char* FindCaFile(CURL* curl) {
  // libcurl leaves this variable to its caller, and networks that inspect TLS depend on it.
  if (const char* path = std::getenv("SSL_CERT_FILE"); path != nullptr && *path != '\0') {
    return path;
  }
  // The default is in the conda environment, which a wheel lacks. The others are those of Debian,
  // Red Hat and SUSE.
  const char* default_path = nullptr;
  curl_easy_getinfo(curl, CURLINFO_CAINFO, &default_path);
  for (const char* path : {default_path, "/etc/ssl/certs/ca-certificates.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (path != nullptr && access(path, R_OK) == 0) return path;
  }
  return nullptr;
}

class Transfer {
 public:
  Transfer(const HubFile& file, const Context& context) : file_(file), context_(context) {
    CURL* curl = curl_.get();
    curl_easy_setopt(curl, CURLOPT_URL, file.url.c_str());
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR,
                     file.url.starts_with("https:") ? "https" : "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 20L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 60L);
    curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, kMaxBytes);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error_buffer_.data());
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, HandleData);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, this);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, HandleProgress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, this);
    if (const char* ca_file = FindCaFile(curl)) curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
    if (fs::is_regular_file(file.partial_path)) bytes_ = ReadFile(file.partial_path);
  }

  DownloadedFile Run() && {
    DownloadWithRetries();
    // The partial file may be of another revision, or corrupt.
    if (resumed_ && !FindIntegrityError().empty()) {
      DiscardData();
      DownloadWithRetries();
    }
    const std::string integrity_error = FindIntegrityError();
    std::string bytes = std::move(bytes_);
    DiscardData();
    if (!integrity_error.empty()) throw DownloadFailed(integrity_error);
    return {std::move(bytes), GetCommitHash()};
  }

 private:
  void DownloadWithRetries() {
    size_t max_byte_count = bytes_.size();
    for (int failure_count = 0;;) {
      resumed_ = !bytes_.empty();
      curl_easy_setopt(curl_.get(), CURLOPT_RESUME_FROM_LARGE, curl_off_t{std::ssize(bytes_)});
      const CURLcode code = curl_easy_perform(curl_.get());
      if (callback_exception_) std::rethrow_exception(callback_exception_);
      if (code == CURLE_OK) return;
      long status = 0;
      curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
      if (resumed_ && (code == CURLE_RANGE_ERROR || status == 416)) {
        DiscardData();
        continue;
      }
      if (status >= 400 && status < 500 && EnableBearerToken()) continue;
      if (code == CURLE_FILESIZE_EXCEEDED) {
        DiscardData();
        throw DownloadFailed("it is past the limit of 2 GB");
      }
      server_responded_ = server_responded_ || status != 0;
      failure_count = bytes_.size() > max_byte_count ? 1 : failure_count + 1;
      max_byte_count = std::max(max_byte_count, bytes_.size());
      if (!IsTransientError(code, status) ||
          failure_count == (server_responded_ ? kMaxFailures : kMaxFailuresWithoutResponse)) {
        throw DownloadFailed(
            fmt::format("{}{}", error_buffer_.data(),
                        status == 401 || status == 403 ? " (a private model needs HF_TOKEN)" : ""));
      }
      WaitBeforeRetry(std::clamp(status == 429 || status == 503 ? GetRetryAfterS() : 0,
                                 int64_t{1} << (failure_count - 1), kMaxRetryDelayS));
    }
  }

  // libcurl does not send the token to another scheme, host or port after a redirect.
  bool EnableBearerToken() {
    if (file_.token.empty() || std::exchange(token_enabled_, true)) return false;
    curl_easy_setopt(curl_.get(), CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl_.get(), CURLOPT_XOAUTH2_BEARER, file_.token.c_str());
    return true;
  }

  // The hub's own header has the format `RateLimit: "resolvers";r=0;t=42`.
  [[nodiscard]] int64_t GetRetryAfterS() const {
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
    const std::string limit = GetHeader("RateLimit");
    const size_t index = limit.find(";r=0;t=");
    return index == std::string::npos ? seconds : std::strtoll(&limit[index + 7], nullptr, 10);
  }

  void WaitBeforeRetry(int64_t seconds) const {
    context_.notify(fmt::format("The download of {} was interrupted ({}). Trying again in {} s.",
                                file_.name, error_buffer_.data(), seconds));
    for (; seconds > 0; --seconds) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      ReportProgress();
    }
  }

  // The first header called `name` in the redirect chain, without quotes; empty if there is none.
  [[nodiscard]] std::string GetHeader(const char* name) const {
    curl_header* header = nullptr;
    CURLHcode code = CURLHE_MISSING;
    for (int request = 0; code == CURLHE_MISSING; ++request) {
      code = curl_easy_header(curl_.get(), name, 0, CURLH_HEADER, request, &header);
    }
    std::string value = code == CURLHE_OK ? header->value : "";
    std::erase(value, '"');
    return value;
  }

  // The hash becomes a directory name, so any other text is discarded.
  [[nodiscard]] std::string GetCommitHash() const {
    const std::string hash = GetHeader("X-Repo-Commit");
    return hash.find_first_not_of("0123456789abcdef") == std::string::npos ? hash : "";
  }

  // Returns an error message, or "" if the bytes are valid. The hub states a large file's size and
  // SHA-256 in the response that redirects to its storage.
  [[nodiscard]] std::string FindIntegrityError() const {
    if (const std::string size = GetHeader("X-Linked-Size");
        !size.empty() && size != std::to_string(bytes_.size())) {
      return fmt::format("the download has {} bytes, and the hub states {}", bytes_.size(), size);
    }
    const std::string actual = ComputeSha256(bytes_);
    const std::string expected = file_.sha256.empty() ? GetHeader("X-Linked-Etag") : file_.sha256;
    if (file_.sha256.empty() && expected.size() != actual.size()) {
      return resumed_ ? "the hub states no SHA-256 by which to check a resumed download" : "";
    }
    return actual == expected ? "" : "the download has the wrong SHA-256";
  }

  void DiscardData() {
    bytes_.clear();
    std::error_code ignored;
    fs::remove(file_.partial_path, ignored);
  }

  void ReportProgress() const {
    context_.progress({.stage = stage_,
                       .unit = "MB",
                       .done = std::ssize(bytes_) / kMegabyte,
                       .total = total_bytes_ / kMegabyte});
  }

  // Concurrent processes write the same bytes at the same offsets, and each verifies its own copy.
  // So no lock is needed, and a write error only prevents resuming.
  void AppendData(std::string_view data) {
    std::error_code ignored;
    if (bytes_.empty()) fs::create_directories(file_.partial_path.parent_path(), ignored);
    if (const int descriptor =
            open(file_.partial_path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        descriptor >= 0) {
      std::ignore = pwrite(descriptor, data.data(), data.size(), std::ssize(bytes_));
      close(descriptor);
    }
    bytes_ += data;
  }

  // An exception must not pass through libcurl.
  bool InvokeCatching(const auto& callback) {
    try {
      callback();
    } catch (...) {
      callback_exception_ = std::current_exception();
    }
    return !callback_exception_;
  }

  static size_t HandleData(char* data, size_t /*size*/, size_t count, void* state) {
    auto& self = *static_cast<Transfer*>(state);
    return self.InvokeCatching([&] { self.AppendData({data, count}); }) ? count
                                                                        : CURL_WRITEFUNC_ERROR;
  }

  static int HandleProgress(void* state, curl_off_t download_total, curl_off_t download_now,
                            curl_off_t /*upload_total*/, curl_off_t /*upload_now*/) {
    auto& self = *static_cast<Transfer*>(state);
    if (download_total > 0)
      self.total_bytes_ = std::ssize(self.bytes_) + download_total - download_now;
    return self.InvokeCatching([&] { self.ReportProgress(); }) ? 0 : 1;
  }

  const HubFile& file_;
  const Context& context_;
  const std::string stage_ = "Downloading " + file_.name;
  std::array<char, CURL_ERROR_SIZE> error_buffer_{};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
  std::string bytes_;
  int64_t total_bytes_ = 0;
  bool resumed_ = false;
  bool server_responded_ = false;
  bool token_enabled_ = false;
  std::exception_ptr callback_exception_;
};

}  // namespace

DownloadedFile Download(const HubFile& file, const Context& context) {
  return Transfer(file, context).Run();
}

}  // namespace vinea
