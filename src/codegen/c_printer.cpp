// CPrinter: memory, loops and the file.
#include "codegen/c_printer.h"

#include <utility>

#include "ir/simplify.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::codegen {
namespace {

constexpr int64_t kLargestUnroll = 65534;  // that GCC accepts

Lines function_head(const std::string& start, std::vector<std::string> parameters) {
  if (parameters.empty()) parameters.emplace_back("void");
  return parenthesized(start, parameters);
}

}  // namespace

Code CPrinter::element(const std::string& buffer, const std::vector<Expr>& subscripts) {
  const Buffer& declared = module_.buffers.at(buffer);
  std::string text = names_[buffer];
  if (declared.space != Space::Private)
    return {fmt::format("{}[{}]", text, print(flat_index(buffer, subscripts)).text)};
  const bool is_captured = in_shared_loop_ && !declared_in_shared_loop_.contains(buffer);
  if (subscripts.empty() && is_captured) return {text + "[0]"};
  for (size_t axis = 0; axis < subscripts.size(); ++axis) {
    const bool counts_vectors = axis + 1 == subscripts.size() && declared.lanes > 1;
    const Expr subscript =
        counts_vectors ? simplify(floor_div(subscripts[axis], declared.lanes)) : subscripts[axis];
    text += fmt::format("[{}]", print(subscript).text);
  }
  return {text};
}

Code CPrinter::scalar_store(const Store& store) {
  const bool streams = store.streams && find_helper("stream", store.value->type, 1) != nullptr;
  if (!store.atomic && !streams) return Printer::scalar_store(store);
  const std::string_view name = streams                   ? "stream"
                                : store.atomic == Op::Add ? "atomic_add"
                                : store.atomic == Op::Min ? "atomic_min"
                                                          : "atomic_max";
  const Code cell = access(SourceMark::Kind::Write, store.buffer, store.subscripts);
  return invocation(helper(name, module_.buffers.at(store.buffer).type),
                    {prefix("&", cell), print(store.value)});
}

std::string CPrinter::pointer_type(const std::string& buffer) {
  const auto array = std::ranges::find(module_.signature.arrays, buffer, &ArrayArgument::name);
  const bool is_constant = array != module_.signature.arrays.end() && !array->written;
  return fmt::format("{}{}* restrict", is_constant ? "const " : "",
                     storage_name(module_.buffers.at(buffer).type));
}

Lines CPrinter::declaration(const std::string& buffer) {
  const Buffer& declared = module_.buffers.at(buffer);
  if (declared.space == Space::Private) {
    const Type type = declared.type == Type::Bool ? Type::U8 : declared.type;
    return {{fmt::format("{} {}{};", type_name(type, declared.lanes), names_[buffer],
                         array_bounds(declared, declared.lanes))}};
  }
  ensure(declared.space != Space::Shared, "a CPU has no shared memory");
  Expr offset = declared.offset;
  if (declared.space == Space::Worker) offset = module_.workspace_bytes + offset;
  offset = simplify(offset);
  Code address{workspace_};
  const auto advance = [&](const Code& bytes) {
    address = infix(address.text == workspace_ ? converted("char*", address) : address, "+", bytes);
  };
  if (!is_integer(offset, 0)) advance(print(offset));
  if (declared.space == Space::Worker && in_shared_loop_) {
    uses_thread_number_ = true;
    advance(infix({"(int64_t)omp_get_thread_num()"}, "*", print(module_.worker_bytes)));
  }
  uses_workspace_ = true;
  return {{fmt::format("{} {} = {};", pointer_type(buffer), names_[buffer],
                       converted(storage_name(declared.type) + "*", address).text)}};
}

Lines CPrinter::machine_instruction(const Instruction& instruction) {
  const auto* touch = instruction.as<Touch>();
  ensure(touch != nullptr, "a CPU has no barriers, asynchronous copies or launches");
  const Code address = prefix("&", access(SourceMark::Kind::Read, touch->buffer, touch->subscripts));
  return {line(invocation("__builtin_prefetch", {address}).text + ";")};
}

Lines CPrinter::print_loop(const For& loop) {
  if (loop.sharing != For::Sharing::None) return shared_loop(loop);
  return plain_loop(loop, loop.unroll > 0
                              ? fmt::format("#pragma GCC unroll {}", std::min(loop.unroll, kLargestUnroll))
                              : "");
}

