#include "cli/problem.h"

namespace tw::cli {

tune::Problem problem_of(Job& job, const Options& options) {
  make_up_float_scalars(job);
  const Binding binding = bind_shapes(job.program.signature, job.call);
  job.program = specialize(job.program, binding.sizes);
  tune::Problem problem{.file_name = options.kernel.string(),
                        .text = job.text,
                        .types = job.types,
                        .numbers = job.call.numbers,
                        .precision = job.program.precision,
                        .target = to_string(job.target),
                        .threads = job.target.threads,
                        .runner = options.runner.value_or("")};
  for (const auto& [name, value] : binding.sizes) problem.numbers[name] = value;
  for (const auto& entry : job.call.arrays)
    problem.inputs[entry.first] = std::filesystem::absolute(options.inputs.at(entry.first)).string();
  return problem;
}

}  // namespace tw::cli
