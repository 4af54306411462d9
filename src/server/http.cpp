#include "server/http.h"

#include <httplib.h>

#include <cstring>

#include "support/error.h"

namespace tw::server {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
// An open connection holds a thread, and each browser opens six.
constexpr size_t kConnectionThreads = 32;
constexpr size_t kRequestsOfAConnection = 10'000;
// Stopping waits for idle connections to time out.
constexpr time_t kIdleSeconds = 1;

httplib::Headers safety_headers() {
  return {
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
       "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
      // The address holds the token. Under "no-referrer", some browsers would send "Origin: null".
      {"Referrer-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Cache-Control", "no-store"}};
}

std::optional<std::string> header_of(const httplib::Request& request, const char* name) {
  std::optional<std::string> joined;
  for (auto [entry, end] = request.headers.equal_range(name); entry != end; ++entry)
    joined = joined ? *joined + "," + entry->second : entry->second;
  return joined;
}

Request request_from(const httplib::Request& request) {
  return {.method = request.method,
          .path = request.path,
          .query = {request.params.begin(), request.params.end()},
          .host = header_of(request, "Host").value_or(""),
          .origin = header_of(request, "Origin"),
          .content_type = header_of(request, "Content-Type").value_or(""),
          .is_encoded = request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding"),
          .body = request.body};
}

/// Through a provider, whose content the library does not compress: Brotli takes seconds for a large tree.
void send_response(Response response, httplib::Response& out) {
  out.status = response.status;
  for (const auto& [name, value] : response.headers) out.set_header(name, value);
  if (response.body.empty()) return out.set_content("", response.content_type);
  const auto body = std::make_shared<const std::string>(std::move(response.body));
  out.set_content_provider(
      body->size(), response.content_type, [body](size_t offset, size_t length, httplib::DataSink& sink) {
        return offset < body->size() &&
               sink.write(body->data() + offset, std::min(length, body->size() - offset));
      });
}

}  // namespace

HttpServer::HttpServer(int port) : server_(std::make_unique<httplib::Server>()) {
  // The library's default, SO_REUSEPORT, would let two servers share a port.
  server_->set_socket_options([](int socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server_->set_tcp_nodelay(true);
  server_->set_payload_max_length(kLongestBody);
  server_->set_keep_alive_max_count(kRequestsOfAConnection);
  server_->set_keep_alive_timeout(kIdleSeconds);
  server_->set_default_headers(safety_headers());
  server_->new_task_queue = [] { return new httplib::ThreadPool(kConnectionThreads); };
  port_ = port == 0                                ? server_->bind_to_any_port(kLoopback)
          : server_->bind_to_port(kLoopback, port) ? port
                                                   : -1;
  if (port_ < 0)
    fail("cannot listen on {}:{}: {}; try another --port", kLoopback, port, std::strerror(errno));
}

HttpServer::~HttpServer() = default;

void HttpServer::serve(const Gate& gate, const Handler& handler, const Apology& apology) {
  using Verdict = httplib::Server::HandlerResponse;
  server_->set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& out) {
    std::optional<Response> refusal = gate(request_from(request));
    if (!refusal) return Verdict::Unhandled;
    refusal->headers["Connection"] = "close";  // since the body stays unread
    send_response(std::move(*refusal), out);
    return Verdict::Handled;
  });
  server_->set_error_handler(
      httplib::Server::HandlerWithResponse([&](const httplib::Request&, httplib::Response& out) {
        if (out.has_header("Content-Type")) return Verdict::Unhandled;
        const Response response =
            apology(out.status, out.status == 413 ? fmt::format("a body has at most {} bytes", kLongestBody)
                                                  : "the request is not understood");
        out.set_content(response.body, response.content_type);
        return Verdict::Handled;
      }));
  const auto answer = [&](const httplib::Request& request, httplib::Response& out) {
    send_response(handler(request_from(request)), out);
  };
  server_->Get(".*", answer);
  server_->Post(".*", answer);
  server_->listen_after_bind();
}

void HttpServer::stop() {
  server_->stop();
}

}  // namespace tw::server
