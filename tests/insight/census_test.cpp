// The census against the full simulator, which runs a copy of the module that counts its own stores.
#include "insight/examined.h"
#include "support/algorithm.h"

namespace tw::insight {
namespace {

const std::string kTally = "tally";

/// Before each store or copy to memory, adds one to an element of the tally that is its own.
Block with_tally(const Module& module, const Block& block, std::vector<const Instruction*>& counted) {
  Block result;
  for (const Instruction& instruction : block) {
    const auto* store = instruction.as<Store>();
    if (instruction.as<AsyncCopy>() != nullptr || instruction.as<TensorLoad>() != nullptr ||
        (store != nullptr && module.buffers.at(store->buffer).space != Space::Private)) {
      result.emplace_back(Store{.buffer = kTally,
                                .subscripts = {integer(std::ssize(counted))},
                                .value = integer(1, Type::I64),
                                .atomic = Op::Add});
      counted.push_back(&instruction);
    }
    result.push_back(instruction);
    if (const auto* loop = instruction.as<For>())
      result.back().as<For>()->body = with_tally(module, loop->body, counted);
    if (const auto* branch = instruction.as<If>()) {
      result.back().as<If>()->then = with_tally(module, branch->then, counted);
      result.back().as<If>()->otherwise = with_tally(module, branch->otherwise, counted);
    }
  }
  return result;
}

std::map<const Instruction*, double> simulated_runs(const Module& module, const Sizes& sizes) {
  Module counting = module;
  std::vector<const Instruction*> counted;
  for (size_t i = 0; i < module.kernels.size(); ++i)
    counting.kernels[i].body = with_tally(module, module.kernels[i].body, counted);
  counting.host = with_tally(module, module.host, counted);
  const std::vector<Expr> shape{integer(std::ssize(counted))};
  counting.signature.arrays.push_back({kTally, Type::I64, shape, true, true});
  counting.buffers[kTally] = {.type = Type::I64, .shape = shape};

  Data data = make_data(counting.signature, sizes);
  std::ranges::fill(data.arrays.back(), std::byte{});
  simulate(counting, data.arguments(counting.signature));
  std::map<const Instruction*, double> runs;
  for (size_t i = 0; i < counted.size(); ++i)
    runs[counted[i]] = static_cast<double>(load_element(Type::I64, data.arrays.back().data(), i).integer);
  return runs;
}

void expect_same_counts(const std::string& text, const Sizes& sizes, const std::string& schedule = kRecipe) {
  for (const char* target : {"sim:avx2", "sim:sm_80", "sim:sm_90a"}) {
    const Program kernel = specialize(kernel_from(text), sizes);
    const Module module = lower(variant_of(kernel, target, schedule));
    const census::Census taken = census::take_census(
        module, {.resident_blocks = [](const Kernel& persistent) { return 2 * persistent.cluster; }});
    std::map<const Instruction*, double> runs = simulated_runs(module, sizes);
    ASSERT_FALSE(runs.empty());
    for (const census::Access& access : taken.accesses) {
      if (!access.is_write || !runs.contains(access.instruction)) continue;
      const census::Scope& scope = taken.scopes[access.scope];
      EXPECT_TRUE(scope.is_exact) << target << " " << to_string(access.cell);
      EXPECT_EQ(scope.count, runs.at(access.instruction)) << target << " " << to_string(access.cell);
      runs.erase(access.instruction);
    }
    EXPECT_TRUE(runs.empty()) << target;
  }
}

TEST(Census, CountsARaggedProductAsTheSimulatorRunsIt) {
  expect_same_counts(kProduct, {{"m", 70}, {"n", 132}, {"l", 36}});
  expect_same_counts(kHalfProduct, {{"m", 136}, {"n", 72}, {"l", 80}});
}

TEST(Census, CountsRowsStencilsAndTransposesAsTheSimulatorRunsThem) {
  expect_same_counts(example("softmax"), {{"m", 13}, {"n", 301}});
  expect_same_counts(example("stencil"), {{"m", 37}, {"n", 259}});
  expect_same_counts(kTranspose, {{"m", 67}, {"n", 99}});
}

TEST(Census, CountsTrianglesStridesAndHostLoopsAsTheSimulatorRunsThem) {
  expect_same_counts("domain {[i,j,k]: 0<=k<=j<=i<n}\narg y: f32[n,n]\ny[i,j] = sum(k, x[k])", {{"n", 23}},
                     "split j 4; parallel i");
  expect_same_counts("domain {[t,i]: 0<=t<5 and t<=i<n}\nfor t\n  y[i] = 2*y[i] {if=(i + t) % 3 == 1}\nend",
                     {{"n", 100}}, "parallel i");
}

TEST(Census, SamplesWhatIsTooIrregularAndSaysSo) {
  constexpr int64_t kLength = 1 << 24;
  const Examined examined("domain {[i]: 0<=i<n}\ny[i] = x[i] if i % 7 < 2 else 0", {{"n", kLength}},
                          "cpu:avx2", "");
  const Count reads = examined.read("x").count;
  EXPECT_FALSE(reads.is_exact);
  EXPECT_NEAR(reads.value / kLength, 2.0 / 7, 0.01);
  EXPECT_TRUE(examined.write("y").count.is_exact);
}

TEST(Census, FollowsRowPointers) {
  const Examined examined(example("csr"), {{"m", 1000}, {"n", 1000}, {"entries", 50000}}, "cpu:avx2", "");
  const Count terms = examined.read("value").count;
  EXPECT_FALSE(terms.is_exact);
  EXPECT_EQ(terms.value, 50000);  // made-up row pointers run from the first entry to the last
}

}  // namespace
}  // namespace tw::insight
