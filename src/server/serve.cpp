#include "server/serve.h"

#include "server/desk.h"
#include "server/routes.h"

namespace tw::server {

void serve(const ServeRequest& request, const std::function<void(const std::string&)>& on_listening,
           const std::function<bool()>& wants_stop) {
  using namespace std::chrono_literals;
  HttpServer http(request.port);
  Desk desk(request.preferences);
  if (request.file) desk.open(opening_for(*request.file, request.preferences), request.start);
  const Routes routes(desk, request.page_folder);
  on_listening(fmt::format("http://127.0.0.1:{}{}", http.port(), routes.root()));

  std::future<void> serving = std::async(std::launch::async, [&] {
    http.serve([&](const Request& one) { return routes.gate(one); },
               [&](const Request& one) { return routes.answer(one); }, Routes::apology);
  });
  while (!wants_stop() && serving.wait_for(50ms) != std::future_status::ready) continue;
  desk.close();
  // No worker is left by now, and the study is whole. A request may still be in a proof that has no end.
  const double end = tune::now() + 3;
  for (http.stop(); serving.wait_for(10ms) != std::future_status::ready; http.stop()) {
    if (tune::now() > end) std::_Exit(0);
  }
  serving.get();
}

}  // namespace tw::server
