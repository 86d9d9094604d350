#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace vinea {

// Passes each chunk of a request's body to a callback. Returns false if the body is incomplete.
using BodyReader = std::function<bool(const std::function<void(std::string_view)>&)>;

struct HttpRequest {
  std::string method;
  // Percent-decoded.
  std::string path;
  std::multimap<std::string, std::string> query;
  std::string host;
  std::optional<std::string> origin;
  // 0 if it is not stated.
  uint64_t content_length = 0;
  // Set only for PUT.
  BodyReader read_body;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

// Serves GET and PUT requests on its own threads. It hides cpp-httplib, which is slow to compile.
class HttpServer {
 public:
  struct Handlers {
    // Runs before any body is read. A response rejects the request.
    std::function<std::optional<HttpResponse>(const HttpRequest&)> authorize;
    std::function<HttpResponse(const HttpRequest&)> handle;
  };

  HttpServer(Handlers handlers, uint64_t max_body_bytes);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Waits for the requests in progress.
  ~HttpServer();

  // Returns the port, which is a free one if `port` is 0, or nullopt if it cannot be bound.
  [[nodiscard]] std::optional<int> Start(const std::string& host, int port);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vinea
