// The builds of one kernel text, each made when a call first needs it. Nothing here touches Python.
//
// There is a build for each device and each set of input types. Sizes that were not fixed stay symbolic, and
// only their rough magnitudes steer the schedule, so that new sizes seldom mean a new build. The exceptions
// are short sizes that a recipe asks to know, such as attention's head size.
#pragma once

#include <mutex>

#include "device.h"
#include "frontend/frontend.h"
#include "session/call.h"
#include "session/variant.h"

namespace tw::python {

using Types = std::map<std::string, Type>;

struct NumberOperand {
  Number value;
  std::optional<Type> type;  // Python's own numbers have none
};

/// Shared by all that is derived from one kernel.
struct KernelText {
  explicit KernelText(Source text) : source(std::move(text)), parsed(parse_kernel(source)) {}

  Source source;
  ParsedKernel parsed;
};

/// What `specialize`, steps and `compile` decide.
struct Choices {
  std::optional<std::string> target;  // otherwise that of the arrays' device
  std::optional<int> threads;
  ScheduleChoice schedule;
  Precision precision = Precision::Default;
  std::map<std::string, NumberOperand> numbers;  // sizes to build in, and defaults of scalars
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
  void* context_ = nullptr;  // of the device
  std::unique_ptr<Executable> executable_;
};

/// Any thread may call it. What it returns lives as long as it does.
class Builds {
 public:
  Builds(std::shared_ptr<const KernelText> text, Choices choices);

  [[nodiscard]] const std::shared_ptr<const KernelText>& text() const { return text_; }
  [[nodiscard]] const Choices& choices() const { return choices_; }
  /// The kernel before any data is seen, with the chosen interface and sizes.
  [[nodiscard]] const Program& program() const { return program_; }

  struct Typed {
    Program program;
    std::vector<bool> is_overwritten;  // for each array, whether it needs no zeros
  };
  const Typed& with_types(const Types& types);
  /// For no data in particular. It needs no device.
  [[nodiscard]] Variant variant() const;
  Build& build_for(const Types& types, Device device, const SizeValues& sizes);
  size_t count();

 private:
  [[nodiscard]] Program as_chosen(Program program) const;

  std::shared_ptr<const KernelText> text_;
  Choices choices_;
  Program program_;

  std::mutex mutex_;
  std::map<Types, Typed> programs_;
  std::map<const Program*, std::set<std::string>> sizes_to_fix_;
  // By the program, the device and the sizes that are built in.
  std::map<std::tuple<const Program*, int, SizeValues, SizeHints>, Build*> by_hints_;
  std::map<std::tuple<const Program*, int, SizeValues, std::string>, Build> by_schedule_;
};

}  // namespace tw::python
