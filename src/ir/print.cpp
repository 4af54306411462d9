// The text forms of expressions and loop trees.
#include <array>

#include "ir/program.h"
#include "ir/simt.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

// Loosest first, as in Python.
enum Precedence : uint8_t {
  kSelect,
  kOr,
  kAnd,
  kNot,
  kCompare,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kSign
};

struct Infix {
  Op op;
  std::string_view text;
  Precedence precedence;
};

constexpr std::array<Infix, 19> kInfixes{{
    {Op::Add, " + ", kSum},
    {Op::Sub, " - ", kSum},
    {Op::Mul, "*", kProduct},
    {Op::Div, " / ", kProduct},
    {Op::FloorDiv, " // ", kProduct},
    {Op::Mod, " % ", kProduct},
    {Op::Quotient, " // ", kProduct},
    {Op::Remainder, " % ", kProduct},
    {Op::ShiftLeft, " << ", kShift},
    {Op::ShiftRight, " >> ", kShift},
    {Op::BitAnd, " & ", kBitAnd},
    {Op::BitOr, " | ", kBitOr},
    {Op::BitXor, " ^ ", kBitXor},
    {Op::And, " and ", kAnd},
    {Op::Or, " or ", kOr},
    {Op::Less, " < ", kCompare},
    {Op::LessEqual, " <= ", kCompare},
    {Op::Equal, " == ", kCompare},
    {Op::NotEqual, " != ", kCompare},
}};

std::string print(const Expr& expr, int context);

std::string print_list(const std::vector<Expr>& exprs, std::string_view separator) {
  std::vector<std::string> parts;
  parts.reserve(exprs.size());
  for (const Expr& expr : exprs) parts.push_back(print(expr, kSelect));
  return join(parts, separator);
}

std::string print_constant(const Expr& expr) {
  if (expr->type == Type::Bool) return expr->integer != 0 ? "true" : "false";
  if (expr->type == Type::U64) return std::to_string(static_cast<uint64_t>(expr->integer));
  if (expr->op == Op::Integer) return std::to_string(expr->integer);
  if (expr->type == Type::F64) return fmt::format("{}", expr->real);
  return fmt::format("{}", static_cast<float>(expr->real));
}

std::string print(const Expr& expr, int context) {
  const auto bracket = [&](int precedence, const std::string& text) {
    return precedence < context ? "(" + text + ")" : text;
  };
  const auto function = [&](std::string_view name) {
    return fmt::format("{}({})", name, print_list(expr->operands, ", "));
  };
  if (const auto* infix = std::ranges::find(kInfixes, expr->op, &Infix::op); infix != kInfixes.end()) {
    const int left = infix->precedence + (infix->precedence == kCompare ? 1 : 0);
    return bracket(infix->precedence,
                   print(expr[0], left) + std::string(infix->text) + print(expr[1], infix->precedence + 1));
  }
  switch (expr->op) {
    case Op::Integer:
    case Op::Real: return print_constant(expr);
    case Op::Var: return expr->name;
    case Op::Load:
      return to_string(expr->name, expr->operands) +
             (expr->lanes > 1 ? fmt::format(".x{}", expr->lanes) : "");
    case Op::LoadPart:
      return fmt::format("{}.x{}(first {})",
                         to_string(expr->name, {expr->operands.begin(), expr->operands.end() - 1}),
                         expr->lanes, to_string(expr->operands.back()));
    case Op::Cast: return expr->type == Type::Index ? print(expr[0], context) : function(name_of(expr->type));
    case Op::Neg: return bracket(kSign, "-" + print(expr[0], kProduct));
    case Op::BitNot: return bracket(kSign, "~" + print(expr[0], kSign));
    case Op::Not: return bracket(kNot, "not " + print(expr[0], kSign));
    case Op::Min: return function("minimum");
    case Op::Max: return function("maximum");
    case Op::Select:
      return bracket(kSelect, fmt::format("{} if {} else {}", print(expr[1], kOr), print(expr[0], kOr),
                                          print(expr[2], kSelect)));
    case Op::Call: return function(name_of(expr->function));
    case Op::ThreadIndex: return "thread";
    case Op::BlockIndex: return "block";
    case Op::BlockCount: return "blocks";
    case Op::WarpIndex: return "warp";
    case Op::Address: return function("address");
    case Op::Clock: return "clock";
    case Op::Elected: return "elected";
    case Op::AnyThread: return function("any_thread");
    case Op::Shuffle: return function("shuffle");
    case Op::Coordinate: return simt::name_of_coordinate(expr);
    case Op::Reinterpret: return function(fmt::format("bits_as_{}", name_of(expr->type)));
    case Op::Broadcast: return function(fmt::format("x{}", expr->lanes));
    case Op::Pack: return function("pack");
    case Op::Lane: return fmt::format("lane({}, {})", to_string(expr[0]), expr->integer);
    default: bug("an operator has no spelling");
  }
}

