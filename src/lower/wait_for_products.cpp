// A wgmma runs on while its threads go on. This pass waits for each as late as it can: just before something
// else uses its registers. The release of a ring's slot that it reads is put off until that wait.
//
//   product x; release k; product u; release v; f(x); g(u)
//   becomes   product x; product u; wait for 1; release k; f(x); wait for 0; release v; g(u)
//
// A loop that only adds to one tile leaves each product running into the next iteration, and releases the
// slot of the one before.
#include "lower/allocate_shared.h"
#include "lower/blocks.h"
#include "lower/product.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::lowering {
namespace {

struct Running {
  std::string sums;
  std::set<std::string> operands;
  Block releases;
};

class Waiter {
 public:
  Waiter(const Context& context, const std::set<std::string>& buffers)
      : context_(context), buffers_(buffers) {}

  Block finish(Block block) {
    add(std::move(block));
    wait_for(running_.size());
    return std::move(done_);
  }

 private:
  void add(Block block) {
    for (Instruction& instruction : with_products_apart(std::move(block))) {
      if (is_one_product(instruction)) {
        start(std::move(instruction));
      } else if (has_product({instruction})) {
        wait_for(running_.size());
        add_nested(std::move(instruction));
      } else {
        add_plain(std::move(instruction));
      }
    }
  }

  [[nodiscard]] bool is_private(const std::string& buffer) const {
    return context_.module.buffers.at(buffer).space == Space::Private;
  }

  [[nodiscard]] bool is_reused(const std::string& buffer) const {
    return std::ranges::any_of(buffers_, [&](const std::string& other) {
      return other != buffer && share_bytes(context_, buffer, other);
    });
  }

  void wait_for(size_t count) {
    if (count == 0) return;
    AsyncWait wait{static_cast<int>(running_.size() - count), Engine::Matrix};
    Block releases;
    for (size_t number = 0; number < count; ++number) {
      append_unique(wait.registers, running_[number].sums);
      append(releases, std::move(running_[number].releases));
    }
    running_.erase(running_.begin(), running_.begin() + static_cast<ptrdiff_t>(count));
    for (const Running& later : running_) std::erase(wait.registers, later.sums);
    append(done_, concat({wait}, std::move(releases)));
  }

  void wait_while(const std::function<bool(const Running&)>& is_in_the_way) {
    wait_for(running_.rend() - std::find_if(running_.rbegin(), running_.rend(), is_in_the_way));
  }

  void start(Instruction instruction) {
    Running product;
    visit({instruction}, [&](const Instruction& part) {
      if (const auto* multiply = part.as<MatrixMultiply>()) product.sums = multiply->upper->name;
    });
    // Its other buffers are the counters that pick slots.
    for (const std::string& buffer : buffers_of(instruction)) {
      if (buffer != product.sums && !context_.module.buffers.at(buffer).shape.empty())
        product.operands.insert(buffer);
    }
    wait_while([&](const Running& other) {
      return product.operands.contains(other.sums) || other.operands.contains(product.sums);
    });
    done_.push_back(std::move(instruction));
    running_.push_back(std::move(product));
  }

  // Whether the instruction has to come after the product has finished.
  [[nodiscard]] bool disturbs(const Instruction& instruction, const Running& product) const {
    // Turns guard no memory.
    const bool meets = has_instruction({instruction}, [](const Instruction& part) {
      const auto* barrier = part.as<Barrier>();
      return barrier != nullptr && barrier->scope != Barrier::Scope::Warp &&
             (barrier->scope != Barrier::Scope::Named || is_integer(barrier->number, kRoleBarrier));
    });
    // Signals guard a ring against its next fill, but only a barrier guards it against another buffer.
    const auto is_at_risk = [&](const std::string& operand) {
      return stores_to(instruction, operand) ||
             (meets && !is_private(operand) &&
              (!is_handed_over(context_.program, operand) || is_reused(operand)));
    };
    return buffers_of(instruction).contains(product.sums) ||
           std::ranges::any_of(product.operands, is_at_risk);
  }

  [[nodiscard]] bool signals_about(const Instruction& instruction, const Running& product) const {
    return std::ranges::any_of(buffers_of(instruction), [&](const std::string& buffer) {
      const auto rings = context_.signalled.find(buffer);
      return rings != context_.signalled.end() &&
             std::ranges::any_of(rings->second,
                                 [&](const std::string& ring) { return product.operands.contains(ring); });
    });
  }

