#pragma once

#include <optional>
#include <string>

#include "vinea/server/http_server.h"

namespace vinea {

// Admits only the requests of a page that was opened at the server's own URL.
class AccessPolicy {
 public:
  // `host` is the address or name that the server listens on. Generates a random token.
  explicit AccessPolicy(std::string host);

  // "/TOKEN/", with which every path must start.
  [[nodiscard]] const std::string& GetPathPrefix() const { return path_prefix_; }
  // For a wildcard host, it has this machine's address on the local network.
  [[nodiscard]] std::string GetUrl(int port) const;
  // Returns the response that rejects `request`, or nullopt.
  [[nodiscard]] std::optional<HttpResponse> Authorize(const HttpRequest& request) const;

 private:
  std::string host_;
  std::string path_prefix_;
};

}  // namespace vinea
