#include "cli/json.h"
#include "support/files.h"

namespace tw::cli {

int emit_command(const Options& options) {
  Job job = load_job(options);
  fix_given_sizes(job);
  const Variant variant = make_variant(job.program, job.target, choose_schedule(options.schedules.front()));
  const std::string source = options.shows_ir ? to_string(lower(variant)) : source_of(variant);
  if (options.output_file) write_file(*options.output_file, source);
  if (options.json) {
    print(emit_json(job, options, source));
  } else if (!options.output_file) {
    print(source);
  }
  return kSuccess;
}

}  // namespace tw::cli
