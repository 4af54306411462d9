#include "cli/json.h"
#include "codegen/header.h"
#include "codegen/names.h"
#include "support/files.h"
#include "support/text.h"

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

void name_function(Variant& variant, const std::string& name) {
  if (!is_identifier(name)) throw UsageError(fmt::format("--name takes an identifier, not `{}`", name));
  const Target& target = variant.target;
  const codegen::Names names({.signature = {.name = name}},
                             target.is_gpu ? target.gpu.dialect : Dialect::Cuda);
  if (names.function() != name)
    fail("a function cannot be named `{}`, which the language or its library has taken", name);
  variant.plan.program.signature.name = name;
  if (variant.inspector) variant.inspector->program.signature.name = name;
}

}  // namespace

int emit_command(const Options& options) {
  Job job = load_job(options);
  fix_given_sizes(job);
  Variant variant = schedule_job(job, options);
  if (options.function_name) name_function(variant, *options.function_name);
  const std::string source = options.shows_ir ? to_string(lower(variant)) : source_of(variant);
  const bool to_file = options.output_file && *options.output_file != "-";
  // Neither file is replaced unless both can be.
  std::optional<OutputFile> header;
  if (options.header_file) {
    if (to_file && absolute(*options.header_file).lexically_normal() ==
                       absolute(*options.output_file).lexically_normal())
      throw UsageError("--header and -o name the same file");
    header.emplace(*options.header_file).write(emit_header(lower(variant), variant.target));
  }
  if (to_file) write_file(*options.output_file, source);
  if (header) header->commit();
  if (to_file) warn_of_other_language(*options.output_file, job.target);
  if (options.json) {
    print(emit_json(job, options, source));
  } else if (!to_file) {
    print(source);
  }
  return kSuccess;
}

}  // namespace tw::cli
