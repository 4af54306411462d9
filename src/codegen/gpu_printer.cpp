// GpuPrinter: scalars, loops and the outline of a kernel.
#include "codegen/gpu_printer.h"

#include <cctype>
#include <cmath>

#include "ir/simplify.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::codegen {

bool mentions_word(const Lines& code, std::string_view word) {
  return std::ranges::any_of(code, [&](const Line& line) {
    const std::string& text = line.text;
    const auto is_letter_at = [&](size_t at) {
      return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
    };
    for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
      if (!is_letter_at(at - 1) && !is_letter_at(at + word.size())) return true;
    }
    return false;
  });
}

std::string GpuPrinter::spell_type(Type type, int lanes) {
  static const std::map<Type, std::string> names{{Type::Bool, "bool"},
                                                 {Type::I8, "signed char"},
                                                 {Type::I16, "short"},
                                                 {Type::I32, "int"},
                                                 {Type::I64, "long long"},
                                                 {Type::U8, "unsigned char"},
                                                 {Type::U16, "unsigned short"},
                                                 {Type::U32, "unsigned"},
                                                 {Type::U64, "unsigned long long"},
                                                 {Type::F32, "float"},
                                                 {Type::F64, "double"}};
  ensure(bytes_of(type) * lanes <= target_.gpu.vector_bytes,
         "a GPU's vector is no wider than its widest load");
  return lanes == 1 ? names.at(type) : vector_type(type, lanes);
}

const Helper* GpuPrinter::first_helper(std::span<const Helper> table, std::string_view name, Type type) {
  const auto found = std::ranges::find_if(
      table, [&](const Helper& row) { return row.name == name && (row.types & types(type)) != 0; });
  return found == table.end() ? nullptr : &*found;
}

const Helper* GpuPrinter::find_helper(std::string_view name, Type type, int /*lanes*/) const {
  return first_helper(scalar_helpers(), name, type);
}

std::optional<Code> GpuPrinter::print_special(const Expr& expr) {
  if (expr->op == Op::Var) return std::nullopt;
  if (expr->lanes > 1) return print_vector(expr);
  switch (expr->op) {
    case Op::ThreadIndex: return print_place(Place::Thread);
    case Op::WarpIndex: return print_place(Place::Warp);
    case Op::BlockIndex: return print_place(Place::Block);
    case Op::BlockCount: return print_place(Place::Blocks);
    case Op::Elected:
      return print(equal(binary(Op::Remainder, thread_index(), integer(module_.warp_size)), integer(0)));
    case Op::Lane: {
      const Code value = lane_of(print(expr[0]), expr->type, expr[0]->lanes, expr->integer);
      return expr->type == Type::Bool ? infix(value, "!=", {"0"}) : value;
    }
    case Op::Real:
      // The compiler may not see through a conversion, and zeros are what it gains most from seeing.
      if (!is_half(expr->type) || expr->real != 0 || std::signbit(expr->real)) break;
      return converted(type_name(expr->type), {"0"});
    case Op::Min:
    case Op::Max:
      if (!is_float(expr->type)) break;
      return invocation(math_function(expr->op == Op::Min ? "fmin" : "fmax", expr->type),
                        print_operands(expr));
    default: break;
  }
  return std::nullopt;
}

const std::string& GpuPrinter::name_of_place(Place place) const {
  return place_names_.at(static_cast<size_t>(place));
}

Code GpuPrinter::print_place(Place place) {
  used_places_.insert(place);
  const Code name{name_of_place(place)};
  return index_type_ == Type::I32 || place == Place::SharedMemory ? name
                                                                  : converted(type_name(Type::Index), name);
}

Lines GpuPrinter::print_loop(const For& loop) {
  const std::optional<int64_t> extent = as_integer(simplify(loop.end - loop.begin));
  const bool is_whole = loop.unroll > 0 && extent && loop.unroll >= ceil_div(*extent, loop.step);
  if (is_whole) return plain_loop(loop, "#pragma unroll");
  std::string outer = std::exchange(rolled_loop_, loop.name);
  Lines lines = plain_loop(loop, loop.unroll == 0 ? "" : fmt::format("#pragma unroll {}", loop.unroll));
  rolled_loop_ = std::move(outer);
  return lines;
}

