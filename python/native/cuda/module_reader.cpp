#include "cuda/module_reader.h"

#include <nanobind/stl/string.h>

#include "support/error.h"

namespace tw::python {
namespace {

namespace nb = nanobind;

std::string text_of(nb::handle object, const char* field) {
  return nb::cast<std::string>(object.attr(field));
}

template <typename Read>
auto list_of(nb::handle object, const char* field, const Read& read) {
  const nb::object items = object.attr(field);
  std::vector<decltype(read(object))> list;
  for (const nb::handle item : items) list.push_back(read(item));
  return list;
}

/// Among the values up to `last`.
template <typename Enumeration>
Enumeration named(const std::string& name, Enumeration last) {
  for (int number = 0; number <= static_cast<int>(last); ++number) {
    if (name_of(static_cast<Enumeration>(number)) == name) return static_cast<Enumeration>(number);
  }
  bug("the IR has nothing called " + name);
}

Type type_of(nb::handle object) {
  const std::string name = text_of(object, "type");
  return name == "index" ? Type::Index : type_named(name).value();
}

Op op_named(const std::string& name) {
  static const std::map<std::string, Op> ops{{"cast", Op::Cast},
                                             {"reinterpret", Op::Reinterpret},
                                             {"neg", Op::Neg},
                                             {"not", Op::Not},
                                             {"~", Op::BitNot},
                                             {"+", Op::Add},
                                             {"-", Op::Sub},
                                             {"*", Op::Mul},
                                             {"/", Op::Div},
                                             {"//", Op::FloorDiv},
                                             {"%", Op::Mod},
                                             {"quotient", Op::Quotient},
                                             {"remainder", Op::Remainder},
                                             {"min", Op::Min},
                                             {"max", Op::Max},
                                             {"<<", Op::ShiftLeft},
                                             {">>", Op::ShiftRight},
                                             {"&", Op::BitAnd},
                                             {"|", Op::BitOr},
                                             {"^", Op::BitXor},
                                             {"and", Op::And},
                                             {"or", Op::Or},
                                             {"<", Op::Less},
                                             {"<=", Op::LessEqual},
                                             {"==", Op::Equal},
                                             {"!=", Op::NotEqual},
                                             {"select", Op::Select}};
  return ops.at(name);
}

Expr read_expr(nb::handle node) {
  if (node.is_none()) return {};
  const std::string op = text_of(node, "op");
  const Type type = type_of(node);
  const nb::object detail = node.attr("detail");
  std::vector<Expr> operands = list_of(node, "operands", read_expr);
  if (op == "constant") {
    if (is_float(type)) return real(nb::cast<double>(detail), type);
    return integer(static_cast<int64_t>(PyLong_AsUnsignedLongLongMask(detail.ptr())), type);
  }
  if (op == "variable" || op == "parameter") return var(nb::cast<std::string>(detail), type);
  if (op == "load") return load(nb::cast<std::string>(detail), type, std::move(operands));
  if (op == "call")
    return call(named(nb::cast<std::string>(detail), Function::ReverseBits), std::move(operands));
  if (op == "coordinate") {
    const auto number = nb::cast<int>(detail);
    return simt::coordinate(static_cast<simt::Quantity>(number / 3), number % 3);
  }
  if (operands.size() == 2) return binary(op_named(op), operands[0], operands[1]);
  if (operands.size() == 3) return select(operands[0], operands[1], operands[2]);
  return Expr({.op = op_named(op), .type = type, .operands = std::move(operands)});
}

Instruction read_instruction(nb::handle item) {
  const std::string kind = text_of(item.type(), "__name__");
  const auto expr = [&](const char* field) { return read_expr(item.attr(field)); };
  const auto text = [&](const char* field) { return text_of(item, field); };
  const auto number = [&](const char* field) {
    return static_cast<int>(PyLong_AsLong(item.attr(field).ptr()));
  };
  const auto block = [&](const char* field) { return list_of(item, field, read_instruction); };
  if (kind == "Let") return Let{text("name"), expr("value")};
  if (kind == "Variable") return simt::Variable{text("name"), expr("value")};
  if (kind == "Assign") return simt::Assign{text("name"), expr("value")};
  if (kind == "Declare") return Declare{text("buffer")};
  if (kind == "Store") {
    const Expr cell = expr("cell");
    return Store{cell->name, cell->operands, expr("value")};
  }
  if (kind == "If") return If{expr("condition"), block("then"), block("otherwise")};
  if (kind == "Scope") return simt::Scope{text("label"), number("repeats") != 0, block("body")};
  if (kind == "Jump") return simt::Jump{text("label"), number("restarts") != 0};
  if (kind == "Origin") return simt::Origin{text("file"), number("line"), text("text")};
  if (kind == "Barrier") return Barrier{};
  if (kind == "MemoryFence") return simt::MemoryFence{static_cast<simt::MemoryFence::Reach>(number("reach"))};
  if (kind == "Atomic") {
    return simt::Atomic{text("name"), named(text("kind"), simt::Atomic::Kind::CompareExchange), expr("cell"),
                        expr("value"), expr("expected")};
  }
  if (kind == "Collective") {
    return simt::Collective{text("name"), named(text("kind"), simt::Collective::Kind::SyncGrid), expr("mask"),
                            expr("value"), expr("lane")};
  }
  ensure(kind == "Message", "the IR has no instruction called " + kind);
  return simt::Message{static_cast<simt::Message::Kind>(number("kind")),
                       list_of(item, "pieces", [](nb::handle piece) { return nb::cast<std::string>(piece); }),
                       list_of(item, "values", read_expr), number("exception")};
}

void add_buffer(Module& module, nb::handle item) {
  const std::string name = text_of(item, "name");
  const std::string space = text_of(item, "space");
  const Buffer& buffer = module.buffers[name] = {
      .type = type_of(item),
      .shape = list_of(item, "shape", read_expr),
      .space = space == "shared"  ? Space::Shared
               : space == "local" ? Space::Private
                                  : Space::Argument,
      .offset = space == "shared" ? integer(nb::cast<int64_t>(item.attr("offset"))) : Expr(),
      .strides = list_of(item, "strides", read_expr)};
  if (buffer.space != Space::Argument) return;
  module.signature.arrays.push_back({.name = name,
                                     .type = buffer.type,
                                     .shape = buffer.shape,
                                     .read = true,
                                     .written = nb::cast<bool>(item.attr("written"))});
}

}  // namespace

Module read_simt_module(nb::handle kernel) {
  Module module{.signature = {.name = text_of(kernel, "name")}, .is_simt = true};
  module.signature.sizes =
      list_of(kernel, "sizes", [](nb::handle size) { return Size{text_of(size, "name")}; });
  module.signature.scalars = list_of(kernel, "scalars", [](nb::handle scalar) {
    return ScalarArgument{text_of(scalar, "name"), type_of(scalar)};
  });
  const nb::object buffers = kernel.attr("buffers");
  for (const nb::handle buffer : buffers) add_buffer(module, buffer);
  module.kernels.push_back({.name = module.signature.name,
                            .shared_bytes = nb::cast<int64_t>(kernel.attr("shared_bytes")),
                            .body = list_of(kernel, "body", read_instruction)});
  verify(module);
  return module;
}

}  // namespace tw::python
