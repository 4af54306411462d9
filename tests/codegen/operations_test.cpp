// Every operation on every type, printed, compiled and run on awkward values, against the simulator.
#include <cmath>

#include "codegen/codegen.h"
#include "codegen/modules.h"
#include "codegen/tools.h"
#include "cross/machines.h"
#include "ir/value.h"
#include "opencl/pocl.h"
#include "runtime/c_compiler.h"
#include "runtime/executable.h"
#include "runtime/hip_compiler.h"
#include "runtime/host.h"
#include "runtime/nvrtc.h"
#include "sim/simulator.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

using enum Type;
const std::vector<Type> kAllTypes{Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64};

// Each pair of these meets in every binary operation.
constexpr int64_t kValues = 24;
constexpr int64_t kLength = kValues * kValues;
constexpr std::array<double, kValues> kReals{0,
                                             -0.0,
                                             1,
                                             -1,
                                             0.1,
                                             -2.5,
                                             3,
                                             300.75,
                                             65519.9,
                                             65520,
                                             6e-8,
                                             2.9802322387695312e-8,
                                             1e-40,
                                             3e9,
                                             -3e9,
                                             1e19,
                                             -1e30,
                                             1e300,
                                             INFINITY,
                                             -INFINITY,
                                             NAN,
                                             1.00048828125,
                                             1.00048828125 + 1e-12,
                                             1.00390625 + 1e-12};
constexpr std::array<int64_t, kValues> kIntegers{0,
                                                 1,
                                                 -1,
                                                 2,
                                                 -2,
                                                 3,
                                                 7,
                                                 -7,
                                                 8,
                                                 31,
                                                 32,
                                                 63,
                                                 64,
                                                 127,
                                                 -128,
                                                 255,
                                                 32767,
                                                 -32768,
                                                 INT32_MAX,
                                                 INT32_MIN,
                                                 INT64_MAX,
                                                 INT64_MIN,
                                                 (int64_t{257} << 54) + 1,
                                                 123456789};

Value special_value(Type type, int64_t number) {
  return is_float(type) ? from_double(kReals.at(number), type) : convert({kIntegers.at(number)}, I64, type);
}

std::string array_name(std::string_view role, Type type) {
  return fmt::format("{}_{}", role, name_of(type));
}

std::vector<Expr> integer_cases(const Expr& a, const Expr& b, const std::function<Expr(double)>& number) {
  std::vector<Expr> cases{unary(Op::BitNot, a),
                          binary(Op::ShiftLeft, a, number(5)),
                          binary(Op::ShiftRight, a, number(5)),
                          call(Function::Pow, {a, number(3)}),
                          binary(Op::BitAnd, a + b, binary(Op::BitOr, a, b)),
                          less(unary(Op::BitNot, a), b)};
  for (const Op op : {Op::FloorDiv, Op::Mod})
    append(cases, {binary(op, a, b), binary(op, a, number(8)), binary(op, a, number(3))});
  for (const Op op : {Op::ShiftLeft, Op::ShiftRight, Op::BitXor}) cases.push_back(binary(op, a, b));
  return cases;
}

std::vector<Expr> float_cases(const Expr& a, const Expr& b, const std::function<Expr(double)>& number) {
  std::vector<Expr> cases{binary(Op::Div, a, b * a), a * number(0.1) + b, maximum(number(NAN), a),
                          a + number(1e-40), minimum(a, number(-INFINITY))};
  for (int i = 0; i <= static_cast<int>(Function::Fma); ++i) {
    std::vector<Expr> operands{a, b, a};
    operands.resize(arity_of(static_cast<Function>(i)));
    cases.push_back(call(static_cast<Function>(i), operands));
  }
  return cases;
}

