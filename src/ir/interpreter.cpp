// The tree is first turned into closures, with every name resolved to the variable or array that it means.
#include "ir/interpreter.h"

#include <deque>

#include "ir/layout.h"
#include "ir/value.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

using Action = std::function<void()>;

/// An expression, ready to evaluate. Variables and constants, the commonest kind, cost no call.
struct Formula {
  const Value* known = nullptr;
  std::function<Value()> compute;

  Value operator()() const { return known != nullptr ? *known : compute(); }
};

struct Array {
  std::string name;
  Type type = Type::F32;
  std::vector<int64_t> shape;
  std::vector<int64_t> used;  // less than the shape, where strides leave gaps
  void* data = nullptr;

  // Of a temporary. An element is written if it is stamped with the present life, so that a new life is
  // cheap.
  std::vector<std::byte> storage;
  std::vector<uint8_t> stamps;
  uint8_t life = 1;

  void allocate() {
    int64_t count = contains(shape, 0) ? 0 : 1;
    bool fits = true;
    for (const int64_t length : shape) fits = fits && !__builtin_mul_overflow(count, length, &count);
    try {
      if (!fits || count > PTRDIFF_MAX / bytes_of(type)) throw std::bad_alloc();
      storage.resize(count * bytes_of(type));
      stamps.resize(count);
    } catch (const std::bad_alloc&) {
      fail("There is not enough memory for the temporary {}.", element(shape));
    }
    data = storage.data();
  }

  void forget() {
    if (++life != 0) return;
    std::fill(stamps.begin(), stamps.end(), 0);
    life = 1;
  }

  [[nodiscard]] std::string element(const std::vector<int64_t>& subscripts) const {
    std::vector<Expr> constants;
    for (const int64_t subscript : subscripts) constants.push_back(integer(subscript));
    return to_string(name, constants);
  }
};

/// Where in the tree an expression stands, for names and for messages.
struct Place {
  std::string description;
  std::vector<std::pair<std::string, const Value*>> loops;  // outermost first

  [[nodiscard]] std::string describe() const {
    std::vector<std::string> values;
    for (const auto& [name, value] : loops) values.push_back(fmt::format("{}={}", name, value->integer));
    return values.empty() ? description : fmt::format("{}, at {},", description, join(values, ", "));
  }
};

struct Access {
  Array* array = nullptr;
  std::vector<Formula> subscripts;
  Place place;

  [[nodiscard]] Value read() const {
    const int64_t index = locate("reads");
    if (!array->stamps.empty() && array->stamps[index] != array->life) {
      report("reads", "which was never written");
    }
    return load_element(array->type, array->data, index);
  }

  void write(Value value) const {
    const int64_t index = locate("writes");
    if (!array->stamps.empty()) array->stamps[index] = array->life;
    store_element(array->type, array->data, index, value);
  }

  [[nodiscard]] int64_t locate(const char* verb) const {
    uint64_t index = 0;  // may wrap before an axis of length 0 is met
    for (size_t axis = 0; axis < subscripts.size(); ++axis) {
      const int64_t subscript = subscripts[axis]().integer;
      if (subscript < 0 || subscript >= array->used[axis]) report_out_of_bounds(verb);
      index = index * array->shape[axis] + subscript;
    }
    return static_cast<int64_t>(index);
  }

  [[noreturn]] void report_out_of_bounds(const char* verb) const {
    report(verb, "which is out of bounds for " + array->element(array->used));
  }

  [[noreturn]] void report(const char* verb, std::string_view problem) const {
    std::vector<int64_t> values;
    for (const Formula& formula : subscripts) values.push_back(formula().integer);
    fail("{} {} {}, {}.", place.describe(), verb, array->element(values), problem);
  }
};

class Translator {
 public:
  Translator(const Program& program, const Arguments& arguments) {
    const Signature& signature = program.signature;
    ensure(arguments.sizes.size() == signature.sizes.size() &&
               arguments.scalars.size() == signature.scalars.size() &&
               arguments.arrays.size() == signature.arrays.size(),
           "the arguments do not match the signature");
    for (size_t i = 0; i < signature.sizes.size(); ++i) define(signature.sizes[i].name, {arguments.sizes[i]});
    for (size_t i = 0; i < signature.scalars.size(); ++i) {
      define(signature.scalars[i].name, value_of(arguments.scalars[i], signature.scalars[i].type));
    }
    for (size_t i = 0; i < signature.arrays.size(); ++i)
      declare(program, signature.arrays[i].name).data = arguments.arrays[i];
    for (const auto& [name, temporary] : program.temporaries) declare(program, name).allocate();
  }