Lines CPrinter::shared_loop(const For& loop) {
  Uses later = std::exchange(uses_, {});
  const bool later_uses_workspace = std::exchange(uses_workspace_, false);
  declared_in_shared_loop_.clear();
  visit(loop.body, [&](const Instruction& instruction) {
    if (const auto* declare = instruction.as<Declare>()) declared_in_shared_loop_.insert(declare->buffer);
  });
  in_shared_loop_ = true;
  Lines body = plain_loop(loop, fmt::format("#pragma omp for schedule({}) nowait",
                                            loop.sharing == For::Sharing::Static ? "static" : "dynamic"));
  in_shared_loop_ = false;
  append(body, fence_after(loop.body));

  Lines opening;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const Parameter& capture : captures(opening)) {
    parameters.push_back(capture.type + " " + capture.name);
    arguments.push_back(capture.argument);
  }
  uses_.add(std::move(later));
  uses_workspace_ = uses_workspace_ || later_uses_workspace;

  const std::string& name = shared_loop_names_.at(&loop);
  shared_loops_.push_back(
      braced(function_head("static void " + name, parameters), concat(std::move(opening), body)));
  return concat({{fmt::format("#pragma omp parallel num_threads({})", threads_)}},
                parenthesized(name, arguments, ";"));
}

/// What the code just printed takes from around it. Vectors travel by address, and `opening`
/// gets the lines that fetch them.
std::vector<CPrinter::Parameter> CPrinter::captures(Lines& opening) {
  std::vector<Parameter> captured;
  for (const auto& [name, buffer] : module_.buffers) {
    if (!uses_.has(name)) continue;
    const std::string& printed = names_[name];
    if (buffer.space != Space::Private) {
      captured.push_back({pointer_type(name), printed, printed});
      continue;
    }
    const std::string type = type_name(buffer.type == Type::Bool ? Type::U8 : buffer.type, buffer.lanes);
    captured.push_back({type, printed + (buffer.shape.empty() ? "[1]" : array_bounds(buffer, buffer.lanes)),
                        (buffer.shape.empty() ? "&" : "") + printed});
  }
  for (const auto& [name, variable] : uses_.variables) {
    const std::string type = type_name(variable->type, variable->lanes);
    const std::string& printed = names_[name];
    if (variable->lanes == 1) {
      captured.push_back({type, printed, printed});
    } else {
      captured.push_back({"const " + type + "*", "tw_outer_" + printed, "&" + printed});
      opening.push_back({fmt::format("const {0} {1} = *tw_outer_{1};", type, printed)});
    }
  }
  if (uses_workspace_) captured.push_back({"void*", workspace_, workspace_});
  return captured;
}

bool CPrinter::takes_threads() const {
  return !shared_loop_names_.empty();
}

/// Of the main function. Each `argument` is what the entry point passes.
std::vector<CPrinter::Parameter> CPrinter::parameters() {
  const Signature& signature = module_.signature;
  std::vector<Parameter> all;
  for (size_t i = 0; i < signature.arrays.size(); ++i) {
    const std::string& name = signature.arrays[i].name;
    all.push_back({pointer_type(name), names_[name], fmt::format("tw_arrays[{}]", i)});
  }
  for (size_t i = 0; i < signature.scalars.size(); ++i) {
    const std::string type = type_name(signature.scalars[i].type);
    all.push_back(
        {type, names_[signature.scalars[i].name], fmt::format("*(const {}*)(tw_scalars + 8 * {})", type, i)});
  }
  for (size_t i = 0; i < signature.sizes.size(); ++i) {
    const Size& size = signature.sizes[i];
    if (!size.fixed) all.push_back({"int64_t", names_[size.name], fmt::format("tw_sizes[{}]", i)});
  }
  if (needs_workspace(module_)) all.push_back({"void*", workspace_, "tw_workspace"});
  if (takes_threads()) all.push_back({"int", threads_, "tw_threads"});
  return all;
}

