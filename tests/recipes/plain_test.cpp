// The plain recipe is right on everything, and finds the threads and the vectors that there are.
#include "codegen/tools.h"
#include "common/conformance.h"
#include "common/corpus.h"
#include "common/source_tree.h"
#include "measure/trial.h"
#include "recipes/planning.h"

namespace tw {
namespace {

class Others : public testing::TestWithParam<Example> {};

TEST_P(Others, AgreeWithTheInterpreter) {
  const Program kernel = kernel_from(GetParam().text);
  const bool is_vector = kernel.signature.sizes.size() == 1;
  const std::vector<Sizes> shapes =
      is_vector ? std::vector{mnl(9001, 1, 1)} : std::vector{mnl(5, 531, 1), mnl(263, 37, 1)};
  for (const char* target : {"sim:avx2", "sim:sm_80"}) {
    // Each hint leads to another plan, which has to be right at any size.
    for (const SizeHints& hints :
         {SizeHints{}, mnl(1 << 20, 9, 1), mnl(3, 1 << 20, 1), mnl(1 << 16, 300, 1)}) {
      EXPECT_TRUE(Planned(kernel, {target, 4, {}, hints})
                      .is_right_at(concat({mnl(0, 3, 1), mnl(3, 0, 1), mnl(1, 1, 1)}, shapes)));
    }
    for (const Sizes& sizes : concat({mnl(0, 0, 0), mnl(1, 1, 1)}, shapes))
      EXPECT_TRUE(Planned(kernel, {target, 1, sizes}).is_right_at({sizes}));
  }
}

INSTANTIATE_TEST_SUITE_P(Recipes, Others, testing::ValuesIn(kOthers), kExampleName);

using PlainRecipe = CompilingTest;

std::string kernel_named(const std::string& name) {
  return std::ranges::find(kOthers, name, &Example::name)->text;
}

TEST_F(PlainRecipe, SaysWhatItFound) {
  const std::vector<std::array<std::string, 3>> cases{
      {"elementwise", "threads over i, vectors along j", "blocks over i and j_tile, threads over j_thread"},
      {"elementwise_backwards", "threads over j, vectors along i",
       "blocks over j and i_tile, threads over i_thread"},
      {"dot", "pieces of i, threads over i_piece, vectors along i_in",
       "pieces of i, blocks over i_piece, threads over i_in"},
      {"sum_of_a_matrix", "threads over i_piece, vectors along j", "blocks over i_piece, threads over j"},
      {"row_sums", "threads over i, vectors along j", "threads over i_thread and j"},
      {"column_sums", "threads over j, vectors along j", "partial results for pieces of i"},
      {"row_statistics", "threads over i, vectors along j", "threads over i_thread and j"},
      {"beside_a_recurrence", "separate loops over i, threads over i, vectors along i",
       "separate loops over i, threads over i"},
      {"shifted_reader", "separate loops over i, threads over i", "separate loops over i, threads over i"},
      {"dot_by_updates", "threads over i_piece", "blocks over i_piece"},
      {"histogram", "sequential (iterations i=0 and i=1 may both update counts[",
       "atomic updates of counts, threads over i"},
  };
  for (const auto& [name, on_cpu, on_gpu] : cases) {
    EXPECT_TRUE(has_text(Planned(kernel_named(name), {"sim:avx2", 4}).text(), on_cpu));
    EXPECT_TRUE(has_text(Planned(kernel_named(name), {"sim:sm_90a"}).text(), on_gpu));
  }
  EXPECT_TRUE(has_text(Planned(kernel_named("dot"), {"sim:avx2", 4, {{"m", 1000}}}).text(),
                       "too little work for threads"));
  EXPECT_TRUE(has_text(Planned(kernel_named("dot"), {"sim:avx2", 1}).text(), "one thread was asked for"));
}

TEST_F(PlainRecipe, SumsInRegisters) {
  for (const char* target : {"sim:avx2", "sim:sm_90a"}) {
    const Module module =
        Planned(kIjk + "y[i,j] = sum(k, x[k,i,j])", {target, 4, {}, mnl(16, 256, 16)}).lowered();
    std::vector<Block> blocks{module.host};
    for (const Kernel& kernel : module.kernels) blocks.push_back(kernel.body);
    int stores = 0;
    for (const Block& block : blocks) {
      visit(block, [&](const Instruction& instruction) {
        const auto* store = instruction.as<Store>();
        if (store == nullptr || store->buffer != "y") return;
        ++stores;
        for (const Expr& cell : loads_in(store->value))
          EXPECT_EQ(module.buffers.at(cell->name).space, Space::Private);
      });
    }
    EXPECT_GT(stores, 0);
  }
}

TEST_F(PlainRecipe, KeepsTheOrderOfAProductOfFloats) {
  for (const char* target : {"sim:avx2", "sim:sm_90a"})
    EXPECT_EQ(Planned(kI + "s = product(i, x[i])", {target, 4}).count({"rfactor"}), 0);
}

TEST_F(PlainRecipe, DividesIn32BitsOnAGpu) {
  const auto divides_widely = [](const SizeHints& hints) {
    bool found = false;
    const Module module = Planned(kernel_named("elementwise"), {"sim:sm_90a", 1, {}, hints}).lowered();
    visit(module.kernels.at(0).body, [&](const Instruction& instruction) {
      for (const Expr& expr : expressions_of(instruction))
        visit(expr, [&](const Expr& node) {
          found = found || (node->op == Op::Quotient && node->type == Type::I64);
        });
    });
    return found;
  };
  EXPECT_FALSE(divides_widely({}));
  EXPECT_FALSE(divides_widely({{"n", 3}}));
  EXPECT_TRUE(has_text(Planned(kernel_named("elementwise"), {"sim:sm_90a", 1, {}, {{"n", 3}}}).text(),
                       "bind i_thread j_thread"))
      << "short rows have to share blocks";
}

TEST_F(PlainRecipe, CompiledCodeIsRight) {
  for (const char* name :
       {"sum_and_maximum", "integer_sum", "column_sums", "row_statistics", "triangular_sums"}) {
    const bool is_vector = kernel_from(kernel_named(name)).signature.sizes.size() == 1;
    EXPECT_TRUE(Planned(kernel_named(name), {"cpu", 3})
                    .is_right_at({mnl(0, 0, 0), is_vector ? mnl(100003, 1, 1) : mnl(131, 263, 1)}));
  }
}

// Each hint leads to another plan.
TEST_F(PlainRecipe, EveryKernelOfTheCorpusIsRight) {
  for (const CorpusKernel& entry : corpus()) {
    const Program kernel = kernel_from(entry.text);
    const auto is_invalid = [&](const Sizes& sizes) { return !sample_if_valid(kernel, sizes); };
    std::vector<Sizes> sizes;
    for (const std::array<int64_t, 3>& row : {std::array<int64_t, 3>{7, 68, 5}, {3, 0, 2}}) {
      Sizes& made = sizes.emplace_back();
      for (const Size& size : kernel.signature.sizes) made.emplace(size.name, row[made.size() % row.size()]);
    }
    std::erase_if(sizes, is_invalid);
    for (const char* target : {"sim:avx2", "sim:sm_80"}) {
      for (const SizeHints& hints : {mnl(100, 100, 100), mnl(2, 1 << 20, 2), mnl(1 << 20, 9, 1 << 20)})
        EXPECT_TRUE(Planned(kernel, {target, 4, {}, hints}).is_right_at(sizes)) << entry.name;
    }
  }
}

class Conformance : public CompilingTest, public testing::WithParamInterface<std::string> {
 protected:
  static void check(const std::function<Program(const Program&, const Arguments&)>& schedule,
                    const Target& target, const LowerOptions& options = {}) {
    SCOPED_TRACE(to_string(target));
    check_conformance(GetParam(), [&](const Program& program, const Arguments& arguments) {
      build_module(lower_verified(schedule(program, arguments), target, options), target)
          ->run(arguments, nullptr);
    });
  }
};

TEST_P(Conformance, WithAndWithoutRecipes) {
  for (Target target : {parse_target("sim:sm_80"), parse_target("sim:avx512"), resolve_target("cpu")}) {
    target.threads = 3;
    check([&](const Program& program, const Arguments&) { return plan(program, target).program; }, target);
    check([](const Program& program, const Arguments&) { return program; }, target,
          {.fuse_multiply_add = false});
    if (target.backend == Backend::Cpu) continue;
    check(
        [&](const Program& program, const Arguments& arguments) {
          Sizes sizes;
          for (size_t i = 0; i < arguments.sizes.size(); ++i)
            sizes[program.signature.sizes[i].name] = arguments.sizes[i];
          return plan(specialize(program, sizes), target).program;
        },
        target);
  }
}

INSTANTIATE_TEST_SUITE_P(Recipes, Conformance, testing::ValuesIn(conformance_cases()),
                         [](const auto& info) { return info.param; });

TEST_F(PlainRecipe, TheExamplesAreRight) {
  for (const auto& entry : std::filesystem::directory_iterator(source_tree() / "examples")) {
    if (entry.path().extension() != ".tw") continue;
    SCOPED_TRACE(entry.path().filename().string());
    const Program kernel = kernel_from(read_file(entry.path()));
    // The sizes of the outer axes are short.
    Sizes sizes;
    for (const Size& size : kernel.signature.sizes) sizes[size.name] = 19 + 2 * std::ssize(sizes);
    for (const ArrayArgument& array : kernel.signature.arrays) {
      for (size_t axis = 0; axis + 2 < array.shape.size(); ++axis) {
        for (const std::string& name : variables_in(array.shape[axis])) sizes[name] = 2;
      }
    }
    const Program fixed = specialize(kernel, sizes);
    Trial trial(fixed, bind_shapes(fixed.signature, {}), false);
    for (const Setting& setting :
         {Setting{"sim:avx2", 4}, Setting{"sim:sm_80", 1, {}, sizes}, Setting{"sim:sm_90a", 1, sizes}}) {
      const Planned planned(kernel, setting);
      const Module module = planned.lowered();
      EXPECT_EQ(trial.check([&] { simulate(module, trial.arguments()); }).problem, "") << planned.text();
    }
  }
}

}  // namespace
}  // namespace tw
