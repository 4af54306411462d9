#include "cli/job.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <iostream>
#include <sstream>

#include "analysis/solver.h"
#include "frontend/frontend.h"
#include "ir/value.h"
#include "runtime/devices.h"
#include "runtime/runner.h"
#include "session/checked.h"
#include "session/made_up_scalars.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::cli {
namespace {

bool is_number(const Signature& signature, const std::string& name) {
  return std::ranges::count(signature.sizes, name, &Size::name) > 0 ||
         std::ranges::count(signature.scalars, name, &ScalarArgument::name) > 0;
}

Number number_in(const std::string& name, const HostArray& array) {
  if (array.elements() != 1) {
    fail("`{}` is a single number, but its file holds an array of shape {}", name,
         describe_shape(array.shape()));
  }
  const Value value = load_element(array.type(), array.data());
  if (is_float(array.type())) return value.real();
  if (array.type() == Type::U64 && value.integer < 0) return static_cast<uint64_t>(value.integer);
  return value.integer;
}

/// Gives the undeclared scalars that -D sets the types that suit the arrays. False if none changes.
bool type_given_scalars(const ParsedKernel& parsed, const Options& options,
                        std::map<std::string, Type>& types) {
  const std::vector<ArrayArgument>& arrays = parsed.program.signature.arrays;
  // An output's f64 counts unless it may only come of integers meeting a scalar that is f32 so far.
  const bool reads_integers = std::ranges::any_of(
      arrays, [](const ArrayArgument& array) { return array.read && !is_float(array.type); });
  std::vector<Type> array_types;
  for (const ArrayArgument& array : arrays) {
    if (array.read || (array.type == Type::F64 && !reads_integers)) array_types.push_back(array.type);
  }
  if (array_types.empty()) return false;
  bool changed = false;
  for (const ScalarArgument& scalar : parsed.program.signature.scalars) {
    const auto given = options.numbers.find(scalar.name);
    if (given == options.numbers.end() || !contains(parsed.untyped_inputs, scalar.name)) continue;
    types[scalar.name] = weak_type(given->second, scalar.type, array_types);
    changed = changed || types[scalar.name] != scalar.type;
  }
  return changed;
}

void warn_of_overflow(const std::string& name, const HostArray& given, const HostArray& rounded) {
  const auto is_finite = [](const HostArray& array, int64_t i) {
    return std::isfinite(load_element(array.type(), array.data(), i).real());
  };
  const int64_t elements = given.elements();
  for (int64_t i = 0; i < elements; ++i) {
    if (is_finite(rounded, i) || !is_finite(given, i)) continue;
    warn(fmt::format("`{}` holds {:g}, which is infinite as {}", name,
                     load_element(given.type(), given.data(), i).real(), name_of(rounded.type())));
    return;
  }
}

/// NumPy alone cannot write bf16, so an f32 file may stand for a 16-bit input.
void round_f32_inputs(Job& job) {
  for (auto& [name, array] : job.arrays) {
    const ArrayArgument* argument = job.program.argument(name);
    if (argument == nullptr || !is_half(argument->type) || array.type() != Type::F32) continue;
    HostArray rounded = converted(name, array, argument->type);
    warn_of_overflow(name, array, rounded);
    array = std::move(rounded);
    job.has_rounded_inputs = true;
  }
}

void read_schedules(Job& job, const Options& options) {
  for (const std::string& word : options.schedules) {
    try {
      if (!job.schedules.contains(word)) job.schedules.emplace(word, choose_schedule(word));
      job.program = with_interface_of(job.program, job.schedules.at(word));
    } catch (const Error&) {
      if (options.schedules.size() == 1) throw;  // one of several fails again in its turn, and stops no other
    }
  }
}

}  // namespace

Target target_of(const Options& options) {
  if (!options.runner) return resolve_target(options.target, options.threads);
  return with_runner(resolve_target(options.target.value_or("cpu"), options.threads), *options.runner);
}

void refuse_to_overwrite(const Options& options, const std::filesystem::path& file, std::string_view what) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path kept = fs::weakly_canonical(fs::absolute(file, ignored), ignored);
  if (kept.empty() || fs::is_other(kept, ignored)) return;  // a terminal may well be both
  for (const std::optional<fs::path>& output : {options.output_file, options.header_file}) {
    if (output && fs::weakly_canonical(fs::absolute(*output, ignored), ignored) == kept)
      throw UsageError(fmt::format("the output {} would overwrite {}", output->string(), what));
  }
}