  void add_plain(Instruction instruction) {
    const auto is_about = [&](const Running& product) { return signals_about(instruction, product); };
    const bool is_release = parts_of(instruction) != nullptr && !runs_statements(instruction) &&
                            !has_instruction({instruction}, [](const Instruction& part) {
                              return part.as<SignalWait>() != nullptr;
                            });
    const auto reader = std::find_if(running_.rbegin(), running_.rend(), is_about);
    if (is_release && reader != running_.rend()) {
      reader->releases.push_back(std::move(instruction));
      return;
    }
    wait_while([&](const Running& product) { return disturbs(instruction, product) || is_about(product); });
    done_.push_back(std::move(instruction));
  }

  // Whether the one product of a loop's body may still run when the body starts again.
  [[nodiscard]] bool may_overlap(const Block& body) const {
    if (running_.size() != 1 ||
        std::ranges::count_if(body, [](const Instruction& it) { return has_product({it}); }) != 1)
      return false;
    const Running& product = running_.front();
    const auto has_spare_slot = [&](const std::string& operand) {
      const Temporary& temporary = context_.program.temporaries.at(operand);
      return temporary.by_loader && temporary.ring > 1;
    };
    return std::ranges::all_of(product.operands, has_spare_slot) &&
           std::ranges::none_of(body, [&](const Instruction& it) {
             const auto* declare = it.as<Declare>();
             return declare != nullptr || (!is_one_product(it) && disturbs(it, product));
           });
  }

  void add_nested(Instruction instruction) {
    if (auto* branch = instruction.as<If>()) {
      branch->then = Waiter(context_, buffers_).finish(std::move(branch->then));
      branch->otherwise = Waiter(context_, buffers_).finish(std::move(branch->otherwise));
      done_.push_back(std::move(instruction));
      return;
    }
    For& loop = *instruction.as<For>();
    Waiter inner(context_, buffers_);
    inner.add(std::move(loop.body));
    if (inner.may_overlap(inner.done_)) {
      Running& product = running_.emplace_back(std::move(inner.running_.front()));
      inner.done_.emplace_back(AsyncWait{1, Engine::Matrix});
      append(inner.done_, guarded(less(loop.begin, var(loop.name)), product.releases));
      product.releases = guarded(simplify(less(loop.begin, loop.end)), std::move(product.releases));
      inner.running_.clear();
    }
    loop.body = inner.finish({});
    done_.push_back(std::move(instruction));
  }

  const Context& context_;
  const std::set<std::string>& buffers_;  // of the whole kernel
  Block done_;
  std::vector<Running> running_;  // oldest first
};

// What threads have stored for a wgmma reaches it by another proxy.
void fence_barriers(const Context& context, Block& body) {
  bool reads_stores = false;
  visit(body, [&](const Instruction& instruction) {
    if (!is_one_product(instruction)) return;
    for (const std::string& buffer : buffers_of(instruction)) {
      reads_stores = reads_stores || (context.module.buffers.at(buffer).space == Space::Shared &&
                                      !is_handed_over(context.program, buffer));
    }
  });
  if (!reads_stores) return;
  rewrite(body, [](Instruction instruction) {
    return instruction.as<Barrier>() != nullptr ? Block{Fence{}, std::move(instruction)}
                                                : Block{std::move(instruction)};
  });
}

// ptxas wants one instruction's registers to fit what a thread starts with, whatever the roles trade later.
void require_registers(const Kernel& kernel, const GpuMachine& machine) {
  constexpr int kBesideSums = 26;
  const int most = machine.registers_per_multiprocessor / kernel.threads / 8 * 8;
  visit(kernel.body, [&](const Instruction& instruction) {
    const auto* product = instruction.as<MatrixMultiply>();
    if (product == nullptr || product->columns / 2 + kBesideSums <= most) return;
    fail(
        "the atom of {} needs {} registers, and each of {} threads has {}. Use a narrower atom, or fewer "
        "warps.",
        product->statement, product->columns / 2 + kBesideSums, kernel.threads, most);
  });
}

}  // namespace

void wait_for_products(Context& context) {
  for (Kernel& kernel : context.module.kernels) {
    if (!has_product(kernel.body)) continue;
    require_registers(kernel, context.target.gpu);
    fence_barriers(context, kernel.body);
    const std::set<std::string> buffers = buffers_of(as_one(kernel.body));
    kernel.body = Waiter(context, buffers).finish(std::move(kernel.body));
  }
}

}  // namespace tw::lowering
