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

constexpr int kWordBytes = 4;

/// Runs the variant that assumes aligned arrays. The first time that a call's are aligned only to words, or
/// not even to those, it builds a variant for such calls.
class AlignmentDispatch final : public Executable {
 public:
  AlignmentDispatch(Module module, Program program, Target target, LowerOptions options)
      : alignment_(module.argument_alignment),
        aligned_(build_module(std::move(module), target)),
        program_(std::move(program)),
        target_(std::move(target)),
        options_(options) {}

  void run(const Arguments& arguments, StreamHandle stream) override {
    Executable& variant =
        are_aligned(arguments, alignment_) ? *aligned_ : narrower(are_aligned(arguments, kWordBytes));
    variant.run(arguments, stream);
  }

 private:
  Executable& narrower(bool is_word_aligned) {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Executable>& variant = is_word_aligned ? word_aligned_ : unaligned_;
    if (!variant) {
      LowerOptions options = options_;
      options.aligned_arguments = false;
      options.word_aligned_arguments = is_word_aligned;
      variant = build_module(lower(program_, target_, options), target_);
    }
    return *variant;
  }

  int alignment_;
  std::unique_ptr<Executable> aligned_;
  Program program_;
  Target target_;
  LowerOptions options_;
  std::mutex mutex_;
  std::unique_ptr<Executable> word_aligned_;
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
