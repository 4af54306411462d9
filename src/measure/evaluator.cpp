#include "measure/evaluator.h"

#include <cmath>

#include "support/text.h"

namespace tw {
namespace {

int64_t value_at(const Affine& affine, const std::vector<int64_t>& loops) {
  int64_t value = affine.offset;
  for (const Affine::Term& term : affine.terms) value += term.factor * loops[term.depth];
  return value;
}

}  // namespace

std::optional<Estimate> Cell::get() const {
  return sum_ ? sum_->total() : estimate_;
}

void Cell::assign(const Estimate& estimate) {
  estimate_ = estimate;
  sum_.reset();
}

void Cell::add(const Estimate& term, Type type, const Liberties& liberties) {
  if (!sum_) {
    sum_ = std::make_unique<RunningSum>(type, liberties);
    sum_->add(estimate_.value_or(Estimate{}));
  }
  sum_->add(term);
}

Evaluator::Evaluator(const ResolvedProgram& resolved)
    : program(resolved), now{.loops = std::vector<int64_t>(resolved.depth)} {}

Interval Evaluator::bounds_of(const ResolvedNode& loop) {
  now.node = &loop;
  return {evaluate(loop.begin).value.integer, evaluate(loop.end).value.integer - 1};
}

bool Evaluator::execute(const ResolvedNode& statement) {
  now.node = &statement;
  bool is_certain = true;
  for (const ResolvedExpr& condition : statement.conditions) {
    const Estimate holds = evaluate(condition);
    if (holds.value.integer == 0 && holds.error == 0) return false;
    is_certain = is_certain && holds.error == 0;
  }
  const Location target = locate(statement.target);
  if (target.doubt == 0) {
    write(statement, target.index, is_certain);
    return true;
  }
  // A histogram's sample on the border of two bins, say.
  const auto index = static_cast<double>(target.index);
  const auto last = static_cast<double>(program.arrays[statement.target.array].elements() - 1);
  const auto end = static_cast<int64_t>(std::min(last, index + target.doubt)) + 1;
  for (auto near = static_cast<int64_t>(std::max(0.0, index - target.doubt)); near < end; ++near) {
    write(statement, near, false);
  }
  return true;
}

void Evaluator::write(const ResolvedNode& statement, int64_t index, bool is_certain) {
  const size_t array = statement.target.array;
  Cell* const cell = cell_for(array, index);
  if (cell == nullptr) return;
  const Type type = statement.value.type;
  Estimate value = evaluate(statement.value);
  if (statement.reducer == Reducer::Sum && (type == Type::F32 || type == Type::F64)) {
    if (!cell->is_written()) cell->assign(read(array, index));
    cell->add(is_certain ? value : either(value, {}, type), type, statement.liberties);
    return;
  }
  if (statement.reducer != Reducer::None) value = statement.combine(read(array, index), value);
  if (!is_certain && (cell->is_written() || program.arrays[array].initial != nullptr)) {
    value = either(value, read(array, index), type);
  }
  cell->assign(value);
}

Estimate Evaluator::evaluate(const ResolvedExpr& expr) {
  const std::vector<ResolvedExpr>& operands = expr.operands;
  switch (expr.kind) {
    case ResolvedExpr::Kind::Constant: return {expr.constant};
    case ResolvedExpr::Kind::Affine: return {Value{value_at(expr.affine, now.loops)}};
    case ResolvedExpr::Kind::Load: {
      const Location location = locate(expr);
      const Estimate element = read(expr.array, location.index);
      return location.doubt == 0 ? element : Estimate{element.value, kUnknown};
    }
    case ResolvedExpr::Kind::Select: {
      const Estimate condition = evaluate(operands[0]);
      const bool holds = condition.value.integer != 0;
      const Estimate chosen = evaluate(operands[holds ? 1 : 2]);
      return condition.error == 0 ? chosen : either(chosen, evaluate(operands[holds ? 2 : 1]), expr.type);
    }
    case ResolvedExpr::Kind::ShortCircuit: {
      const Estimate first = evaluate(operands[0]);
      if (first.error == 0 && first.value.integer == expr.constant.integer) return first;
      return expr.primitive(first, evaluate(operands[1]));
    }
    case ResolvedExpr::Kind::Primitive: break;
  }
  std::array<Estimate, 3> values;
  for (size_t i = 0; i < operands.size(); ++i) values[i] = evaluate(operands[i]);
  return expr.primitive(values[0], values[1], values[2]);
}

Evaluator::Location Evaluator::locate(const ResolvedExpr& access) {
  const ResolvedArray& array = program.arrays[access.array];
  Location location;
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    const ResolvedExpr& expr = access.operands[axis];
    const Estimate subscript = expr.kind == ResolvedExpr::Kind::Affine
                                   ? Estimate{Value{value_at(expr.affine, now.loops)}}
                                   : evaluate(expr);
    const int64_t length = array.shape[axis];
    if (subscript.value.integer < 0 || subscript.value.integer >= length) {
      invalid(fmt::format("uses {} as subscript {} of `{}`, whose shape is {}", subscript.value.integer,
                          axis + 1, array.name, describe_shape(array.shape)));
    }
    location = {location.index * length + subscript.value.integer,
                location.doubt * static_cast<double>(length) + subscript.error};
  }
  return location;
}

Estimate Evaluator::read(size_t array, int64_t index) {
  const ResolvedArray& resolved = program.arrays[array];
  if (resolved.is_written) {
    if (const std::optional<Estimate> estimate = current(array, index)) return *estimate;
    if (resolved.initial == nullptr)
      invalid("reads " + resolved.describe(index) + ", which was never written");
  }
  const Value value = load_element(resolved.type, resolved.initial, index);
  return {value, is_float(resolved.type) && std::isnan(value.real()) ? kUnknown : 0};
}

void Evaluator::invalid(const std::string& what) const {
  std::vector<std::string> iteration;
  for (size_t depth = 0; depth + 1 < now.node->path.size(); ++depth) {
    iteration.push_back(fmt::format("{}={}", now.node->path[depth]->name, now.loops[depth]));
  }
  throw InvalidData(fmt::format("{} {}{} {}", now.node->is_loop ? "loop" : "statement", now.node->name,
                                iteration.empty() ? "" : " at " + join(iteration, ", "), what));
}

}  // namespace tw
