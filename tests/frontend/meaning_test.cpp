// What kernels compute, by the interpreter.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "frontend/kernels.h"
#include "ir/interpreter.h"
#include "ir/simplify.h"

namespace tw {
namespace {

using Arrays = std::map<std::string, std::vector<float>>;
using Sizes = std::map<std::string, int64_t>;

/// All arrays are f32. Those called `x` hold 1, 2, 3 and so on, and the others start as NaN.
Arrays run(const Program& program, const Sizes& sizes) {
  Arguments arguments;
  for (const Size& size : program.signature.sizes) arguments.sizes.push_back(sizes.at(size.name));
  Arrays arrays;
  for (const ArrayArgument& array : program.signature.arrays) {
    int64_t count = 1;
    for (const Expr& length : array.shape) count *= std::max<int64_t>(evaluate(length, sizes), 0);
    std::vector<float>& data = arrays[array.name] = std::vector<float>(count, NAN);
    if (array.name == "x") std::iota(data.begin(), data.end(), 1.0F);
    arguments.arrays.push_back(data.data());
  }
  interpret(program, arguments);
  return arrays;
}

TEST(Meaning, AnEmptyReductionWritesItsIdentity) {
  const Arrays arrays =
      run(program_of(kGrid + "a[i] = sum(j, x[i,j])\nb[i] = 2*product(j, x[i,j])\nc[i] = max(j, x[i,j])"),
          {{"m", 1}, {"n", 0}});
  EXPECT_EQ(arrays, (Arrays{{"x", {}}, {"a", {0}}, {"b", {2}}, {"c", {-INFINITY}}}));
}

TEST(Meaning, AConditionOfAnInnerDomainEmptiesTheSum) {
  const Program program = program_of(kLine + "domain {[j]: 0<=j<2 and i > 0}\ny[i] = sum(j, x[j])");
  EXPECT_EQ(run(program, {{"n", 2}}).at("y"), (std::vector<float>{0, 3}));
}

TEST(Meaning, StatementsTakeTurnsInASharedLoop) {
  const Program program =
      program_of("domain {[i,j]: 0<=i,j<n}\nx[j,i] = 10*i + j {id=a}\nx[i,j] = 2*x[i,j] {dep=a}");
  EXPECT_EQ(run(program, {{"n", 2}}).at("x"), (std::vector<float>{0, 10, 2, 22}));
}

TEST(Meaning, LoopsRunAsTheBlocksAreWritten) {
  const std::string sweep = "\nx[i+1] = x[i] + x[i+2]\nend";
  EXPECT_EQ(run(program_of(kGrid + "for j, i" + sweep), {{"m", 2}, {"n", 2}}).at("x"),
            (std::vector<float>{1, 9, 13, 4}));
  EXPECT_EQ(run(program_of(kGrid + "for i, j" + sweep), {{"m", 2}, {"n", 2}}).at("x"),
            (std::vector<float>{1, 4, 8, 4}));
}

/// Chains of statements that write and read `t` at random subscripts, in random loops.
class RandomKernels {
 public:
  /// "{declare}" marks the place for the `<>` that makes `t` a temporary.
  std::string next() {
    const int rank = pick(3);
    const int count = 2 + pick(3);
    std::string text = "domain {[i,j,k]: 0<=i,j,k<3}\narg x: f32[3,3]\n";
    for (int number = 0; number < count; ++number) {
      const bool is_last = number == count - 1;
      const std::string inames = one_of({"", "i", "i", "i:j", "i:j", "i:k"});
      std::string value = number == 0 ? "x" + subscripts(2, inames) : "t" + subscripts(rank, inames) + " + 1";
      if (inames.find('k') == std::string::npos && pick(3) == 0) {
        value = number == 0 ? "sum(k, x" + subscripts(2, inames + ":k") + ")"
                            : "sum(k, t" + subscripts(rank, inames + ":k") + ")";
      }
      const std::string target = is_last ? "y" + subscripts(2, inames) : "t" + subscripts(rank, inames);
      text += fmt::format("{}{} = {} {{id=s{}, inames={}, dep=*{}{}}}\n", number == 0 ? "{declare}" : "",
                          target, value, number, inames, number == 0 ? "" : fmt::format("s{}", number - 1),
                          inames.empty() ? "" : one_of({"", "", "", ", if=i != 1", ", if=x[i,0] < 5"}));
    }
    return text;
  }

 private:
  int pick(size_t count) { return static_cast<int>(engine_() % count); }
  std::string one_of(const std::vector<std::string>& choices) { return choices[pick(choices.size())]; }

  std::string subscripts(int rank, const std::string& inames) {
    std::vector<std::string> choices{"0"};
    for (const char iname : inames) {
      if (iname != ':')
        choices.insert(choices.end(), {{iname}, {iname}, {iname}, fmt::format("2-{}", iname)});
    }
    std::vector<std::string> chosen(rank);
    for (std::string& subscript : chosen) subscript = one_of(choices);
    return rank == 0 ? "" : "[" + join(chosen, ",") + "]";
  }

  std::mt19937 engine_{7};
};

// Arguments are never made local, shrunk, or waited for, so they show what a temporary has to hold.
TEST(Meaning, ATemporaryBehavesAsAnArgumentWould) {
  RandomKernels kernels;
  int compared = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const std::string text = kernels.next();
    const size_t declaration = text.find("{declare}");
    const std::string with_argument = std::string(text).replace(declaration, 9, "");
    const std::string with_temporary = std::string(text).replace(declaration, 9, "<> ");
    if (refusal_of(with_argument) != "accepted") continue;
    Program reference = program_of(with_argument);
    // As a global temporary, `t` makes the interpreter refuse kernels that read what was never written.
    reference.temporaries["t"] = {.shape = reference.shape_of("t")};
    std::erase_if(reference.signature.arrays, [](const ArrayArgument& array) { return array.name == "t"; });
    Arrays expected;
    try {
      expected = run(reference, {});
    } catch (const Error&) {
      continue;
    }
    SCOPED_TRACE(with_temporary);
    const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    ASSERT_TRUE(std::ranges::equal(run(program_of(with_temporary), {}).at("y"), expected.at("y"), same));
    ++compared;
  }
  EXPECT_GT(compared, 150);
}

}  // namespace
}  // namespace tw