Lines CPrinter::main_function(const std::string& qualifier) {
  const Lines body = concat(print(module_.host), fence_after(module_.host));
  Lines opening;
  for (const auto& [name, buffer] : module_.buffers) {
    if (buffer.space == Space::Workspace && uses_.has(name)) append(opening, declaration(name));
  }
  std::set<std::string> used;  // never `threads`, which only pragmas mention
  if (uses_workspace_) used.insert(workspace_);
  for (const auto& [name, buffer] : module_.buffers) {
    if (uses_.has(name)) used.insert(names_[name]);
  }
  for (const auto& [name, variable] : uses_.variables) used.insert(names_[name]);

  std::vector<std::string> declared;
  for (const Parameter& parameter : parameters()) {
    declared.push_back(parameter.type + " " + parameter.name);
    if (!used.contains(parameter.name)) opening.push_back({fmt::format("(void){};", parameter.name)});
  }
  return braced(function_head(qualifier + "void " + names_.function(), declared),
                concat(std::move(opening), body));
}

Lines CPrinter::workspace_function() {
  uses_ = {};
  const bool counts_threads = takes_threads() && !is_integer(module_.worker_bytes, 0);
  const Expr workers = counts_threads ? var("(int64_t)" + threads_) : integer(1);
  const Code total = print(simplify(module_.workspace_bytes + workers * module_.worker_bytes));
  std::vector<std::string> declared;
  Lines body;
  const auto add_parameter = [&](const std::string& type, const std::string& name, bool is_used) {
    declared.push_back(type + " " + name);
    if (!is_used) body.push_back({fmt::format("(void){};", name)});
  };
  for (const Size& size : module_.signature.sizes) {
    if (!size.fixed) add_parameter("int64_t", names_[size.name], uses_.has(size.name));
  }
  if (takes_threads()) add_parameter("int", threads_, counts_threads);
  body.push_back({fmt::format("return {};", converted("size_t", total).text)});
  include("stddef.h");
  return braced(function_head(fmt::format("size_t {}_workspace_bytes", names_.function()), declared), body);
}

Lines CPrinter::entry_point() {
  std::vector<std::string> arguments;
  for (const Parameter& parameter : parameters()) arguments.push_back(parameter.argument);
  const std::vector<std::string> declared{"void* const* tw_arrays", "const char* tw_scalars",
                                          "const int64_t* tw_sizes", "void* tw_workspace", "int tw_threads"};
  return braced(
      parenthesized(fmt::format("void {}", kEntryPoint), declared),
      concat({{"(void)tw_arrays, (void)tw_scalars, (void)tw_sizes, (void)tw_workspace, (void)tw_threads;"}},
             parenthesized(names_.function(), arguments, ";")));
}

std::string CPrinter::usage() const {
  std::string text;
  if (needs_workspace(module_)) {
    text += fmt::format("`{}` is scratch memory of {}_workspace_bytes(...) bytes, best aligned to {}.\n",
                        workspace_, names_.function(), kBufferAlignment);
  }
  if (takes_threads())
    text += fmt::format("`{}` is at least 1. Without OpenMP, one thread does all the work.\n", threads_);
  return text + how_to_compile();
}

Lines CPrinter::openmp_preamble() const {
  if (!takes_threads()) return {};
  const std::string quiet = "#pragma GCC diagnostic ignored \"-Wunknown-pragmas\"\n";
  if (!uses_thread_number_) return lines_of("#ifndef _OPENMP\n" + quiet + "#endif");
  return lines_of("#ifdef _OPENMP\nint omp_get_thread_num(void);\n#else\n#define omp_get_thread_num() 0\n" +
                  quiet + "#endif");
}

SourceCode CPrinter::print_file(bool loadable) {
  std::set<std::string> taken;
  visit(module_.host, [&](const Instruction& instruction) {
    const auto* loop = instruction.as<For>();
    if (loop == nullptr || loop->sharing == For::Sharing::None) return;
    const std::string stem = fmt::format("{}_parallel_{}", names_.function(), names_[loop->name]);
    std::string name = names_.unused(stem);
    for (int copy = 2; !taken.insert(name).second; ++copy)
      name = names_.unused(fmt::format("{}_{}", stem, copy));
    shared_loop_names_[loop] = name;
  });
  include("stdbool.h");
  include("stdint.h");
  const Lines main = main_function(loadable ? "static " : "");
  const Lines sizing = !loadable && needs_workspace(module_) ? workspace_function() : Lines{};
  const Lines entry = loadable ? entry_point() : Lines{};
  std::ranges::reverse(shared_loops_);
  const auto [opening, closing] = instruction_set_pragmas();
  return assemble(
      paragraphs({opening_comment(usage()), compiler_preamble(), includes(), openmp_preamble(), opening,
                  definitions(), paragraphs(shared_loops_), sizing, main, entry, closing}));
}

}  // namespace tw::codegen
