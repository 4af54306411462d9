#include "queues/dumps/capture.h"

#include <fmt/core.h>

namespace tw::queues::dumps {

std::string to_string(const Place& place) {
  return place.line > 0 ? fmt::format("{}:{}", place.file, place.line) : place.file;
}

std::optional<QueueType> queue_type(uint64_t number) {
  if (number == 0) return QueueType::Compute;
  // The last two are SDMA over XGMI, and on a chosen engine.
  if (number == 1 || number == 4 || number == 5) return QueueType::Sdma;
  return std::nullopt;
}

void Capture::warn(const Place& place, std::string message) {
  constexpr int kMostWarningsPerFile = 10;
  int& count = warnings_by_file_[place.file];
  if (count > kMostWarningsPerFile) return;
  if (count++ == kMostWarningsPerFile) message = "further warnings about this file are left out";
  warnings.push_back({place, std::move(message)});
}

}  // namespace tw::queues::dumps
