// As much of HTTP as the workbench needs: a thin cover over cpp-httplib, which listens on loopback only.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace httplib {
class Server;
}

namespace tw::server {

constexpr size_t kLongestBody = 1 << 20;

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query;
  /// Of the headers. Several of one name are joined by commas.
  std::string host;
  std::optional<std::string> origin;
  std::string content_type;
  bool is_encoded = false;  // the body is compressed or in chunks, so its length is not known in advance
  std::string body;
};

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
  std::map<std::string, std::string> headers;
};

class HttpServer {
 public:
  /// Sees a request before its body is read, and may answer it.
  using Gate = std::function<std::optional<Response>(const Request&)>;
  using Handler = std::function<Response(const Request&)>;
  using Apology = std::function<Response(int status, const std::string& reason)>;

  /// Port 0 means any that is free. Throws an Error if it cannot listen.
  explicit HttpServer(int port);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] int port() const { return port_; }
  /// Answers on many threads, until `stop`. `apology` words the answer to what is too long or is not HTTP.
  void serve(const Gate& gate, const Handler& handler, const Apology& apology);
  /// From any thread. It does nothing before `serve` has begun.
  void stop();

 private:
  std::unique_ptr<httplib::Server> server_;
  int port_ = 0;
};

}  // namespace tw::server
