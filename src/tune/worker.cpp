#include "tune/worker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "runtime/libraries.h"
#include "tune/builder.h"
#include "tune/channel.h"
#include "tune/examiner.h"

namespace tw::tune {
namespace {

constexpr double kWaitSeconds = 60;

/// The tuner's end, for a process that has nothing to do but wait for it.
class TunerLink {
 public:
  std::optional<Message> listen() {
    std::optional<Message> message = channel_.receive();
    for (; !message && !channel_.is_broken(); message = channel_.receive())
      Channel::wait({&channel_}, kWaitSeconds);
    return message;
  }

  void tell(const Message& message) {
    for (channel_.send(message); channel_.has_unsent(); channel_.flush())
      Channel::wait({&channel_}, kWaitSeconds);
  }

 private:
  Channel channel_{Channel::kWorkerDescriptor};
};

void build_for(TunerLink& tuner, const Problem& problem) {
  const Program program = program_of(problem);
  const Target target = target_of(problem);
  while (const std::optional<Message> message = tuner.listen()) {
    tuner.tell(Phase::Build);
    tuner.tell(prepare(program, target, std::get<Order>(*message)));
  }
}

void examine_for(TunerLink& tuner, const Problem& problem) {
  Examiner examiner(problem, [&](Phase phase) { tuner.tell(phase); });
  while (const std::optional<Message> message = tuner.listen()) {
    if (const auto* order = std::get_if<Order>(&*message)) {
      tuner.tell(examiner.examine(*order));
    } else {
      tuner.tell(examiner.compare(std::get<Comparison>(*message)));
    }
  }
}

}  // namespace

void serve_as_worker() {
  struct stat status {};
  if (::fstat(Channel::kWorkerDescriptor, &status) != 0 || !S_ISSOCK(status.st_mode))
    fail("a worker is started by `tilewright tune`, not by hand");
  ::fcntl(Channel::kWorkerDescriptor, F_SETFD, FD_CLOEXEC);
  // A kernel that hangs would never notice that the tuner was killed.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_files{};
  ::setrlimit(RLIMIT_CORE, &no_core_files);

  TunerLink tuner;
  const std::optional<Message> first = tuner.listen();
  if (!first) return;
  try {
    const auto& greeting = std::get<Greeting>(*first);
    for (const std::string& directory : greeting.site_packages) add_site_packages(directory);
    (greeting.examines ? examine_for : build_for)(tuner, greeting.problem);
  } catch (const std::exception& error) {
    tuner.tell(Failure{error.what()});
  }
}

}  // namespace tw::tune
