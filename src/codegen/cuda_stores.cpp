// CudaPrinter: atomic, streaming and remote stores.
#include <fmt/core.h>

#include "codegen/cuda_printer.h"

namespace tw::codegen {

// With its result unused, each becomes `red`. ptxas makes a loop of those that shared memory lacks.
std::optional<Code> CudaPrinter::native_atomic(const Store& store, const Code& cell, const Code& value) {
  const Type type = store.value->type;
  if (store.atomic == Op::Add)
    return invocation("atomicAdd",
                      {type == Type::I64 ? converted(type_name(Type::U64) + "*", cell) : cell, value});
  if (is_float(type)) return std::nullopt;
  return invocation(store.atomic == Op::Min ? "atomicMin" : "atomicMax", {cell, value});
}

// __stcs is st.global.cs. It takes only CUDA's own types, so a vector goes as words of the same size.
Code CudaPrinter::streaming_store(const Store& store) {
  const Type type = store.value->type;
  const int lanes = store.value->lanes;
  const std::vector<Code> arguments{destination(store), print(store.value)};
  if (lanes == 1) return invocation("__stcs", arguments);
  const int bytes = lanes * bytes_of(type);
  const std::string words =
      bytes > 4 ? fmt::format("uint{}", bytes / 4) : type_name(integer_type(bytes, false));
  const std::string name = fmt::format("tw_{}_stream", short_name(type, lanes));
  define_function(name, fmt::format("void {0}({1}* cell, {1} value)", name, type_name(type, lanes)),
                  fmt::format("__stcs(({0}*)cell, *({0}*)&value);", words));
  return invocation(name, arguments);
}

Code CudaPrinter::remote_store(const Store& store) {
  const Type type = store.value->type;
  const std::string name = fmt::format("tw_{}_store_in_block", short_name(type, store.value->lanes));
  define_function(
      name,
      fmt::format("void {0}({1}* cell, {1} value, int rank)", name, type_name(type, store.value->lanes)),
      R"(asm("mapa.u64 %0, %0, %1;" : "+l"(cell) : "r"(rank));
*cell = value;)");
  return invocation(name, {destination(store), print(store.value), print(store.rank)});
}

}  // namespace tw::codegen
