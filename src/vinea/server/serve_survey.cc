#include "vinea/server/serve_survey.h"

#include <chrono>
#include <thread>

#include "vinea/core/json.h"
#include "vinea/core/option_check.h"
#include "vinea/report/page.h"
#include "vinea/server/access_policy.h"
#include "vinea/server/job_runner.h"

namespace vinea {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr const char* kHtmlType = "text/html; charset=utf-8";
constexpr const char* kJsonType = "application/json";

uint64_t GetMaxUploadBytes(const ServeOptions& options) {
  return static_cast<uint64_t>(options.max_upload_gb * 1e9);
}

std::string ReadBodyText(const HttpRequest& request) {
  constexpr size_t kMaxBytes = 10'000'000;
  std::string text;
  const bool is_complete = request.read_body([&](std::string_view chunk) {
    if (text.size() + chunk.size() > kMaxBytes) throw InputError("the request is over 10 MB.");
    text += chunk;
  });
  if (!is_complete) throw InputError("the request is incomplete.");
  return text;
}

std::string GetQueryValue(const HttpRequest& request, const std::string& key) {
  const auto entry = request.query.find(key);
  return entry == request.query.end() ? "" : entry->second;
}

LineReference ParseLineReference(const Json& json) { return {json.at("index"), json.at("video")}; }

// The requests of templates/serve.js and templates/gallery.js.
struct Router {
  const ServeOptions& options;
  SurveyDirectory& directory;
  JobRunner& jobs;

  [[nodiscard]] Json DescribeState() const {
    Json state = jobs.DescribeStatus();
    state["lines"] = Json::array();
    try {
      for (const SheetTable::Row& row : directory.ReadTable().rows) {
        Json cells;
        for (size_t column = 0; column < kSheetColumns.size(); ++column)
          cells[kSheetColumns[column]] = row.cells[column];
        state["lines"].push_back({{"number", row.line}, {"cells", std::move(cells)}});
      }
    } catch (const InputError& error) {
      state["error"] = error.what();
    }
    return state;
  }

  [[nodiscard]] HttpResponse HandleGet(const std::string& path) const {
    if (path.empty()) {
      return {200,
              RenderPage("serve.html", {{"title", "Yield survey"},
                                        {"directory", directory.GetPath().string()},
                                        {"max_upload_gb", fmt::to_string(options.max_upload_gb)},
                                        {"max_upload_bytes", GetMaxUploadBytes(options)}}),
              kHtmlType};
    }
    if (path == "state") return {200, DumpJson(DescribeState()), kJsonType};
    if (path == "corrections") return {200, FormatManualEdits(directory.ReadEdits()), kJsonType};
    if (std::optional<std::string> bytes = jobs.ReadResultFile(path)) {
      return {200, *std::move(bytes),
              path.ends_with(".html") ? kHtmlType : "application/octet-stream"};
    }
    return {404, "There is no such page."};
  }

  [[nodiscard]] HttpResponse HandlePut(const std::string& path, const HttpRequest& request) const {
    if (path == "videos") {
      directory.AddVideo(GetQueryValue(request, "block"), GetQueryValue(request, "name"),
                         request.read_body);
      return {};
    }
    const std::string body = ReadBodyText(request);
    const Json json = ParseJson(body, "the request");
    if (path == "cells") {
      std::vector<LineReference> lines;
      for (const Json& line : json.at("lines")) lines.push_back(ParseLineReference(line));
      directory.SetCells(lines, json.at("cells"));
    } else if (path == "removal") {
      directory.RemoveLine(ParseLineReference(json));
    } else if (path == "corrections") {
      directory.MergeEdits(body);
    } else if (path == "adaptation") {
      jobs.RequestAdaptation();
    } else if (path == "retry") {
      jobs.RequestRetry();
    } else {
      return {404, "There is no such request."};
    }
    return {};
  }

  // `path` has no token.
  [[nodiscard]] HttpResponse Handle(const std::string& path, const HttpRequest& request) const {
    try {
      return request.method == "GET" ? HandleGet(path) : HandlePut(path, request);
    } catch (const InputError& error) {
      return {400, error.what()};
    } catch (const Json::exception& error) {
      return {400, error.what()};
    } catch (const std::exception& error) {
      return {500, error.what()};
    }
  }
};

}  // namespace

void ServeOptions::Check() const {
  if (host.empty()) throw OptionError("host is empty, but must be an address or a name");
  CheckRange("port", port, 0, 65'535);
  CheckRange("max_upload_gb", max_upload_gb, 0.001, 1000);
  CheckRange("steps", steps, 1, 1e7);
  CheckRange("pictures", pictures, 1, 1e5);
}

void ServeSurvey(const fs::path& directory, const ServeOptions& options,
                 const ServeCallbacks& callbacks, const Context& context) {
  options.Check();
  SurveyDirectory survey_directory(directory);
  JobRunner jobs(survey_directory, options, context);
  const Router router{options, survey_directory, jobs};
  const AccessPolicy policy(options.host);
  const auto authorize = [&](const HttpRequest& request) {
    std::optional<HttpResponse> rejection = policy.Authorize(request);
    if (!rejection && request.content_length > GetMaxUploadBytes(options)) {
      rejection =
          HttpResponse{413, fmt::format("it is over the limit of {} GB.", options.max_upload_gb)};
    }
    return rejection;
  };
  const auto handle = [&](const HttpRequest& request) {
    return router.Handle(request.path.substr(policy.GetPathPrefix().size()), request);
  };
  HttpServer server({authorize, handle}, GetMaxUploadBytes(options));
  const std::optional<int> port = server.Start(options.host, options.port);
  if (!port) {
    throw InputError(
        "Port {} of {} is in use, or that is not an address of this machine. Choose another "
        "--port, or 0 for a free one.",
        options.port, options.host);
  }
  callbacks.on_start(policy.GetUrl(*port));
  while (true) {
    jobs.RunPendingJobs();
    callbacks.on_idle();
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

}  // namespace vinea
