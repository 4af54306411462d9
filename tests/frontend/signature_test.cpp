// Inferred types and shapes, and the syntax that leads to them.
#include "frontend/kernels.h"

namespace tw {
namespace {

std::string type_of(const std::string& value) {
  const DataTypes types{{"s", Type::F32}, {"d", Type::F64},   {"h", Type::BF16},
                        {"k", Type::I32}, {"big", Type::I64}, {"b", Type::I8},
                        {"ub", Type::U8}, {"u", Type::U32},   {"ul", Type::U64}};
  return std::string(name_of(program_of(kLine + "y[i] = " + value, types).type_of("y")));
}

std::string value_of(const std::string& text) {
  return to_string(program_of(text).body.back().statement()->value);
}

TEST(Types, PromoteAsInNumPy) {
  const std::vector<std::pair<std::string, std::string>> cases{{"s*k", "f32"},
                                                               {"s*big", "f64"},
                                                               {"s*u", "f64"},
                                                               {"b + ub", "i16"},
                                                               {"k + u", "i64"},
                                                               {"b + b", "i8"},
                                                               {"b + 1", "i32"},
                                                               {"ul*31 + 7", "u64"},
                                                               {"ul >> k", "u64"},
                                                               {"k/2", "f64"},
                                                               {"i + n", "i32"},
                                                               {"i*3000000000", "i64"},
                                                               {"s < d", "bool"},
                                                               {"(s < d) + (s < d)", "i32"},
                                                               {"h", "f32"},
                                                               {"h*h", "f32"},
                                                               {"sqrt(k)", "f32"},
                                                               {"abs(big)", "i64"},
                                                               {"k**2", "i32"},
                                                               {"fmax(k, k)", "f32"},
                                                               {"(s < d) & (d < s)", "bool"}};
  for (const auto& [value, type] : cases) EXPECT_EQ(type_of(value), type) << value;
}

TEST(Types, BareLiteralsTakeTheTypeThatTheyMeet) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"0.1*s", "f32"}, {"s + 0.1*i", "f32"}, {"0.1*h", "f32"},
      {"0.1*d", "f64"}, {"0.1d*s", "f64"},    {"0.1*i", "f64"},
      {"0.5*i", "f32"}, {"0.1f*i", "f32"},    {"0.1 if s > 0 else 0", "f32"}};
  for (const auto& [value, type] : cases) EXPECT_EQ(type_of(value), type) << value;
  const Program program = program_of("y = sqrt(2.0)*d", {{"d", Type::F64}});
  EXPECT_EQ(program.body[0].statement()->value[0], call(Function::Sqrt, {real(2, Type::F64)}));
}

TEST(Types, OfTemporariesIgnoreTheirHalfInferredState) {
  const std::string mean =
      kLine + "y = t/n {dep=add}\nt = t + v {id=add, dep=zero}\n<> t = 0 {id=zero}\n<> v = x[i]";
  EXPECT_EQ(arrays_of(mean), "f32 x[n], f32 y");
}

TEST(Types, StorageTypesAreCopiedUnchanged) {
  EXPECT_TRUE(has(tree_of(kLine + "arg x, y: bf16\ny[i] = x[i]"), "y[i] = x[i]\n"));
  EXPECT_TRUE(has(tree_of(kLine + "arg x, y: f16\ny[i] = x[i] + 1"), "y[i] = f16(f32(x[i]) + 1)\n"));
}

TEST(Types, UntypedInputsAreIntegersOnlyWhereTheyMustBe) {
  EXPECT_EQ(arrays_of(kLine + "<> j = p[i] + (1 if w[i] > 0 else 0)\ny[i] = x[j]*(q[i] % 2)"),
            "i32 p[n], f32 w[n], f32 x[x_length], i32 q[n], f32 y[n]");
}

TEST(Types, DataCountsOnlyWhereNothingIsDeclared) {
  const std::string text = kLine + "arg a: f32\ny[i] = a[i]*x[i]*scale";
  EXPECT_EQ(arrays_of(text, {{"a", Type::F64}, {"x", Type::F64}}), "f32 a[n], f64 x[n], f64 y[n]");
  EXPECT_EQ(parse_kernel({"k.tw", text}).untyped_inputs, (std::vector<std::string>{"x", "scale"}));
}

TEST(Shapes, AreOneMoreThanTheLargestSubscript) {
  EXPECT_EQ(arrays_of(kLine + "y[i] = x[2*i+1] + x[i] + z[n-i]"), "f32 x[2*n], f32 z[n + 1], f32 y[n]");
  EXPECT_EQ(arrays_of("domain {[i,j]: 0<=j<i<n}\ny[i+j] = x[j]"), "f32 x[n - 1], f32 y[2*n - 2]");
  EXPECT_EQ(arrays_of(kLine + "y[i] = x[i//2]"), "f32 x[(n + 1) // 2], f32 y[n]");
  EXPECT_EQ(arrays_of(kGrid + "assume m <= n\ny[i] = x[i]\nz[j] = x[j]"), "f32 x[n], f32 y[m], f32 z[n]");
}

