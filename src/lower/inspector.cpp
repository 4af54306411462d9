// Each iteration of an outermost loop keeps its own first fault. Threads then agree on the earliest by an
// atomic maximum of keys that hold the iteration in their upper half, and half a word of the record in the
// lower.
#include "lower/inspector.h"

#include "analysis/footprint.h"
#include "analysis/unwritten.h"
#include "ir/layout.h"
#include "steps/draft.h"
#include "support/algorithm.h"

namespace tw {
namespace {

constexpr int64_t kLastIteration = (int64_t{1} << 31) - 2;

Expr word(int64_t value) {
  return integer(value, Type::I64);
}

Expr lower_half(const Expr& value) {
  return binary(Op::BitAnd, value, word(0xffffffff));
}

Expr joined(const Expr& upper, const Expr& lower) {
  return binary(Op::BitOr, binary(Op::ShiftLeft, upper, word(32)), lower_half(lower));
}

bool has_data(const Expr& index) {
  bool found = false;
  visit(index,
        [&](const Expr& node) { found = found || (node->op == Op::Cast && node->type == Type::Index); });
  return found;
}

// A GPU's Index has 32 bits, in which a subscript that is far out of range could pass for a good one.
Expr as_word(const Expr& index) {
  if (!has_data(index)) return cast(Type::I64, index);
  if (index->op == Op::Cast) return cast(Type::I64, index[0]);
  if (index->op == Op::Select) return select(index[0], as_word(index[1]), as_word(index[2]));
  return index->operands.size() == 1 ? unary(index->op, as_word(index[0]))
                                     : binary(index->op, as_word(index[0]), as_word(index[1]));
}

std::set<std::string> arrays_behind(const Program& program, std::vector<std::string> pending) {
  std::map<std::string, std::vector<Site>> writers;
  for (const Site& site : sites_in(program.body)) writers[site.statement->array].push_back(site);
  std::set<std::string> needed;
  while (!pending.empty()) {
    const std::string array = std::move(pending.back());
    pending.pop_back();
    if (!needed.insert(array).second) continue;
    for (const Site& site : writers[array]) {
      for (const Expr& cell : loads_of(site)) pending.push_back(cell->name);
    }
  }
  return needed;
}

class Builder {
 public:
  Builder(const Program& kernel, std::set<std::string> taken)
      : kernel_(expand_reductions(kernel)), sites_(sites_in(kernel_.body)), taken_(std::move(taken)) {
    taken_.merge(names_in(kernel_));
    taken_.merge(statement_ids(kernel_));
    made_.program = {kernel_.signature, kernel_.temporaries};
    for (const auto& [name, temporary] : kernel_.temporaries)
      stamps_[name] = declare(name + "_written", Type::Bool, temporary.shape);
  }

  Inspector build() && {
    Program& program = made_.program;
    for (const auto& [name, temporary] : kernel_.temporaries) homeless_.insert(name);
    for (const Node& node : kernel_.body) add_nest(node);
    Body start;
    for (const std::string& name : homeless_) start.push_back(clear(stamps_.at(name)));
    program.body = concat(std::move(start), std::move(program.body));

    const int64_t width = record_width();
    for (const std::string& found : founds_) program.temporaries.at(found).shape = {integer(width)};
    drop_all_but(arrays_behind(program, founds_));
    keep_arguments_intact();
    gather_record(width);
    return std::move(made_);
  }

 private:
  std::string fresh(const std::string& wanted) {
    return *taken_.insert(fresh_name("check_" + wanted, taken_)).first;
  }

  std::string declare(const std::string& wanted, Type type, std::vector<Expr> shape) {
    std::string name = fresh(wanted);
    made_.program.temporaries[name] = {.type = type, .shape = std::move(shape)};
    return name;
  }

  Statement assignment(const Expr& cell, const Expr& value, std::vector<Expr> conditions = {}) {
    return {.id = fmt::format("check{}", ++statement_count_),
            .array = cell->name,
            .subscripts = cell->operands,
            .value = value,
            .conditions = std::move(conditions)};
  }

  // `make` gets the subscripts.
  Node for_all(const std::vector<Expr>& shape,
               const std::function<Statement(const std::vector<Expr>&)>& make) {
    std::vector<Expr> subscripts;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (axis == axes_.size()) axes_.push_back(fresh(fmt::format("axis{}", axis)));
      subscripts.push_back(var(axes_[axis]));
    }
    Node nest = make(subscripts);
    for (size_t axis = shape.size(); axis-- > 0;) {
      Loop loop = loop_over(axes_[axis], integer(0), shape[axis]);
      loop.body.push_back(std::move(nest));
      nest = std::move(loop);
    }
    return nest;
  }

  Node clear(const std::string& array) {
    const Type type = made_.program.type_of(array);
    return for_all(made_.program.shape_of(array), [&](const std::vector<Expr>& subscripts) {
      return assignment(load(array, type, subscripts), constant(0, type));
    });
  }