Lines GpuPrinter::machine_instruction(const Instruction& instruction) {
  if (const auto* barrier = instruction.as<Barrier>()) return print_barrier(*barrier);
  if (const auto* launch = instruction.as<Launch>()) return print_launch(*launch);
  ensure(instruction.as<Touch>() != nullptr, "lowering writes only instructions that the machine has");
  return {};
}

std::string GpuPrinter::global_pointer_type(const std::string& buffer) {
  const std::string element = storage_name(module_.buffers.at(buffer).type);
  const std::string pointer =
      pointer_type(Space::Argument, traffic_.written.contains(buffer) ? element : "const " + element);
  // `restrict` would let a load move above the barrier behind which another thread stored the value.
  return traffic_.passed.contains(buffer) ? pointer : fmt::format("{} {}", pointer, syntax_.restrict);
}

// OpenCL passes no bool.
std::string GpuPrinter::scalar_parameter_type(Type type) {
  return syntax_.is_cpp ? type_name(type) : storage_name(type);
}

std::vector<std::string> GpuPrinter::kernel_parameters(const Kernel& kernel) {
  std::vector<std::string> parameters;
  const auto add = [&](const std::string& type, const std::string& name, bool is_used) {
    parameters.push_back(fmt::format("{}{} {}", is_used ? "" : syntax_.unused_by_kernel, type, name));
  };
  const auto add_named = [&](const std::string& type, const std::string& name) {
    add(type, names_[name], uses_.has(name));
  };
  const Signature& signature = module_.signature;
  const PassedArguments passed = arguments_passed_to(module_, kernel);
  for (const size_t i : passed.arrays)
    add_named(global_pointer_type(signature.arrays[i].name), signature.arrays[i].name);
  for (const size_t i : passed.scalars)
    add_named(scalar_parameter_type(signature.scalars[i].type), signature.scalars[i].name);
  for (const size_t i : passed.sizes)
    add_named(module_.is_simt ? type_name(Type::I64) : "int", signature.sizes[i].name);
  const bool uses_workspace = std::ranges::any_of(module_.buffers, [&](const auto& entry) {
    return entry.second.space == Space::Workspace && uses_.has(entry.first);
  });
  if (needs_workspace(module_)) add(pointer_type(Space::Workspace, "char"), workspace_, uses_workspace);
  for (const std::string& capture : kernel.captures) add_named("int", capture);
  return parameters;
}

Lines GpuPrinter::kernel_opening(const Kernel& kernel) {
  Lines lines;
  for (const Place place : used_places_) append(lines, lines_of(place_definition(place, kernel)));
  for (const auto& [name, buffer] : module_.buffers) {
    if (buffer.space != Space::Workspace || !uses_.has(name)) continue;
    const Code address = infix({workspace_}, "+", print_wide(buffer.offset));
    lines.push_back(
        {fmt::format("{} {} = {};", global_pointer_type(name), names_[name],
                     converted(pointer_type(buffer.space, storage_name(buffer.type)), address).text)});
  }
  return lines;
}

Lines GpuPrinter::print_kernel(const Kernel& kernel) {
  uses_ = {};
  used_places_.clear();
  kernel_ = &kernel;
  traffic_ = traffic_of(module_, kernel);
  // Whatever a kernel that starts early reads may have been stored behind its fence.
  for (const auto& [name, buffer] : module_.buffers) {
    if (kernel.starts_early || module_.is_simt) traffic_.passed.insert(name);
  }
  const Lines body = print(kernel.body);
  const Lines opening = kernel_opening(kernel);
  return braced(concat(lines_of(kernel_head(kernel)),
                       parenthesized(names_.kernel(kernel.name), kernel_parameters(kernel))),
                concat(opening, body));
}

Lines GpuPrinter::print_kernels() {
  std::vector<Lines> kernels;
  for (const Kernel& kernel : module_.kernels) kernels.push_back(print_kernel(kernel));
  return paragraphs(std::move(kernels));
}

}  // namespace tw::codegen
