// The HTTP API, which web/src/api.ts describes, and the page's files.
#pragma once

#include <filesystem>

#include "server/guard.h"

namespace tw::server {

class Desk;

class Routes {
 public:
  /// With a `page_folder`, the page's files come from there and not from the program.
  Routes(Desk& desk, std::optional<std::filesystem::path> page_folder)
      : desk_(desk), page_folder_(std::move(page_folder)) {}

  [[nodiscard]] const std::string& root() const { return guard_.root(); }

  /// The three parts of HttpServer::serve.
  [[nodiscard]] std::optional<Response> gate(const Request& request) const;
  [[nodiscard]] Response answer(const Request& request) const;
  static Response apology(int status, const std::string& reason);

 private:
  Desk& desk_;
  Guard guard_;
  std::optional<std::filesystem::path> page_folder_;
};

}  // namespace tw::server
