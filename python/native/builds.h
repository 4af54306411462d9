// The builds of one kernel text, each made when a call first needs it. Nothing here touches Python.
//
// There is a build for each device and each set of input types. Sizes that were not fixed stay symbolic, and
// only their rough magnitudes steer the schedule, so that new sizes seldom mean a new build. The exceptions
// are short sizes that a recipe asks to know, such as attention's head size.
#pragma once

#include <compare>
#include <mutex>

#include "frontend/frontend.h"
#include "session/call.h"
#include "session/variant.h"

namespace tw::python {

using Types = std::map<std::string, Type>;

struct Device {
  static constexpr int kHost = -1;

  int ordinal = kHost;  // or the number of a CUDA device

  [[nodiscard]] bool is_cuda() const { return ordinal != kHost; }
  [[nodiscard]] std::string name() const;
  bool operator==(const Device&) const = default;
};

/// What `compile` decides.
struct Choices {
  std::optional<std::string> target;  // otherwise that of the arrays' device
  std::optional<int> threads;
  ScheduleChoice schedule;
  Precision precision = Precision::Default;
  SizeValues sizes;
  bool is_checked = false;
  bool follows_sizes = true;  // whether calls of another magnitude may get another schedule
};

class Build {
 public:
  /// Arrays on the host are copied to the device of a target that has one, and back.
  Build(const Variant& variant, Device device);

  /// On a GPU, only enqueues the work unless told to `wait`.
  void run(const Arguments& arguments, StreamHandle stream, bool wait);

 private:
  Device device_;
  std::unique_ptr<Executable> executable_;
};

/// Any thread may call it. What it returns lives as long as it does.
class Builds {
 public:
  Builds(Source source, Choices choices);

  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const Choices& choices() const { return choices_; }
  /// The kernel before any data is seen.
  [[nodiscard]] const ParsedKernel& parsed() const { return parsed_; }

  const Program& program_for(const Types& types);
  Build& build_for(const Types& types, Device device, const SizeValues& sizes);
  size_t count();

 private:
  Source source_;
  Choices choices_;
  ParsedKernel parsed_;

  std::mutex mutex_;
  std::map<Types, Program> programs_;
  std::map<const Program*, std::set<std::string>> sizes_to_fix_;
  // By the program, the device and the sizes that are built in.
  std::map<std::tuple<const Program*, int, SizeValues, SizeHints>, Build*> by_hints_;
  std::map<std::tuple<const Program*, int, SizeValues, std::string>, Build> by_schedule_;
};

}  // namespace tw::python
