// The math library that HIP brings along, compiled for the host and compared with C's in long double.
#include <cmath>
#include <random>

#include "codegen/hip_math.h"
#include "codegen/tools.h"
#include "runtime/hip_compiler.h"

namespace tw {
namespace {

using Long = long double;

struct Reference {
  const char* name;
  Long (*exact)(Long, Long);
  double reach;  // of the arguments at which it is most interesting
};

#define UNARY(name, reach)                                  \
  {                                                         \
#name, [](Long a, Long) { return std::name(a); }, reach \
  }
const std::vector<Reference> kReferences{UNARY(exp, 750),
                                         UNARY(exp2, 1100),
                                         UNARY(log, 3),
                                         UNARY(log2, 3),
                                         UNARY(log10, 3),
                                         UNARY(sin, 10),
                                         UNARY(cos, 10),
                                         UNARY(tan, 10),
                                         UNARY(asin, 1),
                                         UNARY(acos, 1),
                                         UNARY(atan, 3),
                                         UNARY(sinh, 712),
                                         UNARY(cosh, 712),
                                         UNARY(tanh, 3),
                                         UNARY(erf, 4),
                                         UNARY(erfc, 28),
                                         {"atan2", [](Long a, Long b) { return std::atan2(a, b); }, 3},
                                         {"pow", [](Long a, Long b) { return std::pow(a, b); }, 3}};

double ulps_between(double got, Long exact) {
  const auto nearest = static_cast<double>(exact);
  if (std::isnan(nearest) || std::isnan(got)) return std::isnan(nearest) && std::isnan(got) ? 0 : INFINITY;
  if (std::signbit(got) != std::signbit(nearest)) return INFINITY;
  if (std::isinf(nearest)) return got == nearest ? 0 : INFINITY;
  return static_cast<double>(std::abs(got - exact) /
                             (std::nextafter(std::abs(nearest), INFINITY) - std::abs(nearest)));
}

std::vector<std::pair<double, double>> arguments_within(double reach) {
  const std::vector<double> special{0,      -0.0,  1,      -1,       2,         -3, 0.5,
                                    5e-324, 1e300, -1e308, INFINITY, -INFINITY, NAN};
  std::vector<std::pair<double, double>> all;
  for (const double a : special) {
    for (const double b : special) all.emplace_back(a, b);
  }
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> unit(-1, 1);
  for (int i = 0; i < 10000; ++i) {
    all.emplace_back(reach * unit(random), 700 * unit(random));
    all.emplace_back(2 * unit(random), 2 * unit(random));
    all.emplace_back(std::ldexp(unit(random), static_cast<int>(1023 * unit(random))), unit(random));
    all.emplace_back(i * M_PI_2, i % 40);
  }
  return all;
}

using HipMath = CompilingTest;

TEST_F(HipMath, EveryFunctionIsWithin6Ulp) {
  REQUIRE_TOOL(hip::find_clang(), "clang 17 or later");
  std::string entries;
  for (const Reference& reference : kReferences) {
    const bool takes_two =
        std::string_view(reference.name) == "pow" || std::string_view(reference.name) == "atan2";
    entries += fmt::format("extern \"C\" double try_{0}(double a, double b) {{ return {0}(a{1}); }}\n",
                           reference.name, takes_two ? ", b" : "");
  }
  const std::string source =
      codegen::assemble(codegen::math_stand_ins(codegen::lines_of(entries))).text + entries;
  ASSERT_TRUE(succeeds_silently({hip::find_clang().value(), "-D__device__=", "-ffp-contract=off", "-shared",
                                 "-fPIC", file("math.cpp", source), "-o", file("math.so")}));
  const DynamicLibrary library(file("math.so"));
  for (const auto& [name, exact, reach] : kReferences) {
    const auto ours = library.get<double(double, double)>(fmt::format("try_{}", name).c_str());
    std::tuple<double, double, double> worst;
    for (const auto& [a, b] : arguments_within(reach))
      worst = std::max(worst, {ulps_between(ours(a, b), exact(a, b)), a, b});
    EXPECT_LE(std::get<0>(worst), 6) << name << " of " << std::get<1>(worst) << " and " << std::get<2>(worst);
    RecordProperty(name, fmt::format("{:.2f}", std::get<0>(worst)));
  }
}

}  // namespace
}  // namespace tw
