// Runs a kernel's text on every kind of target, as `tilewright run` would, with values that a test spells
// out.
#pragma once

#include "common/expectations.h"
#include "opencl/pocl.h"
#include "session/call.h"
#include "session/checked.h"
#include "session/layouts.h"

namespace tw {

using Values = std::vector<double>;

inline const std::string kLine = "domain {[i]: 0<=i<n}\n";

struct Given {
  Type type = Type::F32;
  Values values;
  std::optional<Shape> shape;  // by default, one axis
};

struct Invocation {
  std::string kernel;
  std::map<std::string, Given> inputs;
  Sizes sizes;
  bool is_checked = false;

  /// `schedule` is "auto", "none" or steps. The arrays are left in `arrays` even if the call fails.
  void on(const std::string& target, const std::string& schedule,
          std::map<std::string, HostArray>& arrays) const {
    std::map<std::string, Type> types;
    Call call{.numbers = {sizes.begin(), sizes.end()}};
    for (const auto& [name, given] : inputs) {
      HostArray& array =
          arrays.try_emplace(name, name, given.type, given.shape.value_or(Shape{std::ssize(given.values)}))
              .first->second;
      for (int64_t i = 0; i < array.elements(); ++i)
        store_element(given.type, array.data(), i, from_double(given.values.at(i), given.type));
      types[name] = given.type;
      call.arrays[name] = array.view();
    }
    const ScheduleChoice choice =
        is_identifier(schedule) ? choose_schedule(schedule)
                                : ScheduleChoice{ScheduleChoice::Kind::Written, Source("k.sched", schedule)};
    const Program program = with_interface_of(parse_kernel({"k.tw", kernel}, types).program, choice);
    Binding binding = bind_call(program.signature, call);
    store_as_declared(program.signature, arrays, binding);
    arrays.merge(allocate_missing_arrays(program.signature, binding));

    Variant variant = make_variant(program, resolve_target(target, 2), choice);
    if (is_checked) add_checks(variant, program);
    on_host_arrays(build(variant), program.signature, variant.target)->run(binding.arguments, nullptr);
    restore_row_major(program.signature, arrays, binding);
  }
};

inline Values values_of(const HostArray& array) {
  Values values;
  for (int64_t i = 0; i < array.elements(); ++i)
    values.push_back(to_double(load_element(array.type(), array.data(), i), array.type()));
  return values;
}

inline bool is_runnable(const std::string& target) {
  try {
    require_runnable(resolve_target(target));
    return true;
  } catch (const Error&) {
    return false;
  }
}

inline const Targets kEveryKindOfTarget{"interp", "sim:sm_90a", "sim:avx2", "cpu", "opencl"};

class Everywhere : public CompilingTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "opencl") return;
    prepare_pocl();
    REQUIRE_TOOL(is_runnable("opencl"), "an OpenCL device");
  }

  static std::map<std::string, HostArray> results(const Invocation& run, const std::string& schedule) {
    std::map<std::string, HostArray> arrays;
    run.on(GetParam(), schedule, arrays);
    return arrays;
  }

  static void expect(const Invocation& run, const std::map<std::string, Values>& wanted,
                     const std::vector<std::string>& schedules = {"none", "auto"}) {
    for (const std::string& schedule : schedules) {
      const std::map<std::string, HostArray> arrays = results(run, schedule);
      for (const auto& [name, values] : wanted)
        EXPECT_EQ(values_of(arrays.at(name)), values) << name << ", " << schedule;
    }
  }

  static void expect_error(const Invocation& run, const std::string& schedule, const std::string& words) {
    EXPECT_TRUE(fails_with(words, [&] { results(run, schedule); })) << schedule;
  }
};

inline std::string test_name(const testing::TestParamInfo<std::string>& target) {
  std::string name = target.param;
  std::ranges::replace(name, ':', '_');
  return name;
}

}  // namespace tw