  void add_nest(const Node& node) {
    const size_t earlier_checks = made_.checks.size();
    founds_.push_back(declare("found", Type::I64, {}));
    Body nest;
    instrument(node, nest);
    if (made_.checks.size() == earlier_checks) {
      founds_.pop_back();
      append(made_.program.body, std::move(nest));
      return;
    }
    Loop top = node.loop() != nullptr ? std::move(*nest.front().loop())
                                      : loop_over(fresh("once"), integer(0), integer(1));
    if (node.loop() == nullptr) top.body = std::move(nest);
    top.locals.push_back(founds_.back());
    made_.program.body.emplace_back(std::move(top));
  }

  void instrument(const Node& node, Body& body) {
    const Loop* loop = node.loop();
    if (loop == nullptr) {
      instrument(sites_[next_site_++], body);
      return;
    }
    Loop copy = loop_over(loop->name, loop->begin, loop->end);
    for (const std::string& local : loop->locals) {
      homeless_.erase(local);
      append(copy.locals, {local, stamps_.at(local)});
      copy.body.push_back(clear(stamps_.at(local)));
    }
    for (const Node& child : loop->body) instrument(child, copy.body);
    body.emplace_back(std::move(copy));
  }

  void instrument(const Site& site, Body& body) {
    const Statement& statement = *site.statement;
    site_ = &site;
    body_ = &body;
    tested_.clear();
    std::vector<Expr> guards;
    for (const Expr& condition : statement.conditions) guards.push_back(made_safe(condition, guards));
    const Expr target = target_of(statement);
    const Expr value = made_safe(combine(statement.reducer, target, statement.value), guards);
    const Expr cell =
        map_operands(target, [&](const Expr& subscript) { return made_safe(subscript, guards); });
    guards.push_back(test_bounds(Check::Kind::Write, target, cell, guards));
    guards = tidy_conditions(guards);
    body.emplace_back(assignment(cell, value, guards));
    if (stamps_.contains(cell->name)) body.emplace_back(assignment(stamp_of(cell), boolean(true), guards));
  }

  [[nodiscard]] Expr stamp_of(const Expr& cell) const {
    return load(stamps_.at(cell->name), Type::Bool, cell->operands);
  }

  Expr made_safe(const Expr& expr, const std::vector<Expr>& guards) {
    if (expr->operands.empty() && expr->op != Op::Load) return expr;
    ExprNode node = *expr;
    for (size_t number = 0; number < node.operands.size(); ++number) {
      const Expr& test = node.operands.front();
      const bool if_false = expr->op == Op::Or || number == 2;
      node.operands[number] = made_safe(expr[number], is_lazy(expr->op) && number > 0
                                                          ? concat(guards, {if_false ? negation(test) : test})
                                                          : guards);
    }
    Expr safe(std::move(node));
    if (expr->op != Op::Load) return safe;
    Expr exists = test_bounds(Check::Kind::Read, expr, safe, guards);
    const std::vector<Expr> inside = concat(guards, {exists});
    if (may_be_unwritten(kernel_, sites_, *site_, safe, concat(bounds_of(site_->loops), inside))) {
      add_check(Check::Kind::Unwritten, expr, safe, concat(inside, {negation(stamp_of(safe))}));
      exists = conjunction({exists, stamp_of(safe)});
    }
    return is_integer(exists, 1) ? safe : select(exists, safe, constant(0, safe->type));
  }

  // Gives the condition that the cell is inside its array.
  Expr test_bounds(Check::Kind kind, const Expr& written, const Expr& cell, const std::vector<Expr>& guards) {
    const std::vector<Expr> shape = used_shape(kernel_, cell->name);
    std::vector<Expr> bounds;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      append(bounds, {less_equal(integer(0), cell[axis]), less(cell[axis], shape[axis])});
    std::vector<Expr> tests = not_implied(kernel_, bounds, concat(bounds_of(site_->loops), guards));
    for (size_t axis = 0; axis < shape.size() && !tests.empty(); ++axis) {
      if (!has_data(cell[axis])) continue;
      const Expr subscript = as_word(cell[axis]);
      append(tests, {less_equal(word(0), subscript), less(subscript, as_word(shape[axis]))});
    }
    Expr inside = conjunction(tests);
    if (!is_integer(inside, 1)) add_check(kind, written, cell, concat(guards, {negation(inside)}));
    return inside;
  }

  void add_check(Check::Kind kind, const Expr& written, const Expr& cell, const std::vector<Expr>& failure) {
    if (!tested_.insert(failure).second) return;
    const Statement& statement = *site_->statement;
    made_.checks.push_back({kind, statement.id, statement.origin, written, used_shape(kernel_, cell->name),
                            names_of(site_->loops)});
    std::vector<Expr> words = concat({integer(std::ssize(made_.checks))}, cell->operands);
    for (const Loop* loop : site_->loops) words.push_back(var(loop->name));
    const auto found = [&](size_t place) {
      return load(founds_.back(), Type::I64, {integer(static_cast<int64_t>(place))});
    };
    const std::vector<Expr> is_first = tidy_conditions(concat(failure, {equal(found(0), word(0))}));
    for (size_t place = words.size(); place-- > 0;)
      body_->emplace_back(assignment(found(place), as_word(words[place]), is_first));
  }

