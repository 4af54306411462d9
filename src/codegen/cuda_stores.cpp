// CudaPrinter: atomic and streaming stores.
#include "codegen/cuda_printer.h"

namespace tw::codegen {

// With its result unused, each becomes `red`. ptxas makes a loop of those that shared memory lacks.
Code CudaPrinter::atomic_store(const Store& store) {
  const Type type = store.value->type;
  Code cell = prefix("&", access(SourceMark::Kind::Write, store.buffer, store.subscripts));
  uses_.read.insert(store.buffer);
  const Code value = print(store.value);
  if (store.atomic == Op::Add) {
    if (type == Type::I64) cell = converted(type_name(Type::U64) + "*", cell);
    return invocation("atomicAdd", {cell, value});
  }
  const bool is_min = store.atomic == Op::Min;
  if (is_float(type)) return invocation(helper(is_min ? "atomic_min" : "atomic_max", type), {cell, value});
  return invocation(is_min ? "atomicMin" : "atomicMax", {cell, value});
}

bool CudaPrinter::streams(const Store& store) const {
  const Space space = module_.buffers.at(store.buffer).space;
  return store.streams && (space == Space::Argument || space == Space::Workspace);
}

// __stcs is st.global.cs. It takes only CUDA's own types, so a value goes as words of the same size.
Code CudaPrinter::streaming_store(const Store& store) {
  const Type type = store.value->type;
  const int lanes = store.value->lanes;
  const Code cell = prefix("&", access(SourceMark::Kind::Write, store.buffer, store.subscripts));
  if (lanes == 1) return invocation("__stcs", {cell, print(store.value)});
  const int bytes = lanes * bytes_of(type);
  const std::string words =
      bytes > 4 ? fmt::format("uint{}", bytes / 4) : type_name(integer_type(bytes, false));
  const std::string name = fmt::format("tw_{}_stream", short_name(type, lanes));
  define_function(
      name, fmt::format("void {}({}* cell, {} value)", name, storage_name(type), type_name(type, lanes)),
      fmt::format("__stcs(({0}*)cell, *({0}*)&value);", words));
  return invocation(name, {cell, print(store.value)});
}

}  // namespace tw::codegen
