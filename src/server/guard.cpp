#include "server/guard.h"

#include <unistd.h>

#include <array>
#include <cstring>

#include "support/error.h"

namespace tw::server {
namespace {

std::string random_token() {
  std::array<unsigned char, 16> bytes{};
  if (::getentropy(bytes.data(), bytes.size()) != 0) fail("cannot make a token: {}", std::strerror(errno));
  std::string token;
  for (const unsigned char byte : bytes) token += fmt::format("{:02x}", byte);
  return token;
}

/// Takes as long wherever the two differ.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  volatile unsigned difference = 0;
  for (size_t i = 0; i < secret.size(); ++i)
    difference = difference | static_cast<unsigned>(text[i] ^ secret[i]);
  return difference == 0;
}

bool names_loopback(std::string_view host) {
  const size_t before_port = host.find_last_not_of("0123456789");
  if (before_port != std::string_view::npos && host[before_port] == ':') host = host.substr(0, before_port);
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

}  // namespace

Guard::Guard() : root_("/" + random_token() + "/") {}

std::optional<std::string> Guard::objection(const Request& request) const {
  if (!names_loopback(request.host))
    return "The workbench answers only to 127.0.0.1 and localhost. From another machine, use an ssh tunnel.";
  if (request.origin && *request.origin != "http://" + request.host)
    return "The workbench answers only its own page.";
  if (!starts_with_secret(request.path + "/", root_))
    return "This address lacks the token, which is new at each start. Open the one that `tilewright ui` "
           "printed.";
  return std::nullopt;
}

}  // namespace tw::server
