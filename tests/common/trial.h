// Tries a schedule out: applies it, verifies the IR after each step and each pass, runs it on some targets,
// and compares every array with what the unscheduled program leaves under the interpreter.
//
// The data are small whole numbers, so sums are exact in any order and results have to be equal. Outputs
// start with data too, which shows stray writes and missing ones.
#pragma once

#include <cmath>
#include <random>

#include "frontend/frontend.h"
#include "ir/interpreter.h"
#include "ir/simplify.h"
#include "ir/value.h"
#include "runtime/devices.h"
#include "runtime/executable.h"
#include "runtime/host_arrays.h"
#include "sim/simulator.h"
#include "steps/schedule.h"
#include "support/text.h"

namespace tw {

using Sizes = std::map<std::string, int64_t>;
using Targets = std::vector<std::string>;

inline const Targets kSimulatedGpus{"sim:sm_80", "sim:sm_75"};
inline const Targets kEmulated{"interp", "sim:sm_80", "sim:sm_75", "sim:avx2", "sim:avx512"};

inline Program kernel_from(const std::string& text) {
  return parse_kernel({"k.tw", text}).program;
}

inline Schedule schedule_from(const std::string& text) {
  return parse_schedule({"k.sched", text});
}

/// These steps have their own manual and their own tests.
inline bool is_for_tensor_cores(std::string_view step) {
  return std::set<std::string_view>{"narrow", "split_operands", "tensorize", "tma", "role", "cluster",
                                    "lag",    "turns",          "speculate"}
      .contains(step);
}

inline std::string to_string(const Sizes& sizes) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : sizes) parts.push_back(fmt::format("{}={}", name, value));
  return join(parts, " ");
}

/// The values of one call.
struct Data {
  Sizes sizes;
  std::vector<ScalarValue> scalars;
  std::vector<std::vector<std::byte>> arrays;

  Arguments arguments(const Signature& signature) {
    Arguments bound{.scalars = scalars};
    for (const Size& size : signature.sizes) bound.sizes.push_back(sizes.at(size.name));
    for (auto& array : arrays) bound.arrays.push_back(array.data());
    return bound;
  }
};

inline int64_t elements_of(const ArrayArgument& array, const Sizes& sizes) {
  int64_t count = 1;
  for (const Expr& length : array.shape) count *= std::max<int64_t>(evaluate(length, sizes), 0);
  return count;
}

/// Floats are 1, 2 or 3 with either sign. Integers are below every size, so they can be subscripts.
inline Data make_data(const Signature& signature, const Sizes& sizes) {
  std::minstd_rand random(1);
  int64_t smallest = 100;
  for (const auto& [name, value] : sizes) smallest = std::clamp<int64_t>(value, 1, smallest);
  const auto draw = [&](Type type) {
    if (!is_float(type)) return static_cast<double>(random() % (type == Type::Bool ? 2 : smallest));
    const auto magnitude = static_cast<double>(1 + random() % 3);
    return random() % 2 == 0 ? magnitude : -magnitude;
  };
  Data data{sizes};
  for (const ScalarArgument& scalar : signature.scalars)
    data.scalars.push_back(is_float(scalar.type) ? ScalarValue(2.0) : ScalarValue(int64_t{2}));
  for (const ArrayArgument& array : signature.arrays) {
    const int64_t count = elements_of(array, sizes);
    auto& bytes = data.arrays.emplace_back(count * bytes_of(array.type));
    for (int64_t i = 0; i < count; ++i)
      store_element(array.type, bytes.data(), i, from_double(draw(array.type), array.type));
  }
  return data;
}

/// A call and its right result.
struct Sample {
  Data input;
  Data expected;
  double tolerance = 0;  // relative, for data that are not whole numbers
  /// For a softmax, whose sums cancel: if not 0, the absolute error allowed, and a NaN may become anything.
  double softmax_tolerance = 0;

  Sample(const Program& program, Data data, double relative_error = 0)
      : input(data), expected(std::move(data)), tolerance(relative_error) {
    interpret(program, expected.arguments(program.signature));
  }
  Sample(const Program& program, const Sizes& sizes) : Sample(program, make_data(program.signature, sizes)) {}

  /// Runs something on a copy of the input. Throws an Error at the first element that comes out wrong.
  void check(const Signature& signature, const std::function<void(const Arguments&)>& run) const {
    Data got = input;
    run(got.arguments(signature));
    for (size_t number = 0; number < got.arrays.size(); ++number) {
      if (got.arrays[number] == expected.arrays[number]) continue;
      const ArrayArgument& array = signature.arrays[number];
      for (int64_t i = 0; i < elements_of(array, input.sizes); ++i) {
        const auto element = [&](const Data& data) {
          return to_double(load_element(array.type, data.arrays[number].data(), i), array.type);
        };
        const double wanted = element(expected);
        if (element(got) == wanted || std::abs(element(got) - wanted) <= tolerance * std::abs(wanted))
          continue;
        if (softmax_tolerance > 0 &&
            (std::isnan(wanted) || std::abs(element(got) - wanted) <= softmax_tolerance))
          continue;
        fail("wrong value: element {} of {} is {}, not {}", i, array.name, element(got), wanted);
      }
    }
  }
};

/// Lets a sample differ by the roundings of f32 exponentials and quotients.
inline void allow_rounding(Sample& sample) {
  sample.tolerance = sample.softmax_tolerance = 2e-5;
}

/// Nothing if the sizes break an assumption, or leave a gather nothing to read.
inline std::optional<Sample> sample_if_valid(const Program& program, const Sizes& sizes) {
  try {
    specialize(program, sizes);
    return Sample(program, sizes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

struct Outcome {
  std::optional<Refusal> refusal;
  /// For each target that lowering found too small, why.
  std::vector<std::string> misfits;
  /// If not empty, a fault of the compiler and where it showed.
  std::string fault;
};

inline Module lower_verified(const Program& program, const Target& target, const LowerOptions& options = {}) {
  return lower(program, target, options,
               [](std::string_view pass, const Program* tree, const Module* module) {
                 try {
                   tree != nullptr ? verify(*tree) : verify(*module);
                 } catch (const InternalError& error) {
                   throw InternalError(fmt::format("after pass `{}`: {}", pass, error.what()));
                 }
               });
}

inline Outcome try_out(Program program, const Schedule& schedule, const std::vector<Sample>& samples,
                       const Targets& targets, const LowerOptions& options = {}) {
  Outcome outcome;
  std::string place;
  try {
    for (const Step& step : schedule) {
      place = "in step `" + to_string(step) + "`";
      auto result = try_schedule(std::move(program), {step});
      if (const auto* refusal = std::get_if<Refusal>(&result)) return {*refusal};
      program = std::get<Program>(std::move(result));
      verify(program);
    }
    for (const std::string& name : targets) {
      place = "on " + name;
      const Target target = resolve_target(name, 2);
      std::optional<Module> module;
      try {
        if (target.backend != Backend::Interp) module = lower_verified(program, target, options);
      } catch (const Error& misfit) {
        outcome.misfits.push_back(name + ": " + misfit.what());
        continue;
      }
      const auto built =
          on_host_arrays(module ? build_module(std::move(*module), target) : build(program, target),
                         program.signature, target);
      for (const Sample& sample : samples) {
        place = fmt::format("on {} with {}", name, to_string(sample.input.sizes));
        sample.check(program.signature, [&](const Arguments& arguments) { built->run(arguments, nullptr); });
      }
    }
  } catch (const std::exception& error) {
    outcome.fault = place + ": " + error.what();
  }
  return outcome;
}

}  // namespace tw