std::vector<Expr> cases_for(Type type, int lanes) {
  const Expr i = var("i");
  const auto input = [&](std::string_view role, Type of) {
    return load(array_name(role, of), of, {i}, lanes);
  };
  const auto widen = [&](const Expr& scalar) { return lanes == 1 ? scalar : broadcast(scalar, lanes); };
  const auto number = [&](double value) { return widen(constant(value, type)); };
  const Expr a = input("a", type);
  const Expr b = input("b", type);
  // Masks of three widths meet here.
  const Expr mixed = binary(Op::Or, binary(Op::And, less(input("a", F64), input("b", F64)), input("b", Bool)),
                            var("named", Bool, lanes));
  std::vector<Expr> cases{select(mixed, a, b), select(less(i, integer(100)), a, number(1))};
  for (const Type to : kAllTypes) cases.push_back(cast(to, a));
  if (lanes > 1) {
    std::vector<Expr> reversed;
    for (int number_of_lane = lanes; number_of_lane-- > 0;) reversed.push_back(lane(b, number_of_lane));
    append(cases, {pack(reversed), load_part(b, floor_div(i, lanes) - 2)});
  }
  if (type == F16 || type == BF16) return cases;
  for (const Op op : {Op::Add, Op::Mul, Op::Min, Op::Max, Op::Less, Op::LessEqual, Op::Equal, Op::NotEqual})
    cases.push_back(binary(op, a, b));
  if (type == Bool)
    return concat(cases, {unary(Op::Not, a), binary(Op::BitXor, a, b), equal(unary(Op::Not, a), b)});
  append(cases, {unary(Op::Neg, unary(Op::Neg, a)), a - (b - a * number(3)), less(a, a + number(1)),
                 maximum(a, number(2)), minimum(number(2), a), call(Function::Abs, {a}),
                 call(Function::Pow, {a, b})});
  return concat(cases, is_float(type) ? float_cases(a, b, number) : integer_cases(a, b, number));
}

/// One row of an output array for each case.
class Operations {
 public:
  Operations(const std::vector<Type>& types, int lanes) {
    for (const Type type : types) {
      for (const Expr& value : cases_for(type, lanes)) {
        if (contains(types, value->type)) add_case(value, lanes);
      }
    }
    for (const Type type : kAllTypes) {
      add_array(module, array_name("a", type), type, {integer(kLength)}, false);
      add_array(module, array_name("b", type), type, {integer(kLength)}, false);
      add_array(module, array_name("out", type), type, {integer(std::ssize(rows_[type])), integer(kLength)},
                true);
    }
  }

  void expect_as_simulated(const std::function<void(const Arguments&)>& run) {
    const Memory expected = results_of([&](const Arguments& arguments) { simulate(module, arguments); });
    const Memory actual = results_of(run);
    for (size_t number = 0; number < kAllTypes.size(); ++number) {
      const Type type = kAllTypes[number];
      for (int64_t at = 0; at < std::ssize(rows_[type]) * kLength; ++at) {
        const Value want = load_element(type, expected[3 * number + 2].data(), at);
        const Value got = load_element(type, actual[3 * number + 2].data(), at);
        const Expr& value = rows_[type][at / kLength];
        if (agree(value, want, got)) continue;
        ADD_FAILURE() << to_string(value) << " at " << at % kLength << " gives " << to_double(got, type)
                      << ", not " << to_double(want, type);
        at = round_up(at + 1, kLength) - 1;
      }
    }
  }

  Module module = empty_module("operations");
  /// What the math functions may differ by, if they come from another library than the simulator's.
  int library_ulps = 0;

 private:
  using Memory = std::vector<std::vector<int64_t>>;

  [[nodiscard]] bool agree(const Expr& value, Value a, Value b) const {
    if (a.integer == b.integer || !is_float(value->type)) return a.integer == b.integer;
    using enum Function;
    const bool has_vector_form =
        contains(std::array{Exp, Exp2, Log, Log2, Sin, Cos, Tanh, Erf}, value->function);
    const bool is_approximated = value->op == Op::Call && value->lanes > 1 && has_vector_form;
    const bool is_from_another_library =
        value->op == Op::Call &&
        ((value->function >= Exp && value->function <= Erfc) || value->function == Pow);
    const int ulps = is_approximated ? 3 : is_from_another_library ? library_ulps : 0;
    // The bits of floats of one sign count their steps.
    const auto steps = [&](Value number) {
      return value->type == F64 ? number.integer : std::bit_cast<int32_t>(static_cast<float>(number.real()));
    };
    if (ulps > 0 && std::isfinite(a.real()) && std::isfinite(b.real()))
      return std::signbit(a.real()) == std::signbit(b.real()) && std::abs(steps(a) - steps(b)) <= ulps;
    const bool may_pick_either_zero = value->op == Op::Min || value->op == Op::Max;
    return (std::isnan(a.real()) && std::isnan(b.real())) || (may_pick_either_zero && a.real() == b.real());
  }

