#include <fcntl.h>
#include <poll.h>

#include <atomic>
#include <csignal>
#include <iostream>

#include "cli/job.h"
#include "cli/kernel_flags.h"
#include "server/errand.h"
#include "server/serve.h"
#include "support/child_process.h"
#include "support/files.h"
#include "support/process.h"

namespace tw::cli {
namespace {

constexpr int kLastPort = 65535;

struct UiOptions {
  Options kernel;
  server::ServeRequest request;
  bool skips_browser = false;
  bool follows_input = false;
};

std::atomic<bool> ui_was_interrupted = false;

/// The first lets the workbench end its workers and close the study. The second ends the process at once.
void stop_ui_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { ui_was_interrupted = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

bool has_input_ended() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  std::array<char, 256> ignored{};
  return ::poll(&input, 1, 0) > 0 && ::read(STDIN_FILENO, ignored.data(), ignored.size()) <= 0;
}

/// Without a display, xdg-open would start a text browser in this terminal.
void open_browser(const std::string& address) {
  const std::optional<std::string> browser = environment("BROWSER");
  if (!browser && !environment("DISPLAY") && !environment("WAYLAND_DISPLAY")) return;
  std::vector<std::string> command{browser.value_or("xdg-open"), address};
  if (!find_program(command.front()))
    return warn(fmt::format("there is no program {}; open the address yourself", command.front()));
  // Or the Ctrl-C that stops the workbench would close the browser too.
  if (find_program("setsid")) command.insert(command.begin(), "setsid");
  const Descriptor nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
  spawn(command, nothing, nothing, nothing);
}

void complete_request(UiOptions& options) {
  Options& kernel = options.kernel;
  server::ServeRequest& request = options.request;
  server::Preferences& preferences = request.preferences;
  const bool has_start = !kernel.schedules.empty();
  settle_kernel_flags(kernel);
  if (std::error_code ignored; !request.file && preferences.study && exists(*preferences.study, ignored))
    request.file = preferences.study;
  if (!request.file && (has_start || !kernel.numbers.empty()))
    throw UsageError("-D and --schedule need a kernel or a study");
  if (has_start) request.start = choose_schedule(kernel.schedules.front());
  preferences.program = std::filesystem::read_symlink("/proc/self/exe");
  preferences.version = TILEWRIGHT_VERSION;
  preferences.numbers = kernel.numbers;
  preferences.target = kernel.target;
  preferences.runner = kernel.runner;
  preferences.precision = kernel.precision;
  preferences.threads = kernel.threads;
}

int ui_command(UiOptions& options) {
  complete_request(options);
  stop_ui_on_signals();
  const auto on_listening = [&](const std::string& address) {
    print(address + "\n");
    if (!options.follows_input) std::cerr << "The workbench is at this address. Ctrl-C stops it.\n";
    if (!options.skips_browser) open_browser(address);
  };
  server::serve(options.request, on_listening,
                [&] { return ui_was_interrupted || (options.follows_input && has_input_ended()); });
  return kSuccess;
}

void add_errand_command(Command& program) {
  const auto directory = std::make_shared<std::filesystem::path>();
  Command command = program.subcommand("errand", "");
  command.text("directory", "DIRECTORY", *directory, "").required();
  command.runs([directory] {
    server::serve_errand(*directory);
    return kSuccess;
  });
}

}  // namespace

void add_ui_command(Command& program) {
  const auto options = std::make_shared<UiOptions>();
  server::ServeRequest& request = options->request;
  server::Preferences& preferences = request.preferences;
  Command command = program.subcommand("ui", "Open the workbench in a browser");
  command.text("file", "K.tw|STUDY", request.file, "A kernel or a study (default: define one in the page)");
  add_numbers_flag(command, options->kernel);
  add_build_flags(command, options->kernel);
  command.flag("--schedule").describe("Steps to add to the tree, and to start from");
  add_runner_flag(command, options->kernel);
  command.text("--study", "FILE", preferences.study, "Where the tree is kept (default: in the cache)");
  command.count("--port", request.port, 0, kLastPort, "On 127.0.0.1 (default: any that is free)");
  command.toggle("--no-browser", options->skips_browser, "Only print the address");
  command.seconds("--trial-limit", preferences.trial_limit,
                  "For checking and timing a new variant (default: 10s)");
  command.text("--model", "NAME", preferences.model.name, "A language model for the page's tuner to offer");
  command.text("--endpoint", "URL", preferences.model.endpoint,
               "Its OpenAI-compatible server; the key is TILEWRIGHT_API_KEY or OPENAI_API_KEY");
  command.toggle("--until-stdin-closes", options->follows_input, "Stop when the standard input ends");
  command.text("--page", "FOLDER", request.page_folder, "Serve the page from here, while working on it");
  command.runs([options] { return ui_command(*options); });
  add_errand_command(program);
}

}  // namespace tw::cli
