// The vector forms of exp, exp2 and tanh, against the C library in f64.
#include <bit>
#include <cfloat>

#include "attention/attention.h"

namespace tw {
namespace {

// Floats from all over the range, more from where the functions are not constant, and the edges of that.
std::vector<float> arguments_to_try() {
  std::vector<float> all{0.0F, -0.0F, INFINITY, -INFINITY, NAN, FLT_MAX, -FLT_MAX};
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 100003)
    all.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  for (int step = -80000; step <= 80000; ++step) all.push_back(static_cast<float>(step) / 499);
  for (const float edge :
       {-150.0F, -149.0F, -127.0F, -126.0F, 128.0F, 88.72284F, -87.33655F, -103.97208F, 0.625F})
    append(all, {std::nextafter(edge, -INFINITY), edge, std::nextafter(edge, INFINITY)});
  return all;
}

class VectorFunctions : public CompilingTest, public testing::WithParamInterface<std::string> {};

TEST_P(VectorFunctions, AreGoodToThreeUlp) {
  Target target;
  try {
    target = resolve_target("cpu:" + GetParam());
    build(kernel_from("domain {[i]: 0<=i<n}\ny[i] = 0"), target);
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  Program program =
      apply_schedule(kernel_from("domain {[i]: 0<=i<n}\ny[0,i] = exp(x[i]) {id=a}\ny[1,i] = exp2(x[i])\n"
                                 "y[2,i] = tanh(x[i])\ny[3,i] = sin(x[i])"),
                     schedule_from(fmt::format("vectorize i {}", target.cpu.vector_bytes / 4)));
  // No kernel can call it by name.
  for_each_statement(program.body, [](Statement& statement) {
    if (statement.value->function == Function::Sin)
      statement.value = call(Function::Exp2Flushed, statement.value->operands);
  });
  std::vector<float> x = arguments_to_try();
  std::vector<float> y(4 * x.size());
  Arguments arguments{.sizes = {std::ssize(x)}};
  for (const ArrayArgument& array : program.signature.arrays)
    arguments.arrays.push_back(array.written ? y.data() : x.data());
  build(program, target)->run(arguments, nullptr);

  for (size_t at = 0; at < y.size(); ++at) {
    const size_t function = at / x.size();
    const double argument = x[at % x.size()];
    const double exact = function == 0   ? std::exp(argument)
                         : function == 2 ? std::tanh(argument)
                                         : std::exp2(argument);
    const auto wanted = static_cast<float>(exact);
    if (std::isnan(wanted) ? std::isnan(y[at])
                           : std::bit_cast<uint32_t>(y[at]) == std::bit_cast<uint32_t>(wanted))
      continue;
    if (function == 3 && exact < FLT_MIN && y[at] == 0) continue;
    const double ulp = std::nextafter(std::abs(wanted), INFINITY) - std::abs(wanted);
    ASSERT_TRUE(argument != 0 && std::abs(y[at] - exact) <= 3 * ulp)
        << "function " << function << " of " << argument << " is " << y[at] << ", not " << exact;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, VectorFunctions, testing::Values("portable", "avx2", "avx512"),
                         [](const auto& tested) { return tested.param; });

}  // namespace
}  // namespace tw
