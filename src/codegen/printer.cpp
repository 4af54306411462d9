// Printer: types, helpers and the top of the file.
#include "codegen/printer.h"

#include <array>
#include <bit>

#include "ir/layout.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::codegen {
namespace {

/// The target, or the one that it simulates.
std::string hardware_of(Target target) {
  constexpr std::array kBackends{Backend::Cuda, Backend::Hip, Backend::OpenCl};  // in the order of Dialect
  target.backend = target.is_gpu ? kBackends.at(static_cast<size_t>(target.gpu.dialect)) : Backend::Cpu;
  return to_string(target);
}

std::string describe(const ArrayArgument& array) {
  const std::string_view role = !array.written ? "read" : array.read ? "read and written" : "written";
  return fmt::format("{}{}, {}", to_string(std::string(name_of(array.type)), seen_shape(array)),
                     array.view ? to_string(" with strides ", array.view->strides) : "", role);
}

}  // namespace

Printer::Printer(const Module& module, const Target& target, Type index_type)
    : module_(module),
      target_(target),
      names_(module, target.is_gpu ? target.gpu.dialect : Dialect::Cuda),
      index_variable_type_(index_type),
      index_type_(index_type) {}

Type Printer::concrete(Type type) const {
  return type == Type::Index ? index_type_ : type;
}

Type Printer::integer_type(int bytes, bool is_signed) {
  const Type narrowest = is_signed ? Type::I8 : Type::U8;
  return static_cast<Type>(static_cast<int>(narrowest) + std::countr_zero(static_cast<unsigned>(bytes)));
}

std::string Printer::type_name(Type type, int lanes) {
  if (lanes > 1 || !is_half(type)) return spell_type(concrete(type), lanes);
  std::string name(name_of(type));
  define_type(name, fmt::format("typedef {} {};  // the bits", spell_type(Type::U16, 1), name));
  return name;
}

std::string Printer::storage_name(Type type) {
  return type_name(type == Type::Bool ? Type::U8 : type);
}

std::string Printer::short_name(Type type, int lanes) {
  return lanes == 1 ? std::string(name_of(type)) : fmt::format("{}x{}", name_of(type), lanes);
}

std::string Printer::helper(std::string_view name, Type type, int lanes) {
  std::string full_name = fmt::format("tw_{}_{}", short_name(type, lanes), name);
  if (defined_.contains(full_name)) return full_name;
  const Helper* found = find_helper(name, type, lanes);
  if (found == nullptr) bug("there is no helper " + full_name);
  if (!found->feature.empty()) include(intrinsics_header(target_.cpu.instruction_set));
  const std::string signature = expand(found->signature, full_name, type, lanes);
  define_function(full_name, signature, expand(found->body, full_name, type, lanes), is_integer(type));
  return full_name;
}

std::string Printer::expand(std::string_view text, const std::string& name, Type type, int lanes) {
  std::string result;
  for (size_t at = text.find_first_of("$@"); at != std::string_view::npos; at = text.find_first_of("$@")) {
    result += text.substr(0, at);
    const bool is_call = text[at] == '@';
    text.remove_prefix(at + 1);
    const std::string_view word =
        text.substr(0, is_call ? text.find('(') : text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    result += is_call ? callee(word, type, lanes) : word == "NAME" ? name : placeholder(word, type, lanes);
    text.remove_prefix(word.size());
  }
  return result + std::string(text);
}

std::string Printer::callee(std::string_view word, Type type, int lanes) {
  const size_t dot = word.find('.');
  if (dot == std::string_view::npos) return helper(word, type, lanes);
  const std::optional<Type> other = type_named(word.substr(0, dot));
  return helper(word.substr(dot + 1), other.value_or(type), other ? lanes : 1);
}

std::string Printer::placeholder(std::string_view word, Type type, int lanes) {
  const int bits = 8 * bytes_of(type);
  if (word == "T") return type_name(type, lanes);
  if (word == "E") return storage_name(type);
  if (word == "U") return type_name(wrapping_type(type, lanes), lanes);
  if (word == "M") return type_name(integer_type(bytes_of(type), true), lanes);
  if (word == "LONG" || word == "ULONG") return type_name(word == "LONG" ? Type::I64 : Type::U64);
  if (word == "BITS") return std::to_string(bits);
  if (word == "LANES") return std::to_string(lanes);
  bug(fmt::format("a helper has the unknown placeholder ${}", word));
}

void Printer::define_function(const std::string& name, const std::string& signature, const std::string& body,
                              bool is_integer_arithmetic) {
  if (!defined_.insert(name).second) return;
  const std::string head = fmt::format("{} {}", helper_qualifier(is_integer_arithmetic), signature);
  const std::string one_line = fmt::format("{} {{ {} }}", head, body);
  const bool fits = one_line.size() <= kLineWidth && one_line.find('\n') == std::string::npos;
  functions_.push_back(fits ? Lines{{one_line}} : braced(lines_of(head), lines_of(body)));
}

void Printer::define_type(const std::string& name, const std::string& definition) {
  if (defined_.insert(name).second) append(types_, lines_of(definition));
}

Lines Printer::opening_comment(const std::string& usage) const {
  const Signature& signature = module_.signature;
  std::string text =
      fmt::format("{}, generated by Tilewright for {}.\n\n", signature.name, hardware_of(target_));
  const bool has_strides =
      std::ranges::any_of(signature.arrays, [](const auto& array) { return array.view.has_value(); });
  if (!module_.is_simt) {
    text += fmt::format("Arrays {}are dense and row-major, and one that is written overlaps no other.\n",
                        has_strides ? "without strides " : "");
  }
  for (const ArrayArgument& array : signature.arrays) {
    text += fmt::format("  {}: {}\n", names_[array.name], describe(array));
  }
  std::vector<std::string> fixed;
  for (const Size& size : signature.sizes) {
    if (size.fixed) fixed.push_back(fmt::format("{} = {}", size.name, *size.fixed));
  }
  if (!fixed.empty()) text += fmt::format("Built for {}.\n", listing(fixed, "and"));
  for (const Expr& assumption : signature.assumptions) {
    text += fmt::format("The caller ensures that {}.\n", to_string(assumption));
  }
  Lines lines = lines_of(text + usage);
  for (Line& comment : lines) comment.text.insert(0, comment.text.empty() ? "//" : "// ");
  return lines;
}

Lines Printer::includes() const {
  Lines lines;
  for (const std::string& header : headers_) lines.push_back({fmt::format("#include <{}>", header)});
  for (const std::string& name : names_.possible_macros()) lines.push_back({"#undef " + name});
  return lines;
}

Lines Printer::definitions() const {
  return paragraphs(concat({types_}, functions_));
}

}  // namespace tw::codegen