  void add_case(const Expr& value, int lanes) {
    const Expr i = var("i");
    Store store{array_name("out", value->type), {integer(std::ssize(rows_[value->type])), i}, value};
    if (value->op == Op::LoadPart) store.lane_count = integer(20) - floor_div(i, lanes);
    rows_[value->type].push_back(value);
    const Let mask{"named", less(load("a_i16", I16, {i}, lanes), load("b_i16", I16, {i}, lanes))};
    module.host.emplace_back(loop("i", integer(kLength), {mask, store}, lanes));
  }

  Memory results_of(const std::function<void(const Arguments&)>& run) {
    Memory memory;
    Arguments arguments;
    for (const ArrayArgument& array : module.signature.arrays) {
      void* data =
          memory.emplace_back(kLength * (array.written ? rows_[array.type].size() : 1), 0x0101010101010101)
              .data();
      for (int64_t i = 0; i < kLength && !array.written; ++i) {
        store_element(array.type, data, i,
                      special_value(array.type, array.name[0] == 'a' ? i % kValues : i / kValues));
      }
      arguments.arrays.push_back(data);
    }
    run(arguments);
    return memory;
  }

  std::map<Type, std::vector<Expr>> rows_;
};

struct Configuration {
  const char* compiler;
  const char* machine;
  int lanes;
  std::vector<Type> types;
};

class CpuOperations : public CompilingTest, public testing::WithParamInterface<Configuration> {};

TEST_P(CpuOperations, CompileWithoutWarningsAndAgreeWithTheSimulator) {
  const auto& [compiler, machine, lanes, types] = GetParam();
  REQUIRE_TOOL(find_program(compiler), "gcc or clang");
  const Target target = resolve_target(std::string("cpu:") + machine);
  if (target.cpu.instruction_set == InstructionSet::X86 &&
      !missing_features(parse_target("cpu:avx2").cpu).empty())
    GTEST_SKIP() << "this is no recent x86";
  REQUIRE_TOOL(!is_foreign(target.cpu) || can_emulate(target), "qemu-user with a cross compiler");
  Operations operations(types, lanes);
  operations.library_ulps = is_foreign(target.cpu) ? 3 : 0;
  if (!missing_features(target.cpu).empty() && target.runner.empty()) {
    const std::string source = file("operations.c", emit_source(operations.module, target).text);
    const ProcessResult result = run_process(
        {compiler, "-O1", "-Wall", "-Wextra", "-Werror", "-c", source, "-o", file("operations.o")});
    ASSERT_EQ(result.status, 0) << result.output;
    GTEST_SKIP() << "compiled, but this processor cannot run " << machine;
  }
  const ScopedVariable strict("CC", std::string(compiler) + " -Wall -Wextra -Werror");
  const std::string cross_variable = "CC_" + target.cpu.architecture;
  const ScopedVariable strict_cross(cross_variable.c_str(),
                                    join(c_compiler_for(target.cpu), " ") + " -Wall -Wextra -Werror");
  const std::unique_ptr<Executable> executable = build_module(operations.module, target);
  operations.expect_as_simulated([&](const Arguments& arguments) { executable->run(arguments, nullptr); });
}

// The types that have intrinsics get every width of register.
const std::vector<Type> kWordTypes{Bool, I32, U32, I64, U64, F32, F64};
const std::vector<Type> kNarrowTypes{Bool, U8, I32, F16, F32, F64};
const std::vector<Configuration> kConfigurations{
    {"gcc", "portable", 1, kAllTypes},  {"clang", "portable", 1, kAllTypes},
    {"gcc", "portable", 4, kAllTypes},  {"gcc", "avx2", 8, kWordTypes},
    {"gcc", "avx2", 4, kWordTypes},     {"clang", "avx2", 8, kAllTypes},
    {"clang", "avx2", 2, kWordTypes},   {"gcc", "avx512", 16, kWordTypes},
    {"clang", "avx512", 8, kWordTypes}, {"gcc", "neon", 4, kNarrowTypes},
    {"clang", "rvv", 4, kNarrowTypes}};

