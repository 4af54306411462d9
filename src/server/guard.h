// Who may use the workbench. It compiles and runs code, so three parties are kept out:
//
//   other users of this machine     every path starts with a random token
//   a site whose name is made to    Host has to name loopback; its port is free, since an ssh tunnel's
//   resolve to this machine         near end may have any
//   other sites' scripts            Origin, if there is one, has to be that Host
#pragma once

#include "server/http.h"

namespace tw::server {

class Guard {
 public:
  Guard();

  /// "/TOKEN/".
  [[nodiscard]] const std::string& root() const { return root_; }
  /// Why the request is not let in, if it is not. It needs no body.
  [[nodiscard]] std::optional<std::string> objection(const Request& request) const;

 private:
  std::string root_;
};

}  // namespace tw::server
