#include <unistd.h>

#include <csignal>

#include "cli/json.h"
#include "runtime/host_arrays.h"
#include "session/checked.h"
#include "session/layouts.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::cli {
namespace {

/// Before the work is done, so that a slip of the keys costs no time and leaves no part of the results.
void check_outputs(const Signature& signature, const Options& options) {
  std::vector<std::string> written;
  for (const ArrayArgument& array : signature.arrays) {
    if (array.written) written.push_back(array.name);
  }
  std::map<std::filesystem::path, std::string> owners;
  for (const auto& [name, path] : options.outputs) {
    if (!contains(written, name)) {
      fail("the kernel writes no array `{}`; it writes {}.{}", name,
           written.empty() ? "none" : listing(written, "and"), did_you_mean(name, written));
    }
    const std::filesystem::path place = std::filesystem::absolute(path).lexically_normal();
    std::error_code error;
    if (!is_directory(place.parent_path(), error))
      fail("cannot write {}: its directory does not exist", path.string());
    if (is_directory(place, error)) fail("cannot write {}: it is a directory", path.string());
    if (!owners.emplace(place, name).second && !is_character_file(place, error)) {
      fail("`{}` and `{}` would both be saved as {}", owners.at(place), name, path.string());
    }
  }
}

/// Compiled code does not check subscripts that come from data, so a bad one ends as a fault of the process.
void run_on_cpu(Executable& executable, const Arguments& arguments) {
  const auto explain = [](int /*signal*/) {
    constexpr std::string_view kMessage =
        "error: the kernel touched memory outside its arrays, as it does when a subscript that comes from "
        "data is "
        "out of range. `--checked` or `--target interp` names the element.\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    _exit(kFailure);
  };
  const auto before = std::signal(SIGSEGV, explain);
  executable.run(arguments, nullptr);
  std::signal(SIGSEGV, before);
}

void widen_16_bit_outputs(Job& job, const Options& options) {
  for (const auto& [name, path] : options.outputs) {
    HostArray& result = job.arrays.at(name);
    if (is_half(result.type())) result = converted(name, result, Type::F32);
  }
}

std::string describe_storage(Type computed, Type saved) {
  if (saved != computed) return fmt::format(", as {}", name_of(saved));
  return saved == Type::BF16 ? ", for ml_dtypes (--save-f32 suits plain NumPy)" : "";
}

/// Returns a line for each file.
std::string save_outputs(const Job& job, const Options& options) {
  std::string lines;
  for (const ArrayArgument& array : job.program.signature.arrays) {
    if (!array.written) continue;
    const auto file = options.outputs.find(array.name);
    if (file == options.outputs.end()) {
      warn(fmt::format("the output `{0}` is not saved; add --out {0}={0}.npy to keep it", array.name));
      continue;
    }
    const HostArray& result = job.arrays.at(array.name);
    write_npy(file->second, result);
    lines +=
        fmt::format("  {}: {}{} in {}{}\n", array.name, name_of(array.type), describe_shape(result.shape()),
                    file->second.string(), describe_storage(array.type, result.type()));
  }
  return lines;
}

}  // namespace

int run_command(const Options& options) {
  Job job = load_job(options);
  check_outputs(job.program.signature, options);
  Binding binding = bind_call(job.program.signature, job.call);
  store_as_declared(job.program.signature, job.arrays, binding);
  job.arrays.merge(allocate_missing_arrays(job.program.signature, binding));
  job.program = specialize(job.program, binding.sizes);

  require_runnable(job.target);
  Variant variant = schedule_job(job, options);
  if (!options.is_checked && needs_checks(variant, job.program)) add_checks(variant, job.program);
  const std::unique_ptr<Executable> executable =
      on_host_arrays(build(variant), job.program.signature, job.target);
  // OpenCL's device may be this processor.
  if (job.target.backend == Backend::Cpu || job.target.backend == Backend::OpenCl) {
    run_on_cpu(*executable, binding.arguments);
  } else {
    executable->run(binding.arguments, nullptr);
  }
  restore_row_major(job.program.signature, job.arrays, binding);
  if (options.saves_f32 || job.has_rounded_inputs) widen_16_bit_outputs(job, options);
  const std::string files = save_outputs(job, options);
  print(options.json ? run_json(job, options, binding) : "ran " + describe_run(job) + "\n" + files);
  return kSuccess;
}

}  // namespace tw::cli
