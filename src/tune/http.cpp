#include "tune/http.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "support/dynamic_library.h"
#include "support/error.h"

namespace tw::tune {
namespace {

// libcurl never changes these numbers, so building needs none of its headers. The names are those of curl.h.
enum Option : int {
  kNoProgress = 43,
  kPostFieldSize = 60,
  kNoSignal = 99,
  kTimeoutMs = 155,
  kWriteData = 10001,
  kUrl = 10002,
  kPostFields = 10015,
  kHttpHeader = 10023,
  kXferInfoData = 10057,
  kNoProxy = 10177,
  kWriteFunction = 20011,
  kXferInfoFunction = 20219,
};
enum Info : int { kResponseCode = 0x200002, kRetryAfter = 0x600039 };
constexpr int kOperationTimedOut = 28;

constexpr size_t kLongestBody = 8 << 20;

struct Curl {
  explicit Curl(const DynamicLibrary& library)
      : start(library.get<void*()>("curl_easy_init")),
        end(library.get<void(void*)>("curl_easy_cleanup")),
        set(library.get<int(void*, Option, ...)>("curl_easy_setopt")),
        get(library.get<int(void*, Info, ...)>("curl_easy_getinfo")),
        perform(library.get<int(void*)>("curl_easy_perform")),
        explain(library.get<const char*(int)>("curl_easy_strerror")),
        append(library.get<void*(void*, const char*)>("curl_slist_append")),
        free_list(library.get<void(void*)>("curl_slist_free_all")) {}

  void* (*start)();
  void (*end)(void*);
  int (*set)(void*, Option, ...);
  int (*get)(void*, Info, ...);
  int (*perform)(void*);
  const char* (*explain)(int);
  void* (*append)(void*, const char*);
  void (*free_list)(void*);
};

Curl load_curl() {
  std::string problem;
  for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
    try {
      return Curl(DynamicLibrary(name));
    } catch (const Error& error) {
      if (problem.empty()) problem = error.what();
    }
  }
  fail("talking to a model needs libcurl (`apt install libcurl4`): {}", problem);
}

const Curl& curl() {
  static const Curl loaded = load_curl();
  return loaded;
}

size_t keep_bytes(char* bytes, size_t /*one*/, size_t count, void* body) {
  auto& text = *static_cast<std::string*>(body);
  return text.append(bytes, count).size() <= kLongestBody ? count : 0;
}

int ask_whether_to_stop(void* request, int64_t, int64_t, int64_t, int64_t) {
  return static_cast<const HttpRequest*>(request)->gives_up() ? 1 : 0;
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "127.0.0.1" || host == "[::1]";
}

}  // namespace

std::string host_of(std::string_view url) {
  if (!url.starts_with("http://") && !url.starts_with("https://")) return "";
  std::string_view authority = url.substr(url.find("//") + 2);
  authority = authority.substr(0, authority.find_first_of("/?#"));
  const std::string_view address = authority.substr(authority.rfind('@') + 1);
  return std::string(address.substr(0, address.starts_with('[') ? address.find(']') + 1 : address.find(':')));
}

void require_http() {
  curl();
}

HttpResponse post(const HttpRequest& request) {
  const Curl& api = curl();
  const std::unique_ptr<void, void (*)(void*)> transfer(api.start(), api.end);
  if (!transfer) fail("libcurl cannot start a transfer");
  std::unique_ptr<void, void (*)(void*)> headers(nullptr, api.free_list);
  for (const std::string& header : request.headers)
    headers.reset(api.append(headers.release(), header.c_str()));

  HttpResponse response;
  const auto set = [&](Option option, auto value) { api.set(transfer.get(), option, value); };
  set(kUrl, request.url.c_str());
  if (is_loopback(host_of(request.url))) set(kNoProxy, "*");
  set(kHttpHeader, headers.get());
  set(kPostFields, request.body.data());
  set(kPostFieldSize, static_cast<long>(request.body.size()));
  set(kWriteFunction, keep_bytes);
  set(kWriteData, &response.body);
  set(kTimeoutMs, std::max(std::lround(1000 * request.timeout), 1L));  // 0 would mean never
  set(kNoSignal, 1L);
  set(kNoProgress, 0L);
  set(kXferInfoFunction, ask_whether_to_stop);
  set(kXferInfoData, &request);
  if (const int result = api.perform(transfer.get()); result != 0) {
    return {.problem = response.body.size() > kLongestBody ? "the reply is too long" : api.explain(result),
            .has_timed_out = result == kOperationTimedOut};
  }
  long status = 0;
  int64_t retry_after = 0;
  api.get(transfer.get(), kResponseCode, &status);
  api.get(transfer.get(), kRetryAfter, &retry_after);
  response.status = static_cast<int>(status);
  response.retry_after = static_cast<double>(retry_after);
  return response;
}

}  // namespace tw::tune
