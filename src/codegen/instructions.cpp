// Printer: blocks, stores and control flow.
#include <utility>

#include "codegen/printer.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

/// GCC drops the pragma of a loop whose test has branches, and a bound is better computed once anyway.
bool is_simple_bound(const Expr& bound) {
  bool simple = true;
  visit(bound, [&](const Expr& node) {
    simple =
        simple && contains(std::array{Op::Integer, Op::Var, Op::Add, Op::Sub, Op::Mul, Op::Neg, Op::Quotient},
                           node->op);
  });
  return simple;
}

}  // namespace

bool Printer::Uses::has(const std::string& name) const {
  return variables.contains(name) || read.contains(name) || written.contains(name);
}

// In the time that this one's own names take, since `later` may be the whole rest of a long program.
void Printer::Uses::add(Uses later) {
  later.variables.merge(variables);
  later.read.merge(read);
  later.written.merge(written);
  *this = std::move(later);
}

Lines Printer::print(const Block& block) {
  Uses later = std::exchange(uses_, {});
  std::vector<Lines> parts(block.size());
  for (size_t i = block.size(); i-- > 0;) parts[i] = print_instruction(block[i]);
  uses_.add(std::move(later));
  Lines lines;
  for (Lines& part : parts) append(lines, std::move(part));
  return lines;
}

Lines Printer::print_instruction(const Instruction& instruction) {
  if (const auto* let = instruction.as<Let>()) {
    if (uses_.variables.erase(let->name) == 0) return {};
    const std::string type = type_name(let->value->type, let->value->lanes);
    return {line(fmt::format("const {} {} = {};", type, names_[let->name], print(let->value).text))};
  }
  if (const auto* declare = instruction.as<Declare>()) {
    const std::string& name = declare->buffer;
    if (!uses_.has(name) || module_.buffers.at(name).space == Space::Workspace) return {};
    Lines lines = declaration(name);
    if (uses_.read.erase(name) == 0) lines.push_back({fmt::format("(void){};", names_[name])});
    uses_.written.erase(name);
    return lines;
  }
  if (const auto* store = instruction.as<Store>()) return print_store(*store);
  if (const auto* loop = instruction.as<For>()) return print_loop(*loop);
  if (const auto* branch = instruction.as<If>()) return print_if(*branch);
  return machine_instruction(instruction);
}

Code Printer::scalar_store(const Store& store) {
  const Code target = access(SourceMark::Kind::Write, store.buffer, store.subscripts);
  return {fmt::format("{} = {}", target.text, print(store.value).text)};
}

Lines Printer::print_store(const Store& store) {
  if (store.value->lanes > 1) return vector_store(store);
  std::string text = scalar_store(store).text + ";";
  if (store.lane_count)
    text = fmt::format("if ({}) {}", print(less(integer(0), store.lane_count)).text, text);
  return {line(std::move(text), store.statement, store.origin)};
}

Lines Printer::print_if(const If& branch) {
  Lines head{line(fmt::format("if ({})", print(branch.condition).text))};
  Lines lines = braced(std::move(head), print(branch.then));
  if (branch.otherwise.empty()) return lines;
  lines.pop_back();
  Lines otherwise = print(branch.otherwise);
  if (branch.otherwise.size() == 1 && branch.otherwise.front().as<If>() != nullptr) {
    otherwise.front().text.insert(0, "} else ");
    return concat(std::move(lines), std::move(otherwise));
  }
  return concat(std::move(lines), braced({{"} else"}}, std::move(otherwise)));
}

Lines Printer::plain_loop(const For& loop, const std::string& pragma) {
  Lines body = print(loop.body);
  uses_.variables.erase(loop.name);

  const std::string& name = names_[loop.name];
  std::string start = fmt::format("{} {} = {}", type_name(Type::Index), name, print(loop.begin).text);
  Code end = print(loop.end);
  // OpenMP allows one variable only, and computes the bound once by itself.
  if (!is_simple_bound(loop.end) && loop.sharing == For::Sharing::None) {
    const std::string end_name = names_.unused(name + "_end");
    start += fmt::format(", {} = {}", end_name, end.text);
    end = {end_name};
  }
  const std::string next = loop.step == 1 ? "++" + name : fmt::format("{} += {}", name, loop.step);
  pending_marks_.push_back({.kind = SourceMark::Kind::Loop, .name = loop.name});
  Lines head = lines_of(pragma);
  head.push_back(line(fmt::format("for ({}; {}; {})", start, infix({name}, "<", end).text, next)));
  return braced(std::move(head), std::move(body));
}

Line Printer::line(std::string text, const std::string& statement, Position origin) {
  for (SourceMark& mark : pending_marks_) {
    mark.statement = statement;
    mark.origin = origin;
  }
  return {.text = std::move(text), .marks = std::exchange(pending_marks_, {})};
}

std::vector<int64_t> Printer::array_lengths(const Buffer& buffer, int lanes) {
  std::vector<int64_t> lengths;
  for (size_t axis = 0; axis < buffer.shape.size(); ++axis) {
    const std::optional<int64_t> length = as_integer(buffer.shape[axis]);
    ensure(length.has_value(), "a private or shared buffer has a constant shape");
    const int64_t items = ceil_div(*length, axis + 1 == buffer.shape.size() ? lanes : 1);
    lengths.push_back(std::max<int64_t>(items, 1));
  }
  return lengths;
}

std::string Printer::array_bounds(const Buffer& buffer, int lanes) {
  std::string bounds;
  for (const int64_t length : array_lengths(buffer, lanes)) bounds += fmt::format("[{}]", length);
  return bounds;
}

}  // namespace tw::codegen
