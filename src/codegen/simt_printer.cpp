#include "codegen/simt_printer.h"

#include <utility>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

/// A backslash or a control character could end a comment early, or carry it on to the next line.
std::string fit_for_comment(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter == '\\' || letter < ' ' || letter > '~'; }, ' ');
  return text;
}

/// As it has to stand in printf's first argument.
std::string fit_for_format(std::string_view text) {
  std::string escaped;
  for (const unsigned char letter : text) {
    const bool is_plain = letter >= ' ' && letter <= '~' && !contains(std::string_view("\\\"?"), letter);
    escaped += is_plain ? std::string(letter == '%' ? 2 : 1, static_cast<char>(letter))
                        : fmt::format("\\{:03o}", letter);
  }
  return escaped;
}

}  // namespace

const Helper* SimtPrinter::find_helper(std::string_view name, Type type, int lanes) const {
  const Helper* found = first_helper(simt_helpers(), name, type);
  return found != nullptr ? found : CudaPrinter::find_helper(name, type, lanes);
}

std::optional<Code> SimtPrinter::print_special(const Expr& expr) {
  if (expr->op == Op::Coordinate) return converted("int", {simt::name_of_coordinate(expr)});
  if (expr->op == Op::Reinterpret) {
    const std::string name =
        fmt::format("tw_{}_from_bits_of_{}", name_of(expr->type), name_of(expr[0]->type));
    const std::string from = type_name(expr[0]->type);
    const std::string to = type_name(expr->type);
    define_function(name, fmt::format("{} {}({} a)", to, name, from),
                    fmt::format("union {{ {} from; {} to; }} both = {{a}};\nreturn both.to;", from, to));
    return invocation(name, {print(expr[0])});
  }
  if (expr->op == Op::Call && expr->function == Function::Ldexp)
    return invocation(math_function("ldexp", expr->type), {print(expr[0]), converted("int", print(expr[1]))});
  return CudaPrinter::print_special(expr);
}

std::string SimtPrinter::kernel_head(const Kernel& kernel) const {
  return kernel.threads > 1 ? CudaPrinter::kernel_head(kernel) : R"(extern "C" __global__ void)";
}

Lines SimtPrinter::machine_instruction(const Instruction& instruction) {
  return std::visit(
      Overloaded{[&](const simt::Variable& variable) -> Lines {
                   return {line(fmt::format("{} {} = {};", type_name(variable.value->type),
                                            names_[variable.name], print(variable.value).text))};
                 },
                 [&](const simt::Assign& assign) -> Lines {
                   return {line(fmt::format("{} = {};", names_[assign.name], print(assign.value).text))};
                 },
                 [&](const simt::Scope& scope) { return print_scope(scope); },
                 [&](const simt::Jump& jump) { return print_jump(jump); },
                 [&](const simt::Origin& origin) -> Lines {
                   return {{fit_for_comment(fmt::format("// {}: {}", origin.line, origin.text))}};
                 },
                 [&](const simt::Atomic& atomic) {
                   return named(atomic.name, atomic.cell->type, atomic_call(atomic));
                 },
                 [&](const simt::Collective& collective) {
                   return named(collective.name, collective.type(), collective_call(collective));
                 },
                 [&](const simt::MemoryFence& fence) -> Lines {
                   constexpr std::array kSuffixes{"_block", "", "_system"};  // in the order of Reach
                   return {
                       {fmt::format("__threadfence{}();", kSuffixes.at(static_cast<size_t>(fence.reach)))}};
                 },
                 [&](const simt::Message& message) { return print_message(message); },
                 [&](const auto& /*general*/) { return CudaPrinter::machine_instruction(instruction); }},
      instruction.content);
}

Lines SimtPrinter::print_scope(const simt::Scope& scope) {
  const std::string outer_loop = innermost_loop_;
  if (scope.repeats) innermost_loop_ = scope.label;
  Lines lines = braced(scope.repeats ? Lines{{"for (;;)"}} : Lines{}, print(scope.body));
  innermost_loop_ = outer_loop;
  if (used_labels_.contains(scope.label)) lines.push_back({names_[scope.label] + ":;"});
  return lines;
}

Lines SimtPrinter::print_jump(const simt::Jump& jump) {
  if (jump.label == innermost_loop_) return {{jump.restarts ? "continue;" : "break;"}};
  used_labels_.insert(jump.label);
  return {{fmt::format("goto {};", names_[jump.label])}};
}

Lines SimtPrinter::print_message(const simt::Message& message) {
  if (message.kind != simt::Message::Kind::Print) return {};
  std::string format = fit_for_format(message.pieces.front());
  std::vector<Code> arguments;
  for (const Expr& value : message.values) {
    if (value->type == Type::Bool) {
      format += "%s";
      arguments.push_back(conditional(print(value), {"\"True\""}, {"\"False\""}));
    } else if (is_float(value->type)) {
      format += "%f";
      arguments.push_back(print(cast(Type::F64, value)));
    } else {
      format += is_unsigned(value->type) ? "%llu" : "%lld";
      arguments.push_back(
          converted(type_name(is_unsigned(value->type) ? Type::U64 : Type::I64), print(value)));
    }
    format += fit_for_format(message.pieces.at(arguments.size()));
  }
  return {line(invocation("printf", concat({Code{"\"" + format + "\\n\""}}, arguments)).text + ";")};
}

Code SimtPrinter::atomic_call(const simt::Atomic& atomic) {
  std::vector<Code> arguments{pointer_to(SourceMark::Kind::Write, atomic.cell)};
  uses_.read.insert(atomic.cell->name);
  if (atomic.expected) arguments.push_back(print(atomic.expected));
  arguments.push_back(print(atomic.value));
  return invocation(helper(fmt::format("fetch_{}", name_of(atomic.kind)), atomic.cell->type), arguments);
}

Code SimtPrinter::collective_call(const simt::Collective& collective) {
  if (collective.kind == simt::Collective::Kind::SyncGrid) {
    define_type("tw_grid_arrivals", "static __device__ unsigned tw_grid_arrivals;");
    return invocation(helper("sync_grid", Type::U32), {});
  }
  // In the order of the enumeration.
  constexpr std::array kFunctions{"__shfl_sync",     "__shfl_up_sync", "__shfl_down_sync",
                                  "__shfl_xor_sync", "__ballot_sync",  "__match_any_sync",
                                  "__syncwarp",      "__activemask",   "__syncthreads_count"};
  std::vector<Code> arguments;
  for (const Expr& operand : {collective.mask, collective.value, collective.lane}) {
    if (!operand) continue;
    // An Index constant would be a plain int, and choose another overload.
    arguments.push_back(print(operand->type == Type::Index ? cast(Type::I64, operand) : operand));
  }
  return invocation(kFunctions.at(static_cast<size_t>(collective.kind)), arguments);
}

Lines SimtPrinter::named(const std::string& name, Type type, const Code& value) {
  if (uses_.variables.erase(name) == 0) return {line(value.text + ";")};
  return {line(fmt::format("const {} {} = {};", type_name(type), names_[name], value.text))};
}

}  // namespace tw::codegen
