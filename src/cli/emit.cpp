#include "cli/json.h"
#include "codegen/codegen.h"
#include "support/files.h"

namespace tw::cli {
namespace {

void warn_of_other_language(const std::filesystem::path& file, const Target& target) {
  if (file.extension() == language_of(target).extension) return;
  for (const char* other : {"cpu", "cuda", "hip", "opencl"}) {
    if (file.extension() != language_of(parse_target(other)).extension) continue;
    warn(fmt::format("{} holds code for {}; `--target {}` gives the other language", file.string(),
                     to_string(target), other));
  }
}

}  // namespace

int emit_command(const Options& options) {
  Job job = load_job(options);
  fix_given_sizes(job);
  const Variant variant = schedule_job(job, options);
  const std::string source = options.shows_ir ? to_string(lower(variant)) : source_of(variant);
  const bool to_file = options.output_file && *options.output_file != "-";
  if (to_file) write_file(*options.output_file, source);
  if (to_file) warn_of_other_language(*options.output_file, job.target);
  if (options.json) {
    print(emit_json(job, options, source));
  } else if (!to_file) {
    print(source);
  }
  return kSuccess;
}

}  // namespace tw::cli
