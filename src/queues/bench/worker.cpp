#include "queues/bench/worker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>
#include <deque>
#include <future>

#include "frontend/frontend.h"
#include "queues/bench/busywork.h"
#include "queues/bench/client.h"
#include "runtime/devices.h"
#include "support/algorithm.h"
#include "support/descriptor.h"
#include "tune/messages.h"

namespace tw::queues::bench {
namespace {

/// A GPU that was idle takes about this long to raise its clock.
constexpr double kWakingSeconds = 0.15;
constexpr double kTimingSeconds = 0.01;
constexpr int64_t kMostSteps = 1 << 26;

class Worker {
 public:
  explicit Worker(const Setup& setup) {
    for (const auto& [name, value] : setup.environment) ::setenv(name.c_str(), value.c_str(), 1);
    target_ = resolve_target(setup.target, setup.threads);
    for (const ClientSetup& client : setup.clients) {
      for (const KernelKind kind : client.kernels) {
        if (!kernels_.contains(kind)) kernels_[kind] = code_of(kind, setup);
      }
      clients_.emplace_back(target_, client, kernels_);
    }
  }

  [[nodiscard]] Device device() const {
    const DeviceScope scope(target_);
    Device device{.has_mps = target_.is_gpu ? is_served_by_mps() : false};
    for (const Client& client : clients_) device.client_units.push_back(client.units());
    return device;
  }

  Message answer(const Message& question) {
    if (const auto* calibration = std::get_if<Calibration>(&question)) return calibrate(*calibration);
    if (const auto* clock = std::get_if<ClockQuestion>(&question))
      return clients_.front().read_clock(clock->tries);
    return run(std::get<Pass>(question));
  }

 private:
  KernelCode code_of(KernelKind kind, const Setup& setup) {
    KernelCode code;
    if (kind == KernelKind::Users) {
      const auto& [problem, schedule] = setup.users_kernel.value();
      const ScheduleChoice choice{.kind = ScheduleChoice::Kind::Written,
                                  .text = Source("schedule", schedule)};
      program_ = parse_kernel(Source(problem.file_name, problem.text), problem.types).program;
      program_.precision = problem.precision;
      program_ = with_interface_of(program_, choice);
      program_ = specialize(program_, given_sizes(program_.signature, problem.numbers));
      code = {.plain = lower(make_variant(program_, target_, choice)),
              .program = &program_,
              .binding = &inputs_.emplace(problem, program_).binding()};
    } else {
      code.plain =
          busywork_module(target_, kind == KernelKind::Small ? small_grid(target_) : filling_grid(target_));
    }
    code.beating = with_heartbeat(code.plain, target_);
    return code;
  }

  /// The best of a few rows of launches, each long enough to hide the wait at its end.
  double kernel_seconds(const Work& work) {
    Client& client = clients_.front();
    double best = client.time_launches(work, 1);
    const int launches = static_cast<int>(std::clamp(kTimingSeconds / best, 2.0, 256.0));
    for (int row = 0; row < 3; ++row) best = std::min(best, client.time_launches(work, launches));
    return best;
  }

  Workload calibrate(const Calibration& wanted) {
    Workload workload{.work = {wanted.kernel}};
    Work& work = workload.work;
    for (const double awake = tune::now() + kWakingSeconds; tune::now() < awake;)
      clients_.front().time_launches(work, 1);
    workload.kernel_seconds = kernel_seconds(work);
    // The cost of a launch makes the first guesses fall short.
    for (int guess = 0; guess < 6 && wanted.kernel != KernelKind::Users; ++guess) {
      const double factor = wanted.seconds / workload.kernel_seconds;
      const int64_t steps =
          std::llround(std::clamp(static_cast<double>(work.steps) * factor, 1.0, double{kMostSteps}));
      if (steps == work.steps || std::abs(factor - 1) < 0.02) break;
      work.steps = steps;
      workload.kernel_seconds = kernel_seconds(work);
    }
    workload.device_share = device_share(kernels_.at(wanted.kernel).plain, target_);
    return workload;
  }

  PassResult run(const Pass& pass) {
    std::vector<std::future<ClientResult>> running;
    for (size_t i = 0; i < clients_.size(); ++i)
      running.push_back(
          std::async(std::launch::async, [&, i] { return clients_[i].run(pass.work.at(i), pass); }));
    PassResult result;
    for (std::future<ClientResult>& client : running) result.clients.push_back(client.get());
    return result;
  }

  Target target_;
  Program program_;
  std::optional<tune::BoundInputs> inputs_;
  std::map<KernelKind, KernelCode> kernels_;
  std::deque<Client> clients_;
};

/// Nothing once the parent has gone.
std::optional<Message> listen_on(const Descriptor& socket, std::string& received) {
  std::array<char, 1 << 16> chunk{};
  while (true) {
    if (std::optional<Message> message = take_message(received)) return message;
    const ssize_t count = ::read(socket.number(), chunk.data(), chunk.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return std::nullopt;
    if (count > 0) received.append(chunk.data(), count);
  }
}

void send_on(const Descriptor& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) bytes.remove_prefix(count);
  }
}

}  // namespace

void serve_as_worker() {
  struct stat status {};
  if (::fstat(STDIN_FILENO, &status) != 0 || !S_ISSOCK(status.st_mode))
    fail("a worker is started by `tilewright queues bench`, not by hand");
  // A client that is busy would not notice that the parent was killed. If that came first, the socket is
  // closed.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const Descriptor socket(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  ::dup2(STDERR_FILENO, STDOUT_FILENO);  // a driver's chatter is no message

  std::optional<Worker> worker;
  std::string received;
  while (const std::optional<Message> question = listen_on(socket, received)) {
    if (std::holds_alternative<Dismissal>(*question)) return;
    try {
      const auto* setup = std::get_if<Setup>(&*question);
      send_on(socket,
              encode(setup != nullptr ? worker.emplace(*setup).device() : worker.value().answer(*question)));
    } catch (const Unsupported& error) {
      send_on(socket, encode(Failure{error.what(), true}));
    } catch (const std::exception& error) {
      send_on(socket, encode(Failure{error.what()}));
    }
  }
}

}  // namespace tw::queues::bench