std::string print_type(Type type, const std::vector<Expr>& shape) {
  return to_string(std::string(name_of(type)), shape);
}

std::string print_marks(const Marks& marks) {
  std::string text;
  if (marks.mapping == Mapping::Parallel) text += marks.dynamic ? " @parallel(dynamic)" : " @parallel";
  if (marks.mapping == Mapping::Grid)
    text += marks.group > 0 ? fmt::format(" @grid(group={})", marks.group) : " @grid";
  if (marks.persistent) text += " @persistent";
  if (marks.cluster) text += " @cluster";
  if (marks.descending) text += " @descending";
  if (marks.mapping == Mapping::Thread) text += fmt::format(" @thread(stride={})", marks.thread_stride);
  if (marks.lanes > 1) text += fmt::format(" @vector({})", marks.lanes);
  if (marks.unroll != 1)
    text += marks.unroll == Marks::kWhole ? " @unroll" : fmt::format(" @unroll({})", marks.unroll);
  for (const Prefetch& prefetch : marks.prefetches) {
    text += fmt::format(" @prefetch({}, {})", prefetch.array, prefetch.distance);
  }
  return text;
}

std::string print_temporary(const std::string& name, const Temporary& temporary) {
  constexpr std::array<std::string_view, 4> kMemories{"", " @register", " @shared", " @heap"};
  std::string text = fmt::format("local {}: {}{}", name, print_type(temporary.type, temporary.shape),
                                 kMemories.at(static_cast<size_t>(temporary.memory)));
  if (temporary.padding > 0) text += fmt::format(" @pad({})", temporary.padding);
  if (temporary.ring > 1) text += fmt::format(" @ring({})", temporary.ring);
  if (temporary.swizzle > 0) text += fmt::format(" @swizzle({})", temporary.swizzle);
  if (temporary.by_tma) text += " @tma";
  if (temporary.by_loader) text += " @load";
  return text;
}

void print_body(const Program& program, const Body& body, const std::string& indent, std::string& text,
                std::set<std::string>& locals) {
  for (const Node& node : body) {
    const Loop* loop = node.loop();
    if (loop == nullptr) {
      text += indent + to_string(*node.statement()) + "\n";
      continue;
    }
    text += fmt::format("{}for {} in {}..{}{}\n", indent, loop->name, print(loop->begin, kOr),
                        print(loop->end, kOr), print_marks(loop->marks));
    for (const std::string& local : loop->locals) {
      text += indent + "  " + print_temporary(local, program.temporaries.at(local)) + "\n";
      locals.insert(local);
    }
    print_body(program, loop->body, indent + "  ", text, locals);
  }
}

}  // namespace

std::string to_string(const Expr& expr) {
  return print(expr, kSelect);
}

std::string to_string(const std::string& array, const std::vector<Expr>& subscripts) {
  return subscripts.empty() ? array : array + "[" + print_list(subscripts, ",") + "]";
}

std::string to_string(const Statement& statement) {
  std::string text = statement.id + ": " + to_string(statement.array, statement.subscripts);
  const std::string value = to_string(statement.value);
  if (statement.is_reduction()) {
    const std::string loops = join(statement.reduced, ",");
    const std::string where = statement.term_conditions.empty()
                                  ? ""
                                  : " where " + to_string(conjunction(statement.term_conditions));
    text += fmt::format(" = {}({}, {}{})", name_of(statement.reducer),
                        statement.reduced.size() > 1 ? "(" + loops + ")" : loops, value, where);
  } else {
    text +=
        fmt::format(" {}= {}", statement.reducer == Reducer::Sum ? "+" : name_of(statement.reducer), value);
  }
  if (!statement.conditions.empty()) text += " where " + to_string(conjunction(statement.conditions));
  if (const auto& mark = statement.tensorized)
    text += fmt::format(" @{}({}x{} warps)", mark->atom, mark->row_warps, mark->column_warps);
  if (!statement.lags_after.empty()) text += fmt::format(" @lag({})", statement.lags_after);
  if (statement.takes_turn) text += " @turn";
  if (statement.is_atomic) text += " @atomic";
  if (statement.streams) text += " @stream";
  return text;
}

std::string to_string(const Program& program) {
  std::string body;
  std::set<std::string> locals;
  print_body(program, program.body, "", body, locals);
  std::string text;
  for (const auto& [name, temporary] : program.temporaries) {
    if (!locals.contains(name)) text += print_temporary(name, temporary) + "\n";
  }
  return text + body;
}

}  // namespace tw
