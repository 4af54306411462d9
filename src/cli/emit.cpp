#include "cli/json.h"
#include "support/files.h"

namespace tw::cli {

int emit_command(const Options& options) {
  Job job = load_job(options);
  fix_given_sizes(job);
  const Variant variant = schedule_job(job, options);
  const std::string source = options.shows_ir ? to_string(lower(variant)) : source_of(variant);
  const bool to_file = options.output_file && *options.output_file != "-";
  if (to_file) write_file(*options.output_file, source);
  if (to_file && options.output_file->extension() == (job.target.is_gpu ? ".c" : ".cu")) {
    warn(fmt::format("{} holds code for {}; `--target {}` gives the other language",
                     options.output_file->string(), to_string(job.target),
                     job.target.is_gpu ? "cpu" : "cuda"));
  }
  if (options.json) {
    print(emit_json(job, options, source));
  } else if (!to_file) {
    print(source);
  }
  return kSuccess;
}

}  // namespace tw::cli
