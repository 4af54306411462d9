#include "codegen/header.h"

#include <array>

#include "codegen/code.h"
#include "codegen/names.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

struct HeaderParameter {
  std::string type;
  std::string name;
};
using HeaderParameters = std::vector<HeaderParameter>;

std::string standard_type(Type type) {
  if (type == Type::Bool) return "bool";
  if (type == Type::F32 || type == Type::F64) return type == Type::F32 ? "float" : "double";
  return fmt::format("{}int{}_t", is_unsigned(type) || is_half(type) ? "u" : "", 8 * bytes_of(type));
}

Lines declared(const std::string& start, const HeaderParameters& parameters, std::string_view end = "") {
  std::vector<std::string> items;
  for (const auto& [type, name] : parameters) items.push_back(type + " " + name);
  return parenthesized(start, items.empty() ? std::vector<std::string>{"void"} : items, end);
}

Lines called(const std::string& start, const HeaderParameters& parameters) {
  std::vector<std::string> items;
  for (const HeaderParameter& parameter : parameters) items.push_back(parameter.name);
  return parenthesized(start, items, ";");
}

class HeaderPrinter {
 public:
  HeaderPrinter(const Module& module, const Target& target)
      : module_(module), target_(target), names_(module), function_(names_.function()) {
    const Signature& signature = module.signature;
    for (const ArrayArgument& array : signature.arrays) {
      const std::string element = standard_type(array.type == Type::Bool ? Type::U8 : array.type);
      given_.push_back({fmt::format("{}{}*", array.written ? "" : "const ", element), parameter(array.name)});
    }
    for (const ScalarArgument& scalar : signature.scalars)
      given_.push_back({standard_type(scalar.type), parameter(scalar.name)});
    for (const Size& size : signature.sizes) {
      if (!size.fixed) sizing_.push_back({"int64_t", parameter(size.name)});
    }
    append(given_, sizing_);

    last_ = target.is_gpu ? HeaderParameter{"cudaStream_t", names_.unused("stream")}
                          : HeaderParameter{"int", names_.unused("threads")};
    all_ = given_;
    if (needs_workspace(module)) all_.push_back({"void*", workspace_});
    if (takes_threads()) sizing_.push_back(last_);
    if (takes_threads() || target.is_gpu) all_.push_back(last_);
  }

  [[nodiscard]] std::string print() const {
    const std::string includes =
        fmt::format("#include <stdbool.h>\n#include <stdint.h>\n#include <stdlib.h>{}",
                    target_.is_gpu ? "\n\n#include <cuda_runtime_api.h>" : "");
    return assemble(paragraphs({concat(opening_comment(), {{"#pragma once"}}), lines_of(includes),
                                lines_of("#ifdef __cplusplus\nextern \"C\" {\n#endif"), declarations(),
                                target_.is_gpu ? run_on_gpu() : run_on_cpu(),
                                lines_of("#ifdef __cplusplus\n}\n#endif")}))
        .text;
  }

 private:
  /// The source may undefine a macro such as `N`, but a header has to leave it be. Nor may a parameter hide
  /// what NAME_run calls.
  std::string parameter(const std::string& name) {
    std::string printed = names_[name];
    const bool may_be_macro = std::ranges::none_of(printed, [](char letter) { return letter >= 'a'; });
    const std::array<std::string, 4> used{"free", "aligned_alloc", function_, function_ + "_workspace_bytes"};
    if (!may_be_macro && !contains(used, printed)) return printed;
    do {
      printed = names_.unused(printed + "_");
    } while (!renamed_.insert(printed).second);
    return printed;
  }

  [[nodiscard]] bool takes_threads() const {
    bool is_shared = false;
    visit(module_.host, [&](const Instruction& instruction) {
      const auto* loop = instruction.as<For>();
      is_shared = is_shared || (loop != nullptr && loop->sharing != For::Sharing::None);
    });
    return is_shared;
  }

  /// That of the source, which gives the shapes and the assumptions.
  [[nodiscard]] Lines opening_comment() const {
    const std::string source = emit_source(module_, target_).text;
    return lines_of(source.substr(0, source.find("\n\n")));
  }

  [[nodiscard]] Lines declarations() const {
    Lines lines;
    if (needs_workspace(module_)) lines = declared("size_t " + function_ + "_workspace_bytes", sizing_, ";");
    return concat(lines, declared((target_.is_gpu ? "cudaError_t " : "void ") + function_, all_, ";"));
  }

  [[nodiscard]] Lines run_function(const std::string& result, const std::string& comment, Lines body) const {
    const Lines head =
        declared(fmt::format("static inline {} {}_run", result, function_), concat(given_, {last_}));
    return concat(
        lines_of("// The same with any schedule, since it sees to the scratch memory itself.\n// " + comment),
        braced(head, std::move(body)));
  }

  [[nodiscard]] Lines count_bytes() const {
    return called(fmt::format("const size_t tw_bytes = {}_workspace_bytes", function_), sizing_);
  }

  [[nodiscard]] Lines run_on_cpu() const {
    Lines body = called(function_, all_);
    if (needs_workspace(module_)) {
      const Lines allocation =
          lines_of(fmt::format("void* const {0} = aligned_alloc({1}, tw_bytes + {1});\nif (!{0}) return -1;",
                               workspace_, kBufferAlignment));
      body =
          concat(concat(count_bytes(), allocation), concat(body, {{fmt::format("free({});", workspace_)}}));
    }
    const std::string threads = takes_threads() ? "if ({0} < 1) return -1;" : "(void){0};";
    body.insert(body.begin(), {fmt::format(fmt::runtime(threads), last_.name)});
    body.push_back({"return 0;"});
    return run_function(
        "int", fmt::format("`{}` is at least 1. Returns 0, or -1 if it could not run.", last_.name), body);
  }

  [[nodiscard]] Lines run_on_gpu() const {
    const std::string comment = "That comes from the device's memory pool, in the stream's order.";
    if (!needs_workspace(module_))
      return run_function("cudaError_t", comment, called("return " + function_, all_));
    const Lines before = lines_of(fmt::format(R"(void* {0} = NULL;
cudaError_t tw_error = cudaMallocAsync(&{0}, tw_bytes + {2}, {1});
if (tw_error != cudaSuccess) return tw_error;)",
                                              workspace_, last_.name, kBufferAlignment));
    const Lines after = lines_of(fmt::format(R"(const cudaError_t tw_freed = cudaFreeAsync({0}, {1});
return tw_error != cudaSuccess ? tw_error : tw_freed;)",
                                             workspace_, last_.name));
    return run_function(
        "cudaError_t", comment,
        concat(concat(count_bytes(), before), concat(called("tw_error = " + function_, all_), after)));
  }

  const Module& module_;
  const Target& target_;
  const Names names_;
  const std::string function_;
  const std::string workspace_ = names_.unused("workspace");
  std::set<std::string> renamed_;
  HeaderParameters given_;   // the arrays, scalars and sizes
  HeaderParameters all_;     // of the emitted function
  HeaderParameters sizing_;  // of NAME_workspace_bytes
  HeaderParameter last_;     // the stream, or the count of threads
};

}  // namespace
}  // namespace tw::codegen

namespace tw {

std::string emit_header(const Module& module, const Target& target) {
  if (target.is_gpu && target.gpu.dialect != Dialect::Cuda)
    fail("there are headers for C and CUDA, but not for {}", to_string(target));
  return codegen::HeaderPrinter(module, target).print();
}

}  // namespace tw
