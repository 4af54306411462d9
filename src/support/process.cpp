#include "support/process.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "support/child_process.h"
#include "support/error.h"
#include "support/files.h"

namespace tw {
namespace {

bool is_program(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

[[noreturn]] void fail_to_run(const std::string& program, int error) {
  fail("cannot run {}: {}", program, std::generic_category().message(error));
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command) {
  ensure(!command.empty(), "a command names a program");
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_run(command.front(), errno);
  const Descriptor from_child(ends[0]);
  Descriptor to_parent(ends[1]);
  const pid_t child =
      spawn(command, Descriptor(::open("/dev/null", O_RDONLY | O_CLOEXEC)), to_parent, to_parent);
  to_parent.close();

  std::string output = from_child.read_to_end().value_or("");
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail_to_run(command.front(), errno);
  }
  return {exit_status_of(status), std::move(output)};
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return is_program(name) ? std::optional(name) : std::nullopt;
  std::vector<std::filesystem::path> directories = path_list("PATH");
  if (std::getenv("PATH") == nullptr) directories = {"/usr/bin", "/bin"};
  for (const std::filesystem::path& directory : directories) {
    if (is_program(directory / name)) return directory / name;
  }
  return std::nullopt;
}

}  // namespace tw
