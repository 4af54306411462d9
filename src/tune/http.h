// One kind of HTTP request, by libcurl. It brings some thirty libraries with it, which would slow the start
// of every command, so it is loaded on first use.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tw::tune {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;
  std::string body;
  double timeout = 0;  // seconds
  /// Asked about once a second.
  std::function<bool()> gives_up;
};

struct HttpResponse {
  int status = 0;  // 0 if no whole answer came
  std::string body;
  double retry_after = 0;  // seconds, if the server says
  std::string problem;     // why no answer came
  bool has_timed_out = false;
};

/// Throws an Error that says how to get libcurl if it is missing.
void require_http();

/// Without the port. Empty unless the URL is one of HTTP or HTTPS, and has a host.
std::string host_of(std::string_view url);

/// Follows no redirection, and takes no proxy to this machine, so the body and the headers go only where they
/// were meant to.
HttpResponse post(const HttpRequest& request);

}  // namespace tw::tune
