#include "tune/prompts.h"

#include "cli/job.h"
#include "support/files.h"

namespace tw::cli {

int prompts_command(const Options& options) {
  const tune::Prompts prompts;
  int written = 0;
  for (const auto& [name, text] : prompts.files()) {
    const std::filesystem::path file = *options.output_file / name;
    std::error_code ignored;
    if (std::filesystem::exists(file, ignored)) continue;  // it may have been edited
    std::filesystem::create_directories(file.parent_path(), ignored);
    write_file(file, text);
    ++written;
  }
  print(fmt::format("wrote {0} prompts to {1} and kept {2}; `tilewright tune --prompts {1}` uses them\n",
                    written, options.output_file->string(), prompts.files().size() - written));
  return kSuccess;
}

}  // namespace tw::cli
