#include <mutex>

#include "codegen/codegen.h"
#include "ir/simplify.h"
#include "runtime/backends.h"
#include "runtime/c_compiler.h"
#include "runtime/call_values.h"
#include "runtime/runner.h"
#include "runtime/runner_program.h"
#include "support/error.h"

namespace tw {
namespace {

thread_local RunnerBurst* current_burst = nullptr;

/// The far side starts with the first call and lasts as long as this does, unless a call fails.
class RunnerExecutable final : public Executable {
 public:
  RunnerExecutable(Module module, const Target& target)
      : target_(target),
        threads_(threads_for(module, target)),
        scratch_bytes_(module.workspace_bytes + module.worker_bytes * threads_),
        program_(compile_for_runner(loadable_source(module, target), target, threads_ > 1)),
        signature_(std::move(module.signature)),
        values_(signature_) {}

  void run(const Arguments& arguments, StreamHandle /*stream*/) override {
    const std::lock_guard lock(mutex_);
    try {
      if (!connection_) connect();
      receive_answer(arguments, send_call(arguments));
    } catch (const Error&) {
      connection_.reset();
      throw;
    }
  }

 private:
  void connect() {
    const int cores = connection_.emplace(target_, program_).cores();
    held_.reset();
    if (cores == 0 || threads_ <= cores || is_emulated(target_)) return;
    static std::once_flag warned;
    std::call_once(warned, [&] {
      fmt::print(stderr,
                 "warning: {0} threads share {1} core{2} through `{3}`; --threads {1} suits it better\n",
                 threads_, cores, cores == 1 ? "" : "s", target_.runner);
    });
  }

  [[nodiscard]] int64_t size_of(const ArrayArgument& array) const {
    int64_t bytes = bytes_of(array.type);
    for (const Expr& length : array.shape) bytes *= std::max<int64_t>(evaluate(length, values_.variables), 0);
    return bytes;
  }

  std::vector<RunnerArray> send_call(const Arguments& arguments) {
    values_.assign(signature_, arguments);
    const bool is_timed = current_burst != nullptr;
    const bool is_repeat =
        is_timed && held_ && held_->sizes == arguments.sizes && held_->arrays == arguments.arrays;
    held_ = arguments;
    const RunnerCall call{.repetitions = is_timed ? current_burst->calls : 1,
                          .threads = threads_,
                          .scratch_bytes = evaluate(scratch_bytes_, values_.variables),
                          .sizes = std::ssize(arguments.sizes),
                          .scalars = std::ssize(values_.scalars),
                          .arrays = std::ssize(arguments.arrays)};
    connection_->send(&call, sizeof call);
    connection_->send(arguments.sizes.data(), sizeof(int64_t) * call.sizes);
    connection_->send(values_.scalars.data(), sizeof(uint64_t) * call.scalars);
    std::vector<RunnerArray> arrays;
    for (const ArrayArgument& array : signature_.arrays) {
      const RunnerArray about{.bytes = size_of(array),
                              .is_sent = !is_repeat || (array.read && array.written),
                              .is_returned = array.written && !is_timed};
      connection_->send(&about, sizeof about);
      if (about.is_sent != 0) connection_->send(arguments.arrays[arrays.size()], about.bytes);
      arrays.push_back(about);
    }
    return arrays;
  }

  void receive_answer(const Arguments& arguments, const std::vector<RunnerArray>& arrays) {
    RunnerAnswer answer{};
    connection_->receive(&answer.mark, sizeof answer.mark);
    if (answer.mark != kRunnerAnswerMark)
      fail("the runner `{}` mixes output of its own into the program's. Send that to the standard error",
           target_.runner);
    connection_->receive(&answer.nanoseconds, sizeof answer.nanoseconds);
    connection_->receive(&answer.overrun_array, sizeof answer.overrun_array);
    if (answer.overrun_array >= 0)
      fail("the kernel wrote outside `{}`", signature_.arrays.at(answer.overrun_array).name);
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].is_returned != 0) connection_->receive(arguments.arrays[i], arrays[i].bytes);
    }
    if (current_burst != nullptr)
      current_burst->seconds =
          current_burst->seconds.value_or(0) + 1e-9 * static_cast<double>(answer.nanoseconds);
  }

  Target target_;
  int threads_;
  Expr scratch_bytes_;
  std::string program_;
  Signature signature_;
  CallValues values_;
  std::mutex mutex_;
  std::optional<RunnerConnection> connection_;
  std::optional<Arguments> held_;  // whose arrays the far side has
};

}  // namespace

RunnerBurst::RunnerBurst(int64_t count) : calls(count) {
  ensure(std::exchange(current_burst, this) == nullptr, "bursts do not nest");
}

RunnerBurst::~RunnerBurst() {
  current_burst = nullptr;
}

std::unique_ptr<Executable> build_for_runner(Module module, const Target& target) {
  return std::make_unique<RunnerExecutable>(std::move(module), target);
}

}  // namespace tw
