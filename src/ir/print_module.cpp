// The text form of the thread-level IR.
#include <fmt/core.h>

#include <array>

#include "ir/module.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

std::string parenthesised(const std::vector<Expr>& exprs) {
  std::vector<std::string> parts;
  parts.reserve(exprs.size());
  for (const Expr& expr : exprs) parts.push_back(to_string(expr));
  return "(" + join(parts, ", ") + ")";
}

std::string print_bound(const Expr& bound) {
  return bound->op == Op::Select ? "(" + to_string(bound) + ")" : to_string(bound);
}

using tw::name_of;

std::string_view engine_name(Engine engine) {
  return std::array{"async", "tensor store", "matrix"}.at(static_cast<size_t>(engine));
}

std::string describe(const Barrier& barrier) {
  if (barrier.scope != Barrier::Scope::Named)
    return std::array{"barrier", "warp barrier", "cluster barrier"}.at(static_cast<size_t>(barrier.scope));
  return fmt::format("{} {} of {} threads", barrier.waits ? "barrier" : "arrive at barrier",
                     to_string(barrier.number), barrier.threads);
}

std::string describe(const Fence& fence) {
  return std::array{"proxy fence", "signal fence", "matrix fence", "wait for earlier kernels"}.at(
      static_cast<size_t>(fence.kind));
}

std::string describe(const SignalInit& init) {
  return fmt::format("init {} for {} arrivals", to_string(init.signal), init.arrivals);
}

std::string describe(const SignalArrive& arrive) {
  return fmt::format("arrive at {}{}{}", to_string(arrive.signal),
                     arrive.rank ? " of block " + to_string(arrive.rank) : "",
                     arrive.bytes > 0 ? fmt::format(", expecting {} bytes", arrive.bytes) : "");
}

std::string describe(const SignalHold& hold) {
  return fmt::format("hold {} for copies", to_string(hold.signal));
}

std::string describe(const SignalWait& wait) {
  return fmt::format("wait for {}, parity {}", to_string(wait.signal), to_string(wait.parity));
}

std::string describe(const TensorLoad& fill) {
  return fmt::format("tensor {} = {}{} on {}{}", to_string(fill.target), fill.map,
                     parenthesised(fill.coordinates), to_string(fill.signal),
                     fill.ranks ? " for blocks " + to_string(fill.ranks) : "");
}

std::string describe(const TensorStore& drain) {
  return fmt::format("tensor {}{} = {}", drain.map, parenthesised(drain.coordinates),
                     to_string(drain.source));
}

std::string describe(const MatrixLoad& fragments) {
  return fmt::format("matrix {} = {} {}", parenthesised(fragments.targets),
                     fragments.transposed ? "columns" : "rows", to_string(fragments.row));
}

std::string describe(const MatrixMultiply& product) {
  return fmt::format("{} {} x{} {} += {}{} * {}{}, kept if {}", product.by_warp_group ? "wgmma" : "mma",
                     name_of(product.operand_type), product.columns,
                     parenthesised({product.upper, product.lower}), parenthesised(product.a),
                     product.a_transposed ? "'" : "", parenthesised(product.b),
                     product.b_transposed ? "'" : "", to_string(product.accumulates));
}

std::string describe(const SetRegisters& budget) {
  return fmt::format("{} registers to {}", budget.grows ? "raise" : "lower", budget.count);
}

std::string describe(const simt::Variable& variable) {
  return fmt::format("var {} = {}", variable.name, to_string(variable.value));
}

std::string describe(const simt::Assign& assign) {
  return fmt::format("{} = {}", assign.name, to_string(assign.value));
}

std::string describe(const simt::Jump& jump) {
  return (jump.restarts ? "restart " : "leave ") + jump.label;
}

std::string describe(const simt::Origin& origin) {
  return fmt::format("# {}:{}", origin.file, origin.line);
}

std::string describe_call(const std::string& result, std::string_view function, std::vector<Expr> operands) {
  std::erase_if(operands, [](const Expr& operand) { return !operand; });
  return fmt::format("{}{}{}", result.empty() ? "" : "let " + result + " = ", function,
                     parenthesised(operands));
}

std::string describe(const simt::Atomic& atomic) {
  return describe_call(atomic.name, fmt::format("atomic_{}", name_of(atomic.kind)),
                       {atomic.cell, atomic.expected, atomic.value});
}

std::string describe(const simt::Collective& collective) {
  return describe_call(collective.name, name_of(collective.kind),
                       {collective.mask, collective.value, collective.lane});
}

std::string describe(const simt::MemoryFence& fence) {
  return std::array{"block fence", "device fence", "system fence"}.at(static_cast<size_t>(fence.reach));
}

