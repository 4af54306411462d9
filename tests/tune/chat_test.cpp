#include "tune/chat.h"

#include "tune/problems.h"

namespace tw::tune {
namespace {

TEST(Endpoints, HaveAHost) {
  EXPECT_EQ(host_of("http://127.0.0.1:8080/v1"), "127.0.0.1");
  EXPECT_EQ(host_of("https://user:word@example.org?at=a@b"), "example.org");
  EXPECT_EQ(host_of("http://[::1]:80"), "[::1]");
  // libcurl would take the first word of the path for one.
  for (const char* endpoint : {"http://", "http:///v1", "https://:80", "http://?a=b", "localhost:80"})
    EXPECT_TRUE(has(error_of([&] { check_model_options({.endpoint = endpoint}); }), "and a host"))
        << endpoint;
}

}  // namespace
}  // namespace tw::tune