  [[nodiscard]] int64_t record_width() const {
    size_t width = 1;
    for (const Check& check : made_.checks)
      width = std::max(width, 1 + check.shape.size() + check.loops.size());
    return static_cast<int64_t>(width);
  }

  void drop_all_but(const std::set<std::string>& needed) {
    Program& program = made_.program;
    const auto is_idle = [&](const std::string& array) { return !needed.contains(array); };
    erase_statements(program.body, [&](const Statement& statement) { return is_idle(statement.array); });
    for_each_loop(program.body, [&](Loop& loop) { std::erase_if(loop.locals, is_idle); });
    std::erase_if(program.temporaries, [&](const auto& entry) { return is_idle(entry.first); });
  }

  // The kernel's temporaries get new names too, since the scheduled kernel has its own.
  void keep_arguments_intact() {
    Program& program = made_.program;
    std::set<std::string> written;
    for (const Site& site : sites_in(program.body)) written.insert(site.statement->array);
    Body copies;
    for (const std::string& array : written) {
      const bool is_argument = kernel_.argument(array) != nullptr;
      if (!is_argument && !kernel_.temporaries.contains(array)) continue;
      const Type type = kernel_.type_of(array);
      const std::string name = declare(array, type, kernel_.shape_of(array));
      change_accesses(program.body, array,
                      [&](const Expr& cell) { return load(name, type, cell->operands); });
      for_each_loop(program.body, [&](Loop& loop) { std::ranges::replace(loop.locals, array, name); });
      program.temporaries.erase(array);
      if (!is_argument) continue;
      copies.push_back(for_all(used_shape(kernel_, array), [&](const std::vector<Expr>& subscripts) {
        return assignment(load(name, type, subscripts), load(array, type, subscripts));
      }));
    }
    program.body = concat(std::move(copies), std::move(program.body));
  }

  void gather_record(int64_t width) {
    Program& program = made_.program;
    const std::string keys =
        declare("keys", Type::I64, {integer(std::ssize(founds_)), integer(width), integer(2)});
    int64_t nest = 0;
    for (Node& node : program.body) {
      Loop* loop = node.loop();
      if (loop == nullptr) continue;
      if (loads_in(less(loop->begin, loop->end)).empty() && !carried_conflict(program, *loop, {}))
        loop->marks.mapping = Mapping::Parallel;
      if (nest == std::ssize(founds_) || !contains(loop->locals, founds_[nest])) continue;
      loop->body.insert(loop->body.begin(), clear(founds_[nest]));
      loop->body.push_back(offer(*loop, founds_[nest], keys, nest));
      ++nest;
    }
    const std::string record = fresh("record");
    program.signature.arrays.push_back(
        {.name = record, .type = Type::I64, .shape = {integer(width)}, .written = true});
    program.body.insert(program.body.begin(), {clear(keys), clear(record)});
    // The earliest nest comes last, and so has the last word.
    program.body.push_back(for_all({integer(nest), integer(width)}, [&](const std::vector<Expr>& at) {
      const auto key = [&](const Expr& place, int64_t half) {
        return load(keys, Type::I64, {simplify(integer(nest - 1) - at[0]), place, integer(half)});
      };
      return assignment(load(record, Type::I64, {at[1]}), joined(key(at[1], 1), key(at[1], 0)),
                        {less(word(0), key(integer(0), 0))});
    }));
  }

  Node offer(const Loop& loop, const std::string& found, const std::string& keys, int64_t nest) {
    const Expr iteration = minimum(var(loop.name) - loop.begin, integer(kLastIteration));
    const Expr earliness = cast(Type::I64, simplify(integer(kLastIteration + 1) - iteration));
    return for_all({made_.program.shape_of(found).front(), integer(2)}, [&](const std::vector<Expr>& at) {
      const Expr half =
          binary(Op::ShiftRight, load(found, Type::I64, {at[0]}), cast(Type::I64, simplify(at[1] * 32)));
      Statement update =
          assignment(load(keys, Type::I64, {integer(nest), at[0], at[1]}), joined(earliness, half),
                     {less(word(0), load(found, Type::I64, {integer(0)}))});
      update.reducer = Reducer::Max;
      update.is_atomic = true;
      return update;
    });
  }

  Program kernel_;
  std::vector<Site> sites_;
  std::set<std::string> taken_;
  Inspector made_;
  std::map<std::string, std::string> stamps_;  // for each temporary, which of its elements are written
  std::set<std::string> homeless_;             // the temporaries that are no loop's locals
  std::vector<std::string> founds_;            // for each nest with checks, an iteration's own record
  std::vector<std::string> axes_;
  int statement_count_ = 0;

  // Of the statement in hand.
  size_t next_site_ = 0;
  const Site* site_ = nullptr;
  Body* body_ = nullptr;
  std::set<std::vector<Expr>> tested_;
};

}  // namespace

Inspector make_inspector(const Program& kernel, std::set<std::string> taken) {
  return Builder(kernel, std::move(taken)).build();
}

}  // namespace tw