std::string describe(const simt::Message& message) {
  return fmt::format("{} \"{}\" {}", message.kind == simt::Message::Kind::Print ? "print" : "fault",
                     join(message.pieces, "{}"), parenthesised(message.values));
}

std::string describe(const TensorMap& map) {
  std::vector<std::string> dimensions;
  dimensions.reserve(map.dimensions.size());
  for (const TensorMap::Dimension& dimension : map.dimensions) {
    dimensions.push_back(
        fmt::format("{} of {} on axis {}", dimension.box, to_string(dimension.extent), dimension.axis));
  }
  return fmt::format("map {} of {}: {}; swizzle {}", map.name, map.buffer, join(dimensions, ", "),
                     map.swizzle);
}

std::string print_buffer(const std::string& name, const Buffer& buffer) {
  constexpr std::array<std::string_view, 5> kSpaces{"argument", "workspace", "worker", "shared", "private"};
  return fmt::format("{} {}: {}{}{}{}", kSpaces.at(static_cast<size_t>(buffer.space)), name,
                     to_string(std::string(name_of(buffer.type)), buffer.shape),
                     buffer.strides.empty() ? "" : to_string(" with strides ", buffer.strides),
                     buffer.offset ? " at " + to_string(buffer.offset) : "",
                     buffer.lanes > 1 ? fmt::format(" in vectors of {}", buffer.lanes) : "");
}

std::string print_block(const Module& module, const Block& block, const std::string& indent) {
  const auto nested = [&](const Block& inner) { return print_block(module, inner, indent + "  "); };
  const auto part = [](const Expr& count) { return count ? " (first " + to_string(count) + ")\n" : "\n"; };
  const Overloaded printer{
      [&](const Let& let) { return fmt::format("let {} = {}\n", let.name, to_string(let.value)); },
      [&](const Declare& declare) {
        return print_buffer(declare.buffer, module.buffers.at(declare.buffer)) + "\n";
      },
      [&](const Store& store) {
        return to_string(store.buffer, store.subscripts) + " = " + to_string(store.value) +
               part(store.lane_count) + (store.rank ? " in block " + to_string(store.rank) : "");
      },
      [&](const For& loop) {
        constexpr std::array<std::string_view, 3> kSharings{"", " @parallel", " @parallel(dynamic)"};
        return fmt::format("for {} in {}..{}{}{}{}\n{}", loop.name, print_bound(loop.begin),
                           print_bound(loop.end), loop.step != 1 ? fmt::format(" by {}", loop.step) : "",
                           kSharings.at(static_cast<size_t>(loop.sharing)),
                           loop.unroll > 1 ? fmt::format(" @unroll({})", loop.unroll) : "",
                           nested(loop.body));
      },
      [&](const If& branch) {
        return "if " + to_string(branch.condition) + "\n" + nested(branch.then) +
               (branch.otherwise.empty() ? "" : indent + "else\n" + nested(branch.otherwise));
      },
      [&](const AsyncCopy& copy) {
        return "async " + to_string(copy.buffer, copy.subscripts) + " = " + to_string(copy.source) +
               part(copy.lane_count);
      },
      [&](const AsyncCommit& commit) { return fmt::format("{} commit\n", engine_name(commit.engine)); },
      [&](const AsyncWait& wait) {
        return fmt::format("{} wait {}\n", engine_name(wait.engine), wait.pending);
      },
      [&](const Touch& touch) { return "touch " + to_string(touch.buffer, touch.subscripts) + "\n"; },
      [&](const Launch& launch) {
        return fmt::format("launch {} on {} blocks\n", launch.kernel, to_string(launch.blocks));
      },
      [&](const simt::Scope& scope) {
        return fmt::format("{} {}\n{}", scope.repeats ? "loop" : "scope", scope.label, nested(scope.body));
      },
      [](const auto& other) { return describe(other) + "\n"; },
  };
  std::string text;
  for (const Instruction& instruction : block) text += indent + std::visit(printer, instruction.content);
  return text;
}

}  // namespace

std::string to_string(const Module& module) {
  std::string text;
  for (const auto& [name, buffer] : module.buffers) {
    if (buffer.space == Space::Argument || buffer.space == Space::Workspace)
      text += print_buffer(name, buffer) + "\n";
  }
  for (const Kernel& kernel : module.kernels) {
    text += fmt::format("kernel {}({}), {} threads, {} bytes shared{}{}\n", kernel.name,
                        join(kernel.captures, ", "), kernel.threads, kernel.shared_bytes,
                        kernel.cluster > 1 ? fmt::format(", clusters of {}", kernel.cluster) : "",
                        kernel.persistent ? ", persistent" : "");
    for (const TensorMap& map : kernel.maps) text += "  " + describe(map) + "\n";
    text += print_block(module, kernel.body, "  ");
  }
  return text + "host\n" + print_block(module, module.host, "  ");
}

}  // namespace tw
