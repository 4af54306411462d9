// Takes guards out of inner loops.
//
// A test that a loop does not change moves out of it. A tile that is unrolled or vectorized, and so cannot be
// clipped, gets two versions: one without guards for when its last corner is in range, and one for the edge.
//
//   for i2 @unroll, lane:                      if 6*i1 + 5 < m and 8*j + 7 < n: for i2, lane: S
//     if 6*i1 + i2 < m and 8*j + lane < n: S   else: for i2, lane: if ...: S
//
// On a CPU, a loop that holds little but such a branch is then cut in two at the edge.
#include "lower/blocks.h"
#include "lower/clip_loops.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

bool is_movable(const Expr& condition) {
  return loads_in(condition).empty();
}

If* plain_if(Instruction& instruction) {
  auto* branch = instruction.as<If>();
  return branch != nullptr && branch->otherwise.empty() ? branch : nullptr;
}

// Takes from a branch the tests that `wanted` accepts, and gives the branch that is left.
Block without_tests(If branch, const std::function<bool(const Expr&)>& wanted) {
  std::vector<Expr> rest = conjuncts(branch.condition);
  std::erase_if(rest, wanted);
  return guarded(conjunction(rest), std::move(branch.then));
}

// Neighbours that start with the same tests share them.
void merge_branches(Block& block) {
  Block merged;
  for (Instruction& instruction : block) {
    If* previous = merged.empty() ? nullptr : plain_if(merged.back());
    If* next = plain_if(instruction);
    std::vector<Expr> common =
        previous != nullptr && next != nullptr ? conjuncts(previous->condition) : std::vector<Expr>{};
    std::erase_if(common, [&](const Expr& test) {
      return !is_movable(test) || !contains(conjuncts(next->condition), test);
    });
    if (common.empty()) {
      merged.push_back(std::move(instruction));
      continue;
    }
    const auto is_common = [&](const Expr& test) { return contains(common, test); };
    Block both =
        concat(without_tests(std::move(*previous), is_common), without_tests(std::move(*next), is_common));
    merge_branches(both);
    merged.back() = If{conjunction(common), std::move(both)};
  }
  block = std::move(merged);
}

Block hoist_from(Instruction instruction) {
  if (If* branch = plain_if(instruction)) merge_branches(branch->then);
  auto* loop = instruction.as<For>();
  if (loop == nullptr) return {std::move(instruction)};
  merge_branches(loop->body);
  const auto first = std::ranges::find_if(
      loop->body, [](const Instruction& inner) { return inner.as<Declare>() == nullptr; });
  if (loop->body.end() - first != 1 || plain_if(*first) == nullptr) return {std::move(instruction)};
  If branch = std::move(*plain_if(*first));
  loop->body.pop_back();
  const auto is_invariant = [&](const Expr& test) { return is_movable(test) && !mentions(test, loop->name); };
  std::vector<Expr> invariant;
  std::ranges::copy_if(conjuncts(branch.condition), std::back_inserter(invariant), is_invariant);
  append(loop->body, without_tests(std::move(branch), is_invariant));
  return guarded(conjunction(invariant), {std::move(instruction)});
}

// The tests under an instruction that vary within a tile, and the condition under which all of them hold.
class Edge {
 public:
  Edge(const Instruction& instruction, const Module& module, const std::set<std::string>& digits)
      : module_(module), digits_(digits) {
    collect(instruction);
  }

  [[nodiscard]] bool can_branch() const { return possible_ && !tests_.empty(); }
  [[nodiscard]] const std::vector<Expr>& whole() const { return whole_; }

  [[nodiscard]] Block without_guards(Block block) const {
    settle_tests(block, {});
    rewrite(block, [](Instruction instruction) {
      If* branch = plain_if(instruction);
      return branch != nullptr ? guarded(branch->condition, std::move(branch->then))
                               : Block{std::move(instruction)};
    });
    return block;
  }

 private:
  void collect(const Instruction& instruction) {
    if (const auto* store = instruction.as<Store>()) {
      // Filling shared memory may be dealt out over a block's work, of which two versions would thrash the
      // cache.
      if (module_.buffers.at(store->buffer).space == Space::Shared) possible_ = false;
      visit(store->value, [&](const Expr& node) { possible_ = possible_ && node->op != Op::Shuffle; });
      // The fill of a padded tile; a GPU's loads take its test as a predicate, at no cost.
      const Expr& value = store->value;
      if (module_.kernels.empty() && value->op == Op::Select && value[2] == constant(0, value->type))
        add(value[0]);
    } else if (const auto* branch = instruction.as<If>()) {
      add(branch->condition);
      for (const Instruction& inner : branch->then) collect(inner);
    } else if (const auto* loop = instruction.as<For>()) {
      const Loop bounds{.name = loop->name, .begin = loop->begin, .end = loop->end};
      Nest& kind = is_unrolled_whole(*loop) ? unrolled_ : rolled_;
      kind.push_back(&bounds);
      for (const Instruction& inner : loop->body) collect(inner);
      kind.pop_back();
    } else if (instruction.as<Declare>() == nullptr && instruction.as<Touch>() == nullptr) {
      possible_ = false;  // threads that meet must not take different branches
    }
  }

