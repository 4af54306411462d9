#include "cli/job.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <iostream>

#include "frontend/frontend.h"
#include "ir/value.h"
#include "runtime/devices.h"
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

}  // namespace

Job load_job(const Options& options) {
  const Source source = read_source(options.kernel);
  Job job{.call = {.numbers = options.numbers}};
  std::map<std::string, Type> types;
  for (const auto& [name, path] : options.inputs) {
    types[name] = job.arrays.emplace(name, read_npy(path)).first->second.type();
  }
  ParsedKernel parsed = parse_kernel(source, types);
  for (const std::string& warning : parsed.warnings) std::cerr << warning << '\n';
  job.program = std::move(parsed.program);

  for (const auto& [name, array] : job.arrays) {
    if (is_number(job.program.signature, name)) {
      job.call.numbers[name] = number_in(name, array);
    } else {
      job.call.arrays[name] = array.view();
    }
  }
  job.target = resolve_target(options.target, options.threads);
  return job;
}

void fix_given_sizes(Job& job) {
  job.program = specialize(job.program, given_sizes(job.program.signature, job.call.numbers));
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
  return text + ", precision " + precision_of(job.program);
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