INSTANTIATE_TEST_SUITE_P(, CpuOperations, testing::ValuesIn(kConfigurations), [](const auto& test) {
  return fmt::format("{}_{}_{}", test.param.compiler, test.param.machine, test.param.lanes);
});

/// The loops over the values become one, which is the kernel of one thread.
Module as_one_gpu_thread(Module module) {
  For all = *module.host.front().as<For>();
  for (size_t i = 1; i < module.host.size(); ++i) all.body.push_back(module.host[i].as<For>()->body.back());
  all.unroll = 1;
  module.kernels = {{.name = "all", .body = {all}}};
  module.host = {Launch{"all", integer(1)}};
  return module;
}

class OperationsOnHost : public CompilingTest {
 protected:
  /// Compiles the GPU's source as C++, after `preamble`, and calls its kernel as a function.
  void check(Operations operations, const char* target, const std::string& preamble,
             const std::vector<std::string>& compiler, int library_ulps) {
    std::string source =
        preamble + loadable_source(as_one_gpu_thread(operations.module), parse_target(target));
    source +=
        R"(struct Untyped { void* address; template <typename T> operator T*() { return (T*)address; } };
extern "C" void enter(Untyped* arrays) { all_kernel(arrays[0])";
    for (size_t i = 1; i < operations.module.signature.arrays.size(); ++i)
      source += fmt::format(", arrays[{}]", i);
    ASSERT_TRUE(
        succeeds_silently(concat(compiler, {"-std=c++20", "-shared", "-fPIC",
                                            file("host.cpp", source + "); }\n"), "-o", file("host.so")})));
    const auto enter = DynamicLibrary(file("host.so")).get<void(void* const*)>("enter");
    operations.library_ulps = library_ulps;
    operations.expect_as_simulated([&](const Arguments& arguments) { enter(arguments.arrays.data()); });
  }
};

using CudaOperations = OperationsOnHost;
using HipOperations = OperationsOnHost;
using OpenClOperations = OnOpenCl;

TEST_F(CudaOperations, CompileWithoutWarnings) {
  REQUIRE_TOOL(open_nvidia_library("nvrtc"), "NVRTC");
  const Module module = Operations(kAllTypes, 1).module;
  const Cubin cubin = compile_cuda(as_one_gpu_thread(module), parse_target("cuda:sm_75"));
  EXPECT_FALSE(has_text(cubin.report.messages, "warning"));
}

// Apart from f16, whose conversions are PTX, scalar CUDA for sm_75 is also C++.
TEST_F(CudaOperations, AgreeWithTheSimulatorWhenCompiledForTheHost) {
  std::vector<Type> types = kAllTypes;
  std::erase(types, F16);
  const std::string preamble = R"(#include <bit>
#include <math.h>
#define __global__
#define __host__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __int_as_float std::bit_cast<float>
#define __uint_as_float std::bit_cast<float>
)";
  check(Operations(types, 1), "cuda:sm_75", preamble, {"c++"}, 0);
}

TEST_F(HipOperations, CompileWithoutRocmOrWarningsAndAgreeWithTheSimulatorOnTheHost) {
  REQUIRE_TOOL(hip::find_clang(), "clang 17 or later");
  const Operations operations(kAllTypes, 1);
  const Module module = as_one_gpu_thread(operations.module);
  EXPECT_FALSE(has_text(hip::compile_with_clang(module, parse_target("hip:gfx942")).messages, "warning"));
  check(operations, "hip:gfx942", "",
        {hip::find_clang().value(), "-Wno-attributes", "-Damdgpu_flat_work_group_size(...)="}, 6);
}

// The OpenCL C specification, "Relative Error as ULPs", allows `pow` and `erf` the most.
TEST_F(OpenClOperations, AgreeWithTheSimulator) {
  Operations operations(kAllTypes, 1);
  const std::unique_ptr<Executable> executable = built(as_one_gpu_thread(operations.module));
  operations.library_ulps = 16;
  operations.expect_as_simulated([&](const Arguments& arguments) { executable->run(arguments, nullptr); });
}

}  // namespace
}  // namespace tw