Job load_job(const Options& options) {
  const Source source = read_source(options.kernel);
  refuse_to_overwrite(options, options.kernel, "the kernel");
  Job job{.call = {.numbers = options.numbers}, .text = source.text};
  std::map<std::string, Type>& types = job.types;
  for (const auto& [name, path] : options.inputs) {
    refuse_to_overwrite(options, path, fmt::format("the input `{}`", name));
    types[name] = job.arrays.emplace(name, read_npy(path)).first->second.type();
  }
  ParsedKernel parsed = parse_kernel(source, types);
  if (type_given_scalars(parsed, options, types)) parsed = parse_kernel(source, types);
  for (const std::string& warning : parsed.warnings) std::cerr << warning << '\n';
  job.program = std::move(parsed.program);
  job.program.precision = options.precision.value_or(Precision::Default);
  read_schedules(job, options);
  round_f32_inputs(job);

  for (const auto& [name, array] : job.arrays) {
    if (is_number(job.program.signature, name)) {
      job.call.numbers[name] = number_in(name, array);
    } else {
      job.call.arrays[name] = array.view();
    }
  }
  job.target = target_of(options);
  return job;
}

void fix_given_sizes(Job& job) {
  const Signature signature = job.program.signature;
  job.program = specialize(job.program, given_sizes(signature, job.call.numbers));
  if (!is_satisfiable(job.program.signature.assumptions)) {
    fail("the kernel assumes {}, which no values of the other sizes meet with those given",
         to_string(conjunction(signature.assumptions)));
  }
  for (const ScalarArgument& scalar : signature.scalars) {
    if (job.call.numbers.contains(scalar.name)) {
      warn(fmt::format("`{}` is a scalar, so it stays a parameter; only sizes are built in", scalar.name));
    }
  }
}

void make_up_float_scalars(Job& job) {
  tw::make_up_float_scalars(job.program.signature, job.call.numbers);
}

Variant schedule_job(Job& job, const Options& options) {
  Variant variant = make_variant(job.program, job.target, job.schedules.at(options.schedules.front()));
  job.precision_used = precision_used(variant.plan);
  job.is_tuned = variant.is_tuned;
  if (job.is_tuned) std::cerr << "note: using a remembered tuning winner; --schedule recipe does without\n";
  if (options.is_checked) add_checks(variant, job.program);
  return variant;
}

std::string describe(const Job& job) {
  std::vector<std::string> sizes;
  for (const Size& size : job.program.signature.sizes) {
    if (size.fixed) sizes.push_back(fmt::format("{}={}", size.name, *size.fixed));
  }
  std::string text = job.program.signature.name;
  if (!sizes.empty()) text += " (" + join(sizes, ", ") + ")";
  text += " on " + to_string(job.target);
  if (job.target.backend == Backend::Cpu) {
    text += fmt::format(", {} thread{}", job.target.threads, job.target.threads == 1 ? "" : "s");
  }
  return text + ", precision " + precision_of(job.program, job.precision_used);
}

std::string with_unit(double value, std::string_view unit) {
  constexpr std::array kPrefixes{"n", "u", "m", "", "k", "M", "G", "T", "P"};
  size_t prefix = 3;
  for (; value >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) value /= 1000;
  for (; value > 0 && value < 0.9995 && prefix > 0; --prefix) value *= 1000;
  const int decimals = (value < 99.95 ? 1 : 0) + (value < 9.995 ? 1 : 0);
  return fmt::format("{:.{}f} {}{}", value, decimals, kPrefixes[prefix], unit);
}

std::string describe_time(const Timing& timing) {
  return fmt::format("{} +-{:.1f}%", with_unit(timing.median(), "s"), 100 * timing.spread());
}

std::string as_comment(const std::string& text, std::string_view mark) {
  std::string comment;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) comment += fmt::format("{} {}\n", mark, line);
  return comment;
}

std::string describe_run(const Job& job) {
  return describe(job) + (job.target.runner.empty() ? "" : ", " + describe_runner(job.target));
}

void print(std::string_view text) {
  if (!(std::cout << text << std::flush))
    fail("cannot write to the standard output: {}", std::strerror(errno));
}

void warn(std::string_view message) {
  std::cerr << "warning: " << message << '\n';
}

void print_error(std::string_view message) {
  // A message that points into a file has its severity already, after the place.
  const bool has_severity = message.substr(0, message.find('\n')).find(": error: ") != std::string_view::npos;
  std::cerr << (has_severity ? "" : "error: ") << message << '\n';
}

}  // namespace tw::cli
