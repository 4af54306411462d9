#include "server/errand.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstring>
#include <sstream>
#include <thread>

#include "support/child_process.h"
#include "support/files.h"
#include "tune/messages.h"
#include "tune/model_options.h"

namespace tw::server {
namespace {

using store::Outcome;

constexpr auto kErrandPoll = std::chrono::milliseconds(50);
constexpr int kSignalledStatus = 128;
constexpr int kBackgroundNiceness = 10;
constexpr int kMostTries = 6;

void write_question(const std::filesystem::path& directory, const Errand& errand) {
  write_file(directory / "kind", std::to_string(static_cast<int>(errand.kind)));
  write_file(directory / "problem", tune::encode(tune::Greeting{errand.problem}));
  write_file(directory / "schedule", errand.schedule);
  write_file(directory / "yardstick", figures_text(errand.yardstick));
  write_file(directory / "seconds", fmt::format("{}", errand.seconds));
}

Errand read_question(const std::filesystem::path& directory) {
  return {static_cast<Errand::Kind>(std::stoi(read_file(directory / "kind"))),
          std::get<tune::Greeting>(tune::decode(read_file(directory / "problem")).value()).problem,
          read_file(directory / "schedule"), parse_figures(read_file(directory / "yardstick")),
          std::stod(read_file(directory / "seconds"))};
}

/// Threads started later inherit this. Linux may share the cores out by session first, so that niceness
/// counts only inside one, and the browser is in another (sched(7), "The autogroup feature").
void give_way() {
  ::setpriority(PRIO_PROCESS, 0, ::getpriority(PRIO_PROCESS, 0) + kBackgroundNiceness);
  if (::setsid() < 0) return;
  const Descriptor session(::open("/proc/self/autogroup", O_WRONLY | O_CLOEXEC));
  const std::string niceness = std::to_string(kBackgroundNiceness);
  // The system takes one such change in a tenth of a second.
  for (int tries = 0; tries < kMostTries && ::write(session.number(), niceness.data(), niceness.size()) < 0 &&
                      errno == EAGAIN;
       ++tries)
    std::this_thread::sleep_for(kErrandPoll);
}

/// A group of its own also keeps a terminal's Ctrl-C from looking like a crash.
void end_with_input() {
  if (::getpgrp() != ::getpid() && ::setpgid(0, 0) != 0)
    fail("an errand is started by `tilewright ui`, not by hand");
  std::thread([] {
    for (char byte = 0; ::read(STDIN_FILENO, &byte, 1) != 0 && errno == EINTR;) continue;
    ::kill(0, SIGKILL);
  }).detach();
}

}  // namespace

std::optional<std::string> run_errand(const std::filesystem::path& program, const Errand& errand,
                                      double time_limit, const std::function<bool()>& gives_up) {
  const TemporaryDirectory directory;
  write_question(directory.path(), errand);
  ChildProcess child({program.string(), "errand", directory.path().string()});
  const double end = tune::now() + time_limit;
  for (bool is_running = true; is_running;) {
    if (gives_up()) return std::nullopt;
    if (tune::now() > end)
      throw ErrandFailed(Outcome::TimedOut, fmt::format("it did not finish in {} s", time_limit));
    std::string_view no_input;
    std::string chatter;
    const auto deadline = ChildProcess::Clock::now() + kErrandPoll;
    is_running = child.exchange(no_input, chatter, deadline) || ChildProcess::Clock::now() >= deadline;
  }
  const int status = child.finish();
  if (exists(directory.path() / "answer")) return read_file(directory.path() / "answer");
  if (exists(directory.path() / "error"))
    throw ErrandFailed(Outcome::Unfit, read_file(directory.path() / "error"));
  throw ErrandFailed(Outcome::Crashed,
                     status > kSignalledStatus
                         ? fmt::format("the worker died: {}", ::strsignal(status - kSignalledStatus))
                         : fmt::format("the worker ended with status {}: {}", status, child.errors()));
}

void serve_errand(const std::filesystem::path& directory) {
  ::closefrom(STDERR_FILENO + 1);  // such as the server's connections
  const Errand errand = read_question(directory);
  for (const char* key : tune::kKeyVariables) ::unsetenv(key);
  ::setenv("TMPDIR", directory.c_str(), 1);
  const rlimit no_core_files{};
  ::setrlimit(RLIMIT_CORE, &no_core_files);
  // What times nothing gives way to clicks and to the browser.
  if (errand.kind != Errand::Kind::Yardstick && errand.kind != Errand::Kind::Profile) give_way();
  end_with_input();
  try {
    write_file(directory / "answer", carry_out(errand));
  } catch (const Error& error) {
    write_file(directory / "error", error.what());
  }
}

std::string figures_text(const store::Statistics& figures) {
  std::string text;
  for (const auto& [name, value] : figures) text += fmt::format("{} {}\n", name, value);
  return text;
}

store::Statistics parse_figures(const std::string& text) {
  store::Statistics figures;
  std::istringstream lines(text);
  std::string name;
  for (double value = 0; lines >> name >> value;) figures[name] = value;
  return figures;
}

}  // namespace tw::server
