#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "support/descriptor.h"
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

pid_t spawn(std::vector<std::string> command, const Descriptor& output) {
  const std::optional<std::filesystem::path> program = find_program(command.front());
  if (!program) fail("cannot run {}: there is no such program", command.front());
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.number(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, program->c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_to_run(command.front(), error);
  return child;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command) {
  ensure(!command.empty(), "a command names a program");
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_run(command.front(), errno);
  const Descriptor from_child(ends[0]);
  Descriptor to_parent(ends[1]);
  const pid_t child = spawn(command, to_parent);
  to_parent.close();

  std::string output = from_child.read_to_end().value_or("");
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail_to_run(command.front(), errno);
  }
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), std::move(output)};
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
