// Stores that pass the caches by, and atomic ones, in C.
#include <cmath>

#include "codegen/codegen.h"
#include "codegen/modules.h"
#include "cross/machines.h"
#include "ir/value.h"
#include "runtime/executable.h"

namespace tw {
namespace {

using Stores = OnMachine;

/// y[r,i] = x[i], by all threads. Rows of odd length start at every alignment.
Module streaming_rows(int lanes) {
  const auto [n, r, i] = std::array{var("n"), var("r"), var("i")};
  Module module = empty_module("rows", {{"m"}, {"n"}});
  add_array(module, "x", Type::F32, {n}, false);
  add_array(module, "y", Type::F32, {var("m"), n}, true);
  const Expr x = f32_at("x", {i}, lanes);
  const Store whole{.buffer = "y", .subscripts = {r, i}, .value = x, .streams = true};
  Store part = whole;
  part.value = load_part(x, part.lane_count = n - i);
  module.host = {
      shared(loop("r", var("m"), {loop("i", n, {If{less(i, integer(lanes)), {whole}, {part}}}, lanes)}))};
  return module;
}

TEST_P(Stores, StreamToAnyAddressAndEndWithAFence) {
  constexpr int64_t kRows = 32;
  constexpr int64_t kColumns = 53;
  const Module module = streaming_rows(target.cpu.vector_bytes / 4);
  Floats x = counting(kColumns);
  Floats y(kRows * kColumns);
  build_module(module, target)->run({.sizes = {kRows, kColumns}, .arrays = {x.data(), y.data()}}, nullptr);
  for (int64_t at = 0; at < std::ssize(y); ++at) ASSERT_EQ(y[at], x[at % kColumns]) << at;

  const bool is_x86 = target.cpu.instruction_set == InstructionSet::X86;
  const std::string source = emit_source(module, target).text;
  EXPECT_TRUE(has_text(source, is_x86 ? "_mm_stream_si128" : "__builtin_nontemporal_store"));
  const std::string fence = is_x86 ? "_mm_sfence();\n}" : "(__ATOMIC_SEQ_CST);\n}";
  EXPECT_LT(source.find(fence), source.rfind(fence)) << "each thread has one, and so has the function";
}

TEST_P(Stores, AtomicsLoseNoUpdateAndIgnoreNan) {
  constexpr int64_t kCount = 100'000;
  const std::vector types{Type::I32, Type::U32, Type::I64, Type::U64, Type::F32, Type::F64};
  const Expr i = var("i");
  Module module = empty_module("folds");
  std::vector<std::array<int64_t, 3>> cells(types.size());
  Arguments arguments;
  Block updates;
  for (const Type type : types) {
    const std::string name = fmt::format("y_{}", name_of(type));
    add_array(module, name, type, {integer(3)}, true);
    void* data = arguments.arrays.emplace_back(cells[arguments.arrays.size()].data());
    for (const int cell : {1, 2})
      store_element(type, data, cell, from_double(is_float(type) ? NAN : 9, type));
    Expr value = cast(type, i + 5);
    if (is_float(type)) value = select(equal(floor_mod(i, 2), integer(0)), real(NAN, type), value);
    updates.emplace_back(
        Store{.buffer = name, .subscripts = {integer(0)}, .value = constant(3, type), .atomic = Op::Add});
    updates.emplace_back(
        Store{.buffer = name, .subscripts = {integer(1)}, .value = value, .atomic = Op::Min});
    updates.emplace_back(
        Store{.buffer = name, .subscripts = {integer(2)}, .value = value, .atomic = Op::Max});
  }
  module.host = {shared(loop("i", integer(kCount), updates))};
  build_module(module, target)->run(arguments, nullptr);
  for (size_t number = 0; number < types.size(); ++number) {
    const Type type = types[number];
    const auto cell = [&](int at) { return to_double(load_element(type, cells[number].data(), at), type); };
    EXPECT_EQ(std::tuple(cell(0), cell(1), cell(2)),
              std::tuple(3 * kCount, is_float(type) ? 6 : 5, kCount + 4))
        << name_of(type);
  }
}

INSTANTIATE_TEST_SUITE_P(, Stores, every_machine(), machine_name);

}  // namespace
}  // namespace tw
