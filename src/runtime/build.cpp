#include <mutex>

#include "ir/interpreter.h"
#include "runtime/backends.h"
#include "runtime/devices.h"

namespace tw {
namespace {

class Interpreted final : public Executable {
 public:
  explicit Interpreted(Program program) : program_(std::move(program)) {}

  void run(const Arguments& arguments, StreamHandle /*stream*/) override { interpret(program_, arguments); }

 private:
  Program program_;
};

/// Runs the variant that assumes aligned arrays, and builds another the first time that a call's are not.
class AlignmentDispatch final : public Executable {
 public:
  AlignmentDispatch(Module module, Program program, Target target, LowerOptions options)
      : alignment_(module.argument_alignment),
        aligned_(build_module(std::move(module), target)),
        program_(std::move(program)),
        target_(std::move(target)),
        options_(options) {
    options_.aligned_arguments = false;
  }

  void run(const Arguments& arguments, StreamHandle stream) override {
    (are_aligned(arguments, alignment_) ? *aligned_ : unaligned()).run(arguments, stream);
  }

 private:
  Executable& unaligned() {
    const std::lock_guard lock(mutex_);
    if (!unaligned_) unaligned_ = build_module(lower(program_, target_, options_), target_);
    return *unaligned_;
  }

  int alignment_;
  std::unique_ptr<Executable> aligned_;
  Program program_;
  Target target_;
  LowerOptions options_;
  std::mutex mutex_;
  std::unique_ptr<Executable> unaligned_;
};

}  // namespace

std::unique_ptr<Executable> build(const Program& program, const Target& target, const LowerOptions& options) {
  if (target.backend == Backend::Interp) return std::make_unique<Interpreted>(program);
  require_runnable(target);
  Module module = lower(program, target, options);
  if (module.argument_alignment == 1) return build_module(std::move(module), target);
  return std::make_unique<AlignmentDispatch>(std::move(module), program, target, options);
}

}  // namespace tw
