#include "measure/stopwatch.h"

#include <gtest/gtest.h>

#include <thread>

namespace tw {
namespace {

TEST(Stopwatch, SummarisesSamples) {
  const Timing ours{.samples = {5, 1, 4, 2, 3}};
  EXPECT_EQ(ours.median(), 3);
  EXPECT_DOUBLE_EQ(ours.spread(), 1.0 / 3);
  EXPECT_EQ(quantile({1, 2}, 0.5), 1.5);
  EXPECT_EQ(speed_ratio(ours, {.samples = {10, 2, 8, 4, 300}}), 2);
}

TEST(Stopwatch, ReversesTheOrderEachRound) {
  std::string order;
  const auto rival = [&](char name) {
    return [&, name] {
      if (!order.ends_with(name)) order += name;
    };
  };
  const std::vector<Timing> timings =
      Stopwatch(false).compare({rival('a'), rival('b')}, 3, [&] { order += ' '; });
  EXPECT_EQ(order, "   a b b a a b");
  EXPECT_EQ(timings.at(1).samples.size(), 3);
}

TEST(Stopwatch, NoticesAThreadThatNeverSleeps) {
  const std::jthread spinner([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
    }
  });
  Stopwatch stopwatch(false);
  stopwatch.compare({[] {}}, 1);
  EXPECT_TRUE(stopwatch.was_disturbed());
}

}  // namespace
}  // namespace tw
