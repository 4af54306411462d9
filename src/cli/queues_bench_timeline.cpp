#include "cli/json_value.h"
#include "cli/queues_bench_output.h"

namespace tw::cli {
namespace {

using queues::bench::BenchReport;
using queues::bench::Measurement;
using queues::bench::Scaling;

/// Two tracks for each client: its requests, and when they executed.
void add_tracks(const std::string& title, const Measurement& measurement, int group, std::string& events) {
  const auto add = [&](const Json& event) {
    events += (events.empty() ? "" : ",\n") + event.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  add({{"ph", "M"},
       {"name", "process_name"},
       {"pid", group},
       {"args", {{"name", title + ": " + to_string(measurement.arrangement)}}}});
  add({{"ph", "M"}, {"name", "process_sort_index"}, {"pid", group}, {"args", {{"sort_index", group}}}});
  const int streams = measurement.arrangement.layout.streams;
  int track = group * 1000;
  for (const bool is_execution : {true, false}) {
    for (int client = 0; client < std::ssize(measurement.timeline); ++client) {
      const queues::bench::ClientTimeline& lane = measurement.timeline[client];
      const std::string owner = fmt::format("process {} stream {}", client / streams, client % streams);
      add({{"ph", "M"},
           {"name", "thread_name"},
           {"pid", group},
           {"tid", ++track},
           {"args", {{"name", (is_execution ? "executing: " : "requests: ") + owner}}}});
      for (const queues::bench::Span& span : is_execution ? lane.execution : lane.requests) {
        // In whole microseconds, so that spans which touch still do after a reader has added and rounded.
        const int64_t begin = std::llround(span.begin * 1e6);
        events += fmt::format(R"(,
{{"ph":"X","name":"{}","cat":"{}","pid":{},"tid":{},"ts":{},"dur":{}}})",
                              is_execution ? owner : "request", is_execution ? "device" : "host", group,
                              track, begin, std::llround(span.end * 1e6) - begin);
      }
    }
  }
}

}  // namespace

std::string timeline_json(const BenchReport& report) {
  std::string events;
  int group = 0;
  const auto add_all = [&](const std::string& title, const std::vector<Measurement>& measurements) {
    for (const Measurement& measurement : measurements) {
      if (!measurement.failure) add_tracks(title, measurement, ++group, events);
    }
  };
  for (const Scaling& scaling : report.scalings) add_all(scaling.name, scaling.measurements);
  add_all(report.scalings.front().name + " beside large", report.neighbours);
  return "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n" + events + "\n]}\n";
}

}  // namespace tw::cli
