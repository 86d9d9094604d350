#include "vinea/server/http_server.h"

#include <httplib.h>

#include <thread>
#include <utility>

namespace vinea {
namespace {

HttpRequest ConvertRequest(const httplib::Request& request) {
  return {.method = request.method,
          .path = request.path,
          .query = {request.params.begin(), request.params.end()},
          .host = request.get_header_value("Host"),
          .origin = request.has_header("Origin") ? std::optional(request.get_header_value("Origin"))
                                                 : std::nullopt,
          .content_length = request.get_header_value_u64("Content-Length")};
}

void SetResponse(HttpResponse source, httplib::Response& response) {
  response.status = source.status;
  response.set_content(std::move(source.body), source.content_type);
}

}  // namespace

struct HttpServer::State {
  Handlers handlers;
  httplib::Server server;
  std::jthread listener;
};

HttpServer::HttpServer(Handlers handlers, uint64_t max_body_bytes)
    : state_(std::make_unique<State>(std::move(handlers))) {
  httplib::Server& server = state_->server;
  server.set_payload_max_length(max_body_bytes);
  // A phone's connection may stall for a while.
  server.set_read_timeout(60).set_write_timeout(60);
  server.set_tcp_nodelay(true);
  // The default, SO_REUSEPORT, would let two servers share a port and its requests.
  server.set_socket_options(
      [](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
  server.set_default_headers({{"Cache-Control", "no-store"},
                              {"Referrer-Policy", "same-origin"},
                              {"X-Content-Type-Options", "nosniff"},
                              {"X-Frame-Options", "DENY"}});
  server.set_pre_routing_handler(
      [this](const httplib::Request& request, httplib::Response& response) {
        // The route below is a std::regex, which recurses for each character.
        constexpr size_t kMaxPutPathLength = 200;
        const HttpRequest converted = ConvertRequest(request);
        std::optional<HttpResponse> reply = state_->handlers.authorize(converted);
        if (!reply && request.method == "PUT" && request.path.size() <= kMaxPutPathLength) {
          return httplib::Server::HandlerResponse::Unhandled;
        }
        if (!reply)
          reply = request.method == "GET" ? state_->handlers.handle(converted) : HttpResponse{405};
        SetResponse(*std::move(reply), response);
        return httplib::Server::HandlerResponse::Handled;
      });
  server.Put(".*", [this](const httplib::Request& request, httplib::Response& response,
                          const httplib::ContentReader& reader) {
    HttpRequest converted = ConvertRequest(request);
    converted.read_body = [&](const std::function<void(std::string_view)>& consume) {
      return !request.is_multipart_form_data() && reader([&](const char* data, size_t size) {
        consume({data, size});
        return true;
      });
    };
    SetResponse(state_->handlers.handle(converted), response);
  });
}

HttpServer::~HttpServer() { state_->server.stop(); }

std::optional<int> HttpServer::Start(const std::string& host, int port) {
  httplib::Server& server = state_->server;
  if (port == 0) {
    port = server.bind_to_any_port(host);
  } else if (!server.bind_to_port(host, port)) {
    return std::nullopt;
  }
  if (port < 0) return std::nullopt;
  state_->listener = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  return port;
}

}  // namespace vinea
