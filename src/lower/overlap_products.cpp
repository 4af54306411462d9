// Expands `lag` and `turns`, which keep the tensor cores busy while threads do their arithmetic.
//
//   for j: qk; f; pv      becomes      qk; f                       and with turns:  wait for the turn
//                                      for the rest: qk; pv; f                      qk; pv
//                                      pv                                           pass it on
//
// The first iteration is a copy, since the waits of a loop's body count the products that it has started.
#include "lower/blocks.h"
#include "lower/product.h"
#include "lower/slots.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

constexpr int kFirstTurnBarrier = kRoleBarrier + 1;

bool runs(const Instruction& instruction, const std::string& statement) {
  return has_instruction({instruction}, [&](const Instruction& inner) {
    return (inner.as<Store>() != nullptr && inner.as<Store>()->statement == statement) ||
           (inner.as<MatrixMultiply>() != nullptr && inner.as<MatrixMultiply>()->statement == statement);
  });
}

// The late statement takes the waits and releases of its rings with it, so no other may use them.
bool can_move(const Context& context, const Block& body) {
  const std::set<std::string> own = buffers_of(body.back());
  return std::all_of(body.begin(), body.end() - 1, [&](const Instruction& other) {
    const auto* declare = other.as<Declare>();
    const bool is_shared_local = declare != nullptr && own.contains(declare->buffer) &&
                                 context.module.buffers.at(declare->buffer).space != Space::Private;
    return !is_shared_local && other.as<Barrier>() == nullptr &&
           std::ranges::none_of(buffers_of(other), [&](const std::string& buffer) {
             return context.signalled.contains(buffer) && own.contains(buffer);
           });
  });
}

Block lagged(For loop, const Statement& statement) {
  const Block late{std::move(loop.body.back())};
  loop.body.pop_back();
  const auto late_at = [&](const Expr& iteration) {
    Block copy = late;
    substitute(copy, {{loop.name, iteration}});
    return copy;
  };
  const std::set<std::string> used = buffers_of(late.front());
  Block block;
  for (const std::string& buffer :
       take_declared(loop.body, [&](const std::string& name) { return used.contains(name); }))
    block.emplace_back(Declare{buffer});

  For rest = loop;
  rest.begin = simplify(loop.begin + 1);
  const auto leader = std::find_if(rest.body.rbegin(), rest.body.rend(),
                                   [&](const Instruction& it) { return runs(it, statement.lags_after); });
  rest.body.insert(leader.base(), late_at(var(loop.name) - 1).front());
  const Expr runs_at_all = simplify(less(loop.begin, loop.end));
  const Block last = late_at(loop.end - 1);
  loop.end = rest.begin;
  loop.unroll = 0;
  append(block, concat({std::move(loop), std::move(rest)}, last));
  return {If{runs_at_all, std::move(block)}};
}

void expand_lag(const Context& context, Block& body, const Statement& statement) {
  rewrite(body, [&](Instruction instruction) -> Block {
    For* loop = instruction.as<For>();
    const bool is_its_loop =
        loop != nullptr && !loop->body.empty() && runs(loop->body.back(), statement.id) &&
        !runs(loop->body.back(), statement.lags_after) && runs(instruction, statement.lags_after);
    if (!is_its_loop || !can_move(context, loop->body)) return {std::move(instruction)};
    return lagged(std::move(*loop), statement);
  });
}

class Turns {
 public:
  Turns(std::vector<std::string> statements, int64_t groups)
      : statements_(std::move(statements)), groups_(groups) {}

  // In the block of the role that runs the products.
  void add_to(Block& role) const {
    for_each_block(role, [&](Block& block) {
      if (std::ranges::any_of(
              block, [&](const Instruction& it) { return parts_of(it) != nullptr && takes_turn(it); }))
        add_around_runs(block);
    });
    role.insert(role.begin(), If{equal(group(), integer(groups_ - 1)), {meet(integer(0), false)}});
  }

 private:
  static Expr group() { return floor_div(warp_index(), kWarpGroupThreads / kWarpThreads); }
  static Barrier meet(const Expr& group, bool waits) {
    return {Barrier::Scope::Named, simplify(group + kFirstTurnBarrier), 2 * kWarpGroupThreads, waits};
  }

  [[nodiscard]] bool takes_turn(const Instruction& instruction) const {
    return std::ranges::any_of(statements_, [&](const std::string& id) { return runs(instruction, id); });
  }

  // Products with no statement between them share a turn.
  void add_around_runs(Block& block) const {
    Block turned;
    std::optional<size_t> end_of_run;
    const auto pass_on = [&] {
      if (end_of_run)
        turned.insert(turned.begin() + static_cast<ptrdiff_t>(*end_of_run),
                      meet(floor_mod(group() + 1, groups_), false));
      end_of_run.reset();
    };
    for (Instruction& instruction : with_products_apart(std::move(block))) {
      const bool is_product = is_one_product(instruction) && takes_turn(instruction);
      if (is_product && !end_of_run) turned.emplace_back(meet(group(), true));
      if (!is_product && (runs_statements(instruction) || instruction.as<Barrier>() != nullptr)) pass_on();
      turned.push_back(std::move(instruction));
      if (is_product) end_of_run = turned.size();
    }
    pass_on();
    block = std::move(turned);
  }

  std::vector<std::string> statements_;
  int64_t groups_;
};

}  // namespace

void overlap_products(Context& context) {
  std::vector<Site> products = sites_in(context.program.body);
  std::erase_if(products, [](const Site& site) { return !site.statement->tensorized; });
  for (Kernel& kernel : context.module.kernels) {
    std::vector<std::string> turning;
    int64_t groups = 0;
    for (const Site& site : products) {
      const Statement& statement = *site.statement;
      if (std::ranges::none_of(kernel.body, [&](const Instruction& it) { return runs(it, statement.id); }))
        continue;
      if (!statement.lags_after.empty()) expand_lag(context, kernel.body, statement);
      if (statement.takes_turn) turning.push_back(statement.id);
      groups = threads_of(*statement.tensorized) / kWarpGroupThreads;
    }
    if (turning.empty() || groups < 2) continue;
    const auto roles = std::ranges::find_if(kernel.body, [&](const Instruction& it) {
      return it.as<If>() != nullptr && !it.as<If>()->otherwise.empty();
    });
    Turns(turning, groups).add_to(roles != kernel.body.end() ? roles->as<If>()->otherwise : kernel.body);
  }
}

}  // namespace tw::lowering
