#include <sys/mman.h>

#include <list>
#include <mutex>

#include "codegen/codegen.h"
#include "ir/simplify.h"
#include "runtime/backends.h"
#include "runtime/c_compiler.h"
#include "runtime/call_values.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

/// Page-aligned memory that only grows.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { release(); }

  void* reserve(int64_t bytes) {
    if (bytes > capacity_) grow(bytes);
    return start_;
  }

 private:
  static constexpr int64_t kHugePage = 2 << 20;

  void grow(int64_t bytes) {
    release();
    // Packed tiles are swept over and over, so they gain from huge pages: no misses in the TLB, and no uneven
    // spread over the cache's sets. Those need an aligned range.
    const bool is_large = bytes >= kHugePage / 8;
    const size_t mapped_bytes = static_cast<size_t>(bytes) + (is_large ? 2 * kHugePage : 0);
    void* mapping = ::mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
      fail("there is not enough memory for the kernel's {} bytes of temporaries", bytes);
    start_ = mapping_ = mapping;
    mapped_bytes_ = mapped_bytes;
    capacity_ = bytes;
    if (!is_large) return;
    capacity_ = round_up(bytes, kHugePage);
    size_t space = mapped_bytes;
    std::align(kHugePage, capacity_, start_, space);
    ::madvise(start_, capacity_, MADV_HUGEPAGE);
  }

  void release() {
    if (mapping_ != nullptr) ::munmap(mapping_, mapped_bytes_);
    start_ = mapping_ = nullptr;
    capacity_ = 0;
  }

  void* mapping_ = nullptr;
  size_t mapped_bytes_ = 0;
  void* start_ = nullptr;
  int64_t capacity_ = 0;
};

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(Module module, const Target& target)
      : threads_(threads_for(module, target)),
        scratch_bytes_(module.workspace_bytes + module.worker_bytes * threads_),
        // For one thread OpenMP is left out, which spares each call its set-up of a team.
        entry_(compile_and_load(loadable_source(module, target), target, threads_ > 1)
                   .get<CpuEntryPoint>(kEntryPoint)),
        signature_(std::move(module.signature)) {}

  void run(const Arguments& arguments, StreamHandle /*stream*/) override {
    std::list<CallState> mine = borrow_state();
    CallState& state = mine.front();
    state.values.assign(signature_, arguments);
    void* scratch = state.scratch.reserve(evaluate(scratch_bytes_, state.values.variables));
    entry_(arguments.arrays.data(), reinterpret_cast<const char*>(state.values.scalars.data()),
           arguments.sizes.data(), scratch, threads_);
    const std::lock_guard lock(mutex_);
    idle_.splice(idle_.begin(), mine);
  }

 private:
  /// There are as many of these as there have ever been calls at once.
  struct CallState {
    explicit CallState(const Signature& signature) : values(signature) {}

    CallValues values;
    Scratch scratch;
  };

  /// As a list of one, since moving a node between lists does not allocate.
  std::list<CallState> borrow_state() {
    std::list<CallState> one;
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(signature_);
    one.splice(one.begin(), idle_, idle_.begin());
    return one;
  }

  int threads_;
  Expr scratch_bytes_;
  CpuEntryPoint* entry_;
  Signature signature_;
  std::mutex mutex_;
  std::list<CallState> idle_;
};

}  // namespace

int threads_for(const Module& module, const Target& target) {
  bool is_shared = false;
  visit(module.host, [&](const Instruction& instruction) {
    const auto* loop = instruction.as<For>();
    is_shared = is_shared || (loop != nullptr && loop->sharing != For::Sharing::None);
  });
  return is_shared ? target.threads : 1;
}

std::unique_ptr<Executable> build_for_cpu(Module module, const Target& target) {
  if (!target.runner.empty()) return build_for_runner(std::move(module), target);
  return std::make_unique<CpuExecutable>(std::move(module), target);
}

}  // namespace tw
