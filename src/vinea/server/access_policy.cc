#include "vinea/server/access_policy.h"

#include <arpa/inet.h>
#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "vinea/dataset/text_row_reader.h"

namespace vinea {
namespace {

bool IsWildcard(std::string_view host) { return host == "0.0.0.0" || host == "::"; }

bool IsIpAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

// "[::1]:80" gives "::1". The port is not compared, since a tunnel may change it.
std::string ParseHostName(const std::string& header) {
  return ToLowerCase(header.starts_with('[') ? header.substr(1, header.find(']') - 1)
                                             : header.substr(0, header.find(':')));
}

std::string FindLocalNetworkAddress() {
  ifaddrs* list = nullptr;
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(
      getifaddrs(&list) == 0 ? list : nullptr, freeifaddrs);
  for (const ifaddrs* entry = owner.get(); entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET ||
        (entry->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) {
      continue;
    }
    std::array<char, INET_ADDRSTRLEN> text{};
    return inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr,
                     text.data(), text.size());
  }
  return "127.0.0.1";
}

}  // namespace

AccessPolicy::AccessPolicy(std::string host) : host_(ToLowerCase(std::move(host))) {
  std::array<unsigned char, 16> token{};
  if (RAND_bytes(token.data(), token.size()) != 1) throw std::runtime_error("RAND_bytes failed");
  path_prefix_ = fmt::format("/{:02x}/", fmt::join(token, ""));
}

std::string AccessPolicy::GetUrl(int port) const {
  const std::string host = IsWildcard(host_) ? FindLocalNetworkAddress() : host_;
  return fmt::format("http://{}:{}{}", host.contains(':') ? "[" + host + "]" : host, port,
                     path_prefix_);
}

std::optional<HttpResponse> AccessPolicy::Authorize(const HttpRequest& request) const {
  // Any other name may be another site's, pointed at this machine by DNS rebinding.
  const std::string host = ParseHostName(request.host);
  if (host != host_ && host != "localhost" && !(IsWildcard(host_) && IsIpAddress(host))) {
    return HttpResponse{403, "The Host header does not name this server."};
  }
  if (request.origin && *request.origin != "http://" + request.host) {
    return HttpResponse{403, "The Origin header names another site."};
  }
  if (request.path.size() < path_prefix_.size() ||
      CRYPTO_memcmp(request.path.data(), path_prefix_.data(), path_prefix_.size()) != 0) {
    return HttpResponse{403,
                        "The token is missing or wrong. Open the whole URL that vinea printed."};
  }
  return std::nullopt;
}

}  // namespace vinea
