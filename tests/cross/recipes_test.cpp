// The recipes on Arm and RISC-V: their results under qemu-user, and the instructions of their innermost
// loops.
#include <sstream>

#include "attention/attention.h"
#include "codegen/codegen.h"
#include "common/conformance.h"
#include "cross/machines.h"
#include "runtime/c_compiler.h"

namespace tw {
namespace {

std::string matmul(const std::string& type = "f32") {
  return read_file(source_tree() / "examples" / "matmul.tw") + "arg a, b: " + type + "\n";
}

class Recipes : public OnMachine {
 protected:
  [[nodiscard]] Planned planned(const std::string& text, Sizes fixed = {}) const {
    Planned made(text, {.target = to_string(target), .threads = 2, .fixed = std::move(fixed)});
    made.target.runner = target.runner;
    return made;
  }
};

TEST_P(Recipes, MultiplyMatricesWithEveryEdge) {
  const Planned product = planned(matmul());
  EXPECT_EQ(product.tiled_reductions(), 1);
  std::vector<Sizes> sizes{mnl(1, 1, 1), mnl(5, 7, 0), mnl(0, 3, 2), mnl(37, 131, 19), mnl(7, 9, 1031)};
  for (int64_t columns = 2; columns <= 33; ++columns) sizes.push_back(mnl(columns % 13 + 1, columns, 3));
  EXPECT_TRUE(product.is_right_at(sizes));
  EXPECT_TRUE(planned(matmul("f64"), mnl(23, 19, 11)).is_right_at({mnl(23, 19, 11)}));
}

TEST_P(Recipes, FuseCausalAttention) {
  const Planned attention = planned(replaced(attention_example("causal"), "bf16", "f32"), {{"D", 20}});
  EXPECT_TRUE(has_text(attention.text(), ": attention with rows"));
  EXPECT_TRUE(gives(attention, {attention_sample(attention.kernel, bhnmd(1, 2, 37, 141, 20)),
                                attention_sample(attention.kernel, bhnmd(1, 1, 1, 1, 20))}));
}

INSTANTIATE_TEST_SUITE_P(, Recipes, testing::Values("neon", "riscv64", "rvv", "rvv256"), machine_name);

class VectorRecipes : public Recipes {};

/// The machines take turns, since each case costs a compilation.
TEST_P(VectorRecipes, GiveLoopysValues) {
  const std::vector<std::string> cases = conformance_cases();
  const size_t turn = GetParam() == "neon" ? 0 : GetParam() == "rvv" ? 1 : 2;
  for (size_t number = turn; number < cases.size(); number += 3) {
    check_conformance(cases[number], [&](const Program& program, const Arguments& arguments) {
      build(plan(program, target).program, target)->run(arguments, nullptr);
    });
  }
}

/// The lines of each loop that is one basic block.
std::vector<std::vector<std::string>> innermost_loops(const std::string& assembly) {
  std::vector<std::vector<std::string>> loops;
  std::vector<std::string> block;
  std::string label;
  std::istringstream lines(assembly);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(".L")) {
      label = line.substr(0, line.find(':'));
      block.clear();
    } else if (line.starts_with('\t')) {
      block.push_back(line);
      if (!label.empty() && line.ends_with(label)) loops.push_back(block);
    }
  }
  return loops;
}

TEST_P(VectorRecipes, KeepTheSumsOfAProductInRegisters) {
  const bool is_neon = target.cpu.instruction_set == InstructionSet::Neon;
  const std::string source = emit_source(planned(matmul()).lowered(), target).text;
  EXPECT_TRUE(has_text(source, is_neon ? "vfmaq_n_f32" : "__riscv_vse32(to, "));
  ASSERT_TRUE(succeeds_silently(concat(concat(c_compiler_for(target.cpu), compiler_options(target)),
                                       {"-Wall", "-Wextra", "-Wno-unused-command-line-argument", "-S",
                                        file("product.c", source), "-o", file("product.s")})));
  int64_t most_products = 0;
  for (const std::vector<std::string>& loop : innermost_loops(read_file(file("product.s")))) {
    const int64_t products = std::ranges::count_if(loop, [&](const std::string& line) {
      return is_neon ? line.starts_with("\tfmla") && line.ends_with(']') : line.starts_with("\tvfmacc.vf");
    });
    most_products = std::max(most_products, products);
    for (const std::string& line : products > 0 ? loop : std::vector<std::string>{}) {
      for (const char* sign_of_spill :
           {"[sp", "(sp)", "\tst", "\tvs1r", "\tvse32", "\tvl1r", "\tvmv", "\tmov\tv"})
        ASSERT_FALSE(has_text(line, sign_of_spill)) << join(loop, "\n");
    }
  }
  EXPECT_GE(most_products, 16);
}

INSTANTIATE_TEST_SUITE_P(, VectorRecipes, testing::Values("neon", "rvv", "rvv256"), machine_name);

class LongRvv : public Recipes {};

TEST_P(LongRvv, IsRightInGroupsOfRegistersIfBuiltForTheShortest) {
  Planned product = planned(matmul());
  product.target.cpu.features = parse_target("cpu:rvv").cpu.features;
  EXPECT_TRUE(product.is_right_at({mnl(13, 70, 5)}));
}

INSTANTIATE_TEST_SUITE_P(, LongRvv, testing::Values("rvv512"), machine_name);

TEST(SimulatedCpus, MultiplyMatrices) {
  for (const char* target : {"sim:neon", "sim:rvv", "sim:rvv512", "sim:riscv64"})
    EXPECT_TRUE(Planned(matmul(), {.target = target, .threads = 2}).is_right_at({mnl(13, 70, 5)}));
}

}  // namespace
}  // namespace tw