  // The test at the worst corner of the tile; false if it has none.
  static Expr at_corner(const Expr& test, const Nest& tile) {
    const auto slack = slack_of(test);
    const Expr worst =
        slack && is_movable(test) && mentions(test, tile) ? lower_bound(slack->expr(), tile) : Expr();
    return worst && is_movable(worst) ? simplify(less_equal(integer(0), worst)) : boolean(false);
  }

  // Neighbouring loops may share a name, so one test can have another corner in each.
  void settle_tests(Block& block, const Nest& tile) const {
    const auto settled = [&](const Expr& node) {
      return tests_.contains(node) && contains(whole_, at_corner(node, tile)) ? boolean(true) : node;
    };
    for (Instruction& instruction : block) {
      change_expressions(instruction, [&](const Expr& expr) { return simplify(rewrite(expr, settled)); });
      if (If* branch = instruction.as<If>()) settle_tests(branch->then, tile);
      if (For* loop = instruction.as<For>()) {
        const Loop bounds{.name = loop->name, .begin = loop->begin, .end = loop->end};
        settle_tests(loop->body, is_unrolled_whole(*loop) ? concat(tile, {&bounds}) : tile);
      }
    }
  }

  void add(const Expr& condition) {
    for (const Expr& test : conjuncts(condition)) {
      const Expr holds = at_corner(test, unrolled_);
      // A warp would run both versions in every block, and unrolling settles most copies of such a test
      // anyway.
      const std::set<std::string> variables = variables_in(holds);
      if (is_integer(holds, 0) || (!variables.empty() && std::ranges::includes(digits_, variables))) continue;
      if (mentions(holds, rolled_)) possible_ = false;
      tests_.insert(test);
      append_unique(whole_, holds);
    }
  }

  const Module& module_;
  const std::set<std::string>& digits_;
  Nest unrolled_;
  Nest rolled_;
  std::set<Expr> tests_;
  std::vector<Expr> whole_;
  bool possible_ = true;
};

// The names for digits of the thread's number.
std::set<std::string> thread_digits(const Block& body) {
  std::set<std::string> digits;
  for (const Instruction& instruction : body) {
    const auto* let = instruction.as<Let>();
    if (let == nullptr || !variables_in(let->value).empty()) continue;
    bool uses_block = false;
    visit(let->value, [&](const Expr& node) { uses_block = uses_block || node->op == Op::BlockIndex; });
    if (!uses_block && !as_integer(let->value)) digits.insert(let->name);
  }
  return digits;
}

void branch_at_edges(Block& block, const Module& module, const std::set<std::string>& digits) {
  Block branched;
  for (Instruction& instruction : block) {
    if (If* branch = instruction.as<If>()) branch_at_edges(branch->then, module, digits);
    auto* loop = instruction.as<For>();
    const std::optional<Edge> edge =
        loop != nullptr ? std::optional(Edge(instruction, module, digits)) : std::nullopt;
    if (!edge || !edge->can_branch()) {
      if (loop != nullptr) branch_at_edges(loop->body, module, digits);
      branched.push_back(std::move(instruction));
      continue;
    }
    const Expr whole = conjunction(edge->whole());
    If* previous = branched.empty() ? nullptr : branched.back().as<If>();
    if (previous == nullptr || previous->otherwise.empty() || previous->condition != whole) {
      previous = branched.emplace_back(If{whole}).as<If>();
    }
    append(previous->then, edge->without_guards({instruction}));
    previous->otherwise.push_back(std::move(instruction));
  }
  block = std::move(branched);
}

Block cut_at_edge(Instruction instruction) {
  auto* loop = instruction.as<For>();
  if (loop == nullptr || loop->sharing != For::Sharing::None || is_unrolled_whole(*loop) ||
      loop->body.empty())
    return {std::move(instruction)};
  const auto* branch = loop->body.back().as<If>();
  const bool little_else =
      std::all_of(loop->body.begin(), loop->body.end() - 1, [](const Instruction& inner) {
        return inner.as<Declare>() != nullptr ||
               (inner.as<For>() != nullptr && inner.as<For>()->name == kLane);
      });
  const auto slack = branch != nullptr && !branch->otherwise.empty() && little_else
                         ? slack_of(branch->condition)
                         : std::nullopt;
  Loop whole{.name = loop->name, .begin = loop->begin, .end = loop->end};
  if (!slack || slack->coefficient(loop->name) >= 0 || !is_movable(less(loop->begin, loop->end)) ||
      !narrow(whole, *slack, {})) {
    return {std::move(instruction)};
  }
  const If versions = *branch;
  loop->body.pop_back();
  For edge = *loop;
  edge.begin = simplify(maximum(whole.end, loop->begin));
  edge.unroll = 1;
  append(edge.body, versions.otherwise);
  loop->end = whole.end;
  append(loop->body, versions.then);
  return {std::move(instruction), std::move(edge)};
}

}  // namespace

void hoist_guards(Context& context) {
  for_each_body(context.module, [&](Block& body, const Ranges&) {
    rewrite(body, hoist_from);
    merge_branches(body);
    branch_at_edges(body, context.module, thread_digits(body));
    if (!context.target.is_gpu) rewrite(body, cut_at_edge);
  });
}

}  // namespace tw::lowering