TEST(Shapes, AnUnknownLengthIsANewSizeThatCoversTheAffineSubscripts) {
  const Signature signature = program_of(kLine + "y[i] = x[i] + x[p[i]]").signature;
  EXPECT_EQ(signature.sizes.back().name, "x_length");
  EXPECT_EQ(to_string(conjunction(signature.assumptions)), "n <= x_length");
}

TEST(Signature, HasInputsFirstAndTellsSizesFromScalars) {
  const Signature signature =
      program_of(kGrid + "assume skip >= 0\narg b: f32\nc[i,j] += w*a[i+skip]*b[j]").signature;
  std::vector<std::string> names;
  for (const Size& size : signature.sizes) names.push_back(size.name);
  for (const ScalarArgument& scalar : signature.scalars) names.push_back("scalar " + scalar.name);
  for (const ArrayArgument& array : signature.arrays) {
    names.push_back(array.name + (array.read ? " in" : "") + (array.written ? " out" : ""));
  }
  EXPECT_EQ(join(names, ", "), "m, n, skip, scalar w, b in, a in, c in out");
}

TEST(Syntax, OperatorsGroupAsInPython) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a*b % c", "(a*b) % c"},
      {"a*b // c", "(a*b) // c"},
      {"not a < b", "not (a < b)"},
      {"a < b <= c", "a < b and b <= c"},
      {"a & b == c", "(a & b) == c"},
      {"a | b ^ c", "a | (b ^ c)"},
      {"maximum(a if b else c, a)", "maximum((a if b else c), a)"}};
  for (const auto& [bare, plain] : cases) {
    EXPECT_EQ(program_of("y = " + bare).body[0].statement()->value,
              program_of("y = " + plain).body[0].statement()->value);
    EXPECT_TRUE(has(join(parse_kernel({"k.tw", "y = " + bare}).warnings, ""), "but Loopy reads")) << bare;
    EXPECT_EQ(join(parse_kernel({"k.tw", "y = " + plain}).warnings, ""), "");
  }
}

TEST(Syntax, OtherSpellingsMeanTheSame) {
  EXPECT_EQ(value_of("y = if(c > 0, a, b)"), value_of("y = a if c > 0 else b"));
  EXPECT_EQ(value_of("y = -a**-b**2"), value_of("y = -pow(a, -pow(b, 2))"));
  EXPECT_EQ(value_of("y = 0x10 + .5e1*a"), value_of("y = 16 + 5.*a"));
  EXPECT_EQ(tree_of(kGrid + "y = reduce(max, [i,j], x[i,j])"), tree_of(kGrid + "y = max((i,j), x[i,j])"));
  EXPECT_EQ(tree_of("domain [n] -> {[f]: n > 2f >= 0}\ny[f] = 1"),
            tree_of("domain {[f]: 0 <= f && 2*f < n}\ny[f] = 1"));
}

TEST(Syntax, LayoutMeansNothing) {
  EXPECT_EQ(tree_of("\xEF\xBB\xBF# caf\xC3\xA9\r\n\tdomain{ [ i ] :\r\n 0<=i<n }\r\n\r\nfor i:\r\ny [ i ]=( "
                    "x[i]  # a\r\n+1) \\\r\n*2\r\nend"),
            tree_of(kLine + "y[i] = (x[i] + 1)*2"));
}

TEST(Syntax, KeywordsOfDeclarationsAreFreeAsNames) {
  EXPECT_EQ(arrays_of(kLine + "arg[i] = 1\ndomain[i] = 2\n<> end = 3\nassume = end"),
            "i32 arg[n], i32 domain[n], i32 assume");
}

TEST(Syntax, WithBlocksAttachOptions) {
  EXPECT_EQ(
      tree_of(kLine +
              "with {dep=load*, if=x[i] > 0}\ny[i] = 1\nend\nwith {id_prefix=load}\ny[i] = 2\nz[i] = 3\nend"),
      R"(
for i in 0..n
  load: y[i] = 2
  load_2: z[i] = 3
  y: y[i] = 1 where 0 < x[i]
)");
}

TEST(Rules, TakeArraysAndInamesAsArguments) {
  EXPECT_EQ(tree_of(kGrid + "norm(v, k) := sum(k, v[k]*v[k])\ny = norm(x, j)"),
            tree_of(kGrid + "y = sum(j, x[j]*x[j])"));
}

TEST(Warnings, PointAtAMisspelledTemporary) {
  const ParsedKernel kernel = parse_kernel({"k.tw", kLine + "<> total = sum(i, x[i])\ny = totl"});
  EXPECT_TRUE(has(join(kernel.warnings, ""), "k.tw:3:5: warning: `totl` is taken as an argument"));
}

}  // namespace
}  // namespace tw
