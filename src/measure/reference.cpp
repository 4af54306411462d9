#include "measure/reference.h"

#include <algorithm>

#include "ir/tree.h"

namespace tw {
namespace {

constexpr double kIndirectWorkFactor = 50;

class WholeRun final : public Evaluator {
 public:
  explicit WholeRun(const ResolvedProgram& resolved) : Evaluator(resolved) {
    double cells = 0;
    for (const ResolvedArray& array : program.arrays) {
      if (array.is_written) cells += static_cast<double>(array.elements());
    }
    require_host_memory(cells * sizeof(Cell), "the float64 reference");
    for (const ResolvedArray& array : program.arrays)
      cells_.emplace_back(array.is_written ? array.elements() : 0);
    run(program.body, 0);
  }

  std::optional<Estimate> result(size_t array, int64_t index) override { return current(array, index); }
  [[nodiscard]] double operations() const { return operations_; }

 private:
  std::optional<Estimate> current(size_t array, int64_t index) override { return cells_[array][index].get(); }
  Cell* cell_for(size_t array, int64_t index) override { return &cells_[array][index]; }

  void run(const std::vector<ResolvedNode>& body, size_t depth) {
    for (const ResolvedNode& node : body) {
      if (!node.is_loop) {
        if (execute(node)) operations_ += node.operations;
        continue;
      }
      const Interval iterations = bounds_of(node);
      for (int64_t value = iterations.low; value <= iterations.high; ++value) {
        now.loops[depth] = value;
        run(node.body, depth + 1);
      }
    }
  }

  std::vector<std::vector<Cell>> cells_;
  double operations_ = 0;
};

bool has_indirect_subscript(const Program& program) {
  for (const Site& site : sites_in(program.body)) {
    std::vector<Expr> accesses = loads_of(site);
    accesses.push_back(target_of(*site.statement));
    const auto is_indirect = [](const Expr& access) { return loads_in(access).size() > 1; };
    if (std::ranges::any_of(accesses, is_indirect)) return true;
  }
  return false;
}

}  // namespace

Reference::Reference(const Program& program, const Arguments& arguments, const Counts& counts,
                     double cheap_work, const ErrorModel& model)
    : program_(program, arguments, model) {
  const double limit = cheap_work * (has_indirect_subscript(program) ? kIndirectWorkFactor : 1);
  if (counts.instances && counts.instances->value > limit) {
    replay_ = std::make_unique<Replay>(program_, 8 * counts.instances->value);
  } else {
    run_whole();
  }
}

std::optional<Estimate> Reference::result(size_t array, int64_t index) {
  try {
    if (replay_) return replay_->result(array, index);
  } catch (const ReplayTooCostly&) {
    run_whole();
  }
  return whole_->result(array, index);
}

void Reference::run_whole() {
  replay_.reset();
  auto run = std::make_unique<WholeRun>(program_);
  operations_ = run->operations();
  whole_ = std::move(run);
}

}  // namespace tw