  /// The result refers to this object.
  std::vector<Action> translate(const Body& body) {
    std::vector<Action> actions;
    for (const Node& node : body) {
      actions.push_back(std::visit([&](const auto& content) { return translate(content); }, node.content));
    }
    return actions;
  }

 private:
  Value* define(const std::string& name, Value value) {
    return variables_[name] = &values_.emplace_back(value);
  }

  Array& declare(const Program& program, const std::string& name) {
    const auto lengths_of = [&](const std::vector<Expr>& shape) {
      std::vector<int64_t> lengths;
      lengths.reserve(shape.size());
      for (const Expr& length : shape) lengths.push_back(std::max<int64_t>(translate(length)().integer, 0));
      return lengths;
    };
    return arrays_[name] = {.name = name,
                            .type = program.type_of(name),
                            .shape = lengths_of(program.shape_of(name)),
                            .used = lengths_of(used_shape(program, name))};
  }

  Action translate(const Loop& loop) {
    place_.description = "A bound of loop " + loop.name;
    const Formula begin = translate(loop.begin);
    const Formula end = translate(loop.end);
    std::vector<Array*> locals;
    for (const std::string& name : loop.locals) locals.push_back(&arrays_.at(name));

    Value* counter = define(loop.name, {});
    place_.loops.emplace_back(loop.name, counter);
    std::vector<Action> body = translate(loop.body);
    place_.loops.pop_back();
    variables_.erase(loop.name);

    return [begin, end, locals, counter, body = std::move(body)] {
      for (int64_t i = begin().integer, stop = end().integer; i < stop; ++i) {
        counter->integer = i;
        for (Array* local : locals) local->forget();
        for (const Action& action : body) action();
      }
    };
  }

  Action translate(const Statement& statement) {
    place_.description = "Statement " + statement.id;
    if (statement.origin.line != 0) place_.description += fmt::format(" (line {})", statement.origin.line);
    Expr value = statement.value;
    if (statement.reducer != Reducer::None) {
      value = combine(statement.reducer, load(statement.array, value->type, statement.subscripts), value);
    }
    return [condition = translate(conjunction(concat(statement.conditions, statement.term_conditions))),
            target = access(statement.array, statement.subscripts), formula = translate(value)] {
      if (condition().integer != 0) target.write(formula());
    };
  }

  Access access(const std::string& array, const std::vector<Expr>& subscripts) {
    Access result{.array = &arrays_.at(array), .subscripts = translate(subscripts), .place = place_};
    ensure(subscripts.size() == result.array->shape.size(), "wrong number of subscripts for " + array);
    return result;
  }

  std::vector<Formula> translate(const std::vector<Expr>& exprs) {
    std::vector<Formula> formulas;
    for (const Expr& expr : exprs) formulas.push_back(translate(expr));
    return formulas;
  }

  Formula translate(const Expr& expr) {
    switch (expr->op) {
      case Op::Integer:
      case Op::Real: return {.known = &values_.emplace_back(value_of(expr))};
      case Op::Var:
        ensure(variables_.contains(expr->name), expr->name + " is not in scope");
        return {.known = variables_.at(expr->name)};
      case Op::Load:
        return {.compute = [source = access(expr->name, expr->operands)] { return source.read(); }};
      default: return {.compute = apply(expr, translate(expr->operands))};
    }
  }

  static std::function<Value()> apply(const Expr& expr, std::vector<Formula> operands) {
    switch (expr->op) {
      case Op::And: return [x = std::move(operands)] { return x[0]().integer != 0 ? x[1]() : Value{0}; };
      case Op::Or: return [x = std::move(operands)] { return x[0]().integer != 0 ? Value{1} : x[1](); };
      case Op::Select: return [x = std::move(operands)] { return x[0]().integer != 0 ? x[1]() : x[2](); };
      default: break;
    }
    const Operation operation = operation_of(expr);
    if (operands.size() == 1)
      return [operation, x = std::move(operands)] { return operation(x[0](), {}, {}); };
    // Left to right, so that of two faults the first is reported.
    return [operation, x = std::move(operands)] {
      const Value a = x[0]();
      const Value b = x[1]();
      return operation(a, b, x.size() > 2 ? x[2]() : Value{});
    };
  }

  std::deque<Value> values_;  // a deque, since the closures point into it
  std::map<std::string, Value*> variables_;
  std::map<std::string, Array> arrays_;
  Place place_;
};

}  // namespace

void interpret(const Program& program, const Arguments& arguments) {
  const Program expanded = expand_reductions(program);
  Translator translator(expanded, arguments);
  for (const Action& action : translator.translate(expanded.body)) action();
}

}  // namespace tw
