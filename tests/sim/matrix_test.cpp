// Tensor cores: their results, their arithmetic, and each way of misusing them.
#include "codegen/matrix_modules.h"
#include "sim/modules.h"
#include "sim/probes.h"
#include "sim/tensor_core.h"

namespace tw {
namespace {

constexpr uint64_t kSwizzled = 0x4000'0040'0000'0000;

void expect_right(const Module& module, const Sample& sample) {
  EXPECT_NO_THROW(sample.check(module.signature, [&](const Arguments& call) { simulate(module, call); }));
}

TEST(WarpProduct, MultipliesWhatLdmatrixLoads) {
  for (const Type type : {Type::F16, Type::BF16, Type::F32}) {
    const Sizes sizes{{"m", 16}, {"n", 8}, {"l", 32 / bytes_of(type)}};
    expect_right(warp_product(type), Sample(kernel_from(transposed_product(type, Type::F32)), sizes));
  }
}

TEST(Pipeline, MultipliesAtRaggedSizes) {
  const Program product = kernel_from(transposed_product(Type::BF16, Type::BF16));
  // More tiles than clusters, and more steps than stages.
  const Sample sample(product, {{"m", 520}, {"n", 8}, {"l", 72}});
  for (const int cluster : {1, 2}) expect_right(HopperProduct(cluster).module(), sample);
}

/// The pipeline, with `replacement` for the chosen instructions.
template <typename Kind>
std::function<void()> broken_pipeline(int cluster, const std::function<bool(const Kind&)>& chosen,
                                      const Block& replacement = {}) {
  Module module = HopperProduct(cluster).module();
  replace(module.kernels[0].body, replacement, chosen);
  return [=] {
    Data data = make_data(module.signature, {{"m", 260}, {"n", 8}, {"l", 136}});
    simulate(module, data.arguments(module.signature));
  };
}

TEST(Pipeline, NeedsEachWaitForASignal) {
  const auto without = [](const std::string& name) {
    return broken_pipeline<SignalWait>(1, [&](const SignalWait& wait) { return wait.signal->name == name; });
  };
  EXPECT_TRUE(faults(without("full"), Fault::Race, "That is a wgmma"));
  EXPECT_TRUE(faults(without("empty"), Fault::Race, "That is a TMA load"));
}

TEST(Pipeline, ReleasesASlotOnlyOnceItsProductsAreDone) {
  const auto is_for_products = [](const AsyncWait& wait) { return wait.engine == Engine::Matrix; };
  const Block lax{AsyncWait{1, Engine::Matrix},
                  If{equal(var("k"), integer(2)), {AsyncWait{0, Engine::Matrix}}}};
  EXPECT_TRUE(faults(broken_pipeline<AsyncWait>(1, is_for_products, lax), Fault::Race, "That is a wgmma"));
}

TEST(Pipeline, WaitsForAStoreBeforeStagingTheNext) {
  const auto is_for_stores = [](const AsyncWait& wait) { return wait.engine == Engine::TensorStore; };
  EXPECT_TRUE(faults(broken_pipeline<AsyncWait>(1, is_for_stores), Fault::Race, "That is a TMA store"));
}

TEST(Pipeline, NeedsEachFence) {
  for (const auto& [kind, reason] :
       std::map<Fence::Kind, std::string>{{Fence::Kind::Proxy, "no proxy fence"},
                                          {Fence::Kind::Signals, "no signal fence"},
                                          {Fence::Kind::Matrix, "no matrix fence"}}) {
    const auto is_chosen = [chosen = kind](const Fence& fence) { return fence.kind == chosen; };
    EXPECT_TRUE(faults(broken_pipeline<Fence>(2, is_chosen), Fault::MissingFence, reason));
  }
}

TEST(Pipeline, OutlivesItsPeersArrivals) {
  int seen = 0;
  const auto is_last = [&](const Barrier& barrier) {
    return barrier.scope == Barrier::Scope::Cluster && ++seen == 2;
  };
  EXPECT_TRUE(faults(broken_pipeline<Barrier>(2, is_last), Fault::EarlyExit, "the remote arrival"));
}

/// One wgmma, with `replacement` for the instructions of this kind.
template <typename Kind = Touch>
std::function<void()> one_product(const probes::GroupProduct& form, const Block& replacement = {}) {
  Probe probe = probes::group_product(form);
  replace<Kind>(probe.module.kernels[0].body, replacement);
  return [=]() mutable { simulate(probe.module, probe.data.arguments(probe.module.signature)); };
}

TEST(GroupProduct, KeepsItsRegistersUntilAWait) {
  const auto meanwhile = [](const Instruction& use) {
    return one_product<AsyncCommit>({.b = kSwizzled}, {AsyncCommit{Engine::Matrix}, use});
  };
  EXPECT_TRUE(faults(meanwhile(Let{"v", at("sums", integer(39))}), Fault::Race,
                     "reads sums[39] in the value of v, but that is the accumulator of the wgmma"));
  EXPECT_TRUE(faults(meanwhile(put("a", integer(7), real(1, Type::BF16))), Fault::Race,
                     "writes a[7] in statement set_a, but that is an operand of the wgmma"));
  EXPECT_TRUE(faults(one_product<AsyncCommit>({.b = kSwizzled}), Fault::Race, "no wait has covered"));
}

TEST(GroupProduct, NeedsAFenceAfterTheLastUseOfItsRegisters) {
  EXPECT_TRUE(
      faults(one_product<Fence>({.b = kSwizzled}, {Fence{}}), Fault::MissingFence, "no matrix fence"));
  Probe probe = probes::group_product({.a = kSwizzled, .b = kSwizzled});
  replace<Fence>(probe.module.kernels[0].body,
                 {Fence{Fence::Kind::Matrix}, put("sums", integer(3), number(0))},
                 [](const Fence& fence) { return fence.kind == Fence::Kind::Matrix; });
  EXPECT_TRUE(faults([&] { simulate(probe.module, probe.data.arguments(probe.module.signature)); },
                     Fault::MissingFence, "gives a wgmma sums[3]"));
}

TEST(GroupProduct, NeedsAProxyFenceAfterOrdinaryStores) {
  EXPECT_TRUE(faults(one_product<Fence>({.b = kSwizzled}, {Fence{Fence::Kind::Matrix}}), Fault::MissingFence,
                     "reads image[0]"));
}

TEST(GroupProduct, ReadsOnlyWhatHasBeenWritten) {
  EXPECT_TRUE(
      faults(one_product<For>({.a = kSwizzled, .b = kSwizzled}), Fault::Uninitialised, "shared memory[0]"));
}

TEST(GroupProduct, NeedsTheWholeWarpGroup) {
  const MatrixMultiply product{true,
                               Type::BF16,
                               8,
                               at("sums", kZero),
                               at("sums", integer(2)),
                               {integer(0, Type::U64)},
                               {integer(0, Type::U64)}};
  EXPECT_TRUE(faults(one_product<MatrixMultiply>({.b = kSwizzled}, {by_warp(1, {product})}), Fault::Deadlock,
                     "thread 32 waits for the rest of its warp group at a wgmma"));
}

TEST(GroupProduct, ChecksItsDescriptors) {
  EXPECT_TRUE(faults(one_product({.b = kSwizzled + 0x200}), Fault::OutOfBounds,
                     "a descriptor leads to byte 16384 of shared memory, which has 16384"));
  EXPECT_TRUE(
      faults(one_product({.b = kSwizzled + 0x4000}), Fault::Illegal, "has bits outside its four fields"));
  EXPECT_TRUE(faults(one_product({.b = kSwizzled, .b_transposed = true, .type = Type::F32}), Fault::Illegal,
                     "tf32 cannot be transposed"));
}

/// `sum` plus the products of the pairs, by one instruction.
double added(Type type, double sum, const std::vector<std::pair<double, double>>& factors) {
  std::vector<std::byte> a(sim::kDepthBytes);
  std::vector<std::byte> b(sim::kDepthBytes);
  for (int k = 0; k < std::ssize(factors); ++k) {
    store_element(type, a.data(), k, Value::from_real(factors[k].first));
    store_element(type, b.data(), k, Value::from_real(factors[k].second));
  }
  const Type sum_type = type == Type::F64 ? Type::F64 : Type::F32;
  std::vector<std::byte> sums(bytes_of(sum_type));
  store_element(sum_type, sums.data(), 0, Value::from_real(sum));
  sim::multiply_add(type, a, b, sums);
  return load_element(sum_type, sums.data()).real();
}

TEST(TensorCore, RoundsF64ToNearestAfterEachProduct) {
  EXPECT_EQ(added(Type::F64, 1, {{0x1.8p-53, 1}}), 1 + 0x1p-52);
  EXPECT_EQ(added(Type::F64, 1, {{0x1p-53, 1}, {0x1p-53, 1}}), 1);
  EXPECT_EQ(added(Type::F64, -1, {{1 + 0x1p-30, 1 - 0x1p-30}}), -0x1p-60);
}

TEST(TensorCore, CutsTowardsZero) {
  EXPECT_EQ(added(Type::BF16, 1, {{0x1.8p-24, 1}}), 1);
  EXPECT_EQ(added(Type::BF16, -1, {{0x1.8p-24, -1}}), -1);
  EXPECT_EQ(added(Type::F32, 0, {{1 + 0x1.ffp-11, 1}}), 1);
}

TEST(TensorCore, KeepsTwoBitsMoreThanAFloatWhileAdding) {
  EXPECT_EQ(added(Type::BF16, 1, {4, {0x1p-25, 1}}), 1 + 0x1p-23);
  EXPECT_EQ(added(Type::BF16, 1, {16, {0x1p-26, 1}}), 1);
}

TEST(TensorCore, MultipliesExactly) {
  EXPECT_EQ(added(Type::F16, -1, {{1 + 0x1p-10, 1 - 0x1p-10}}), -0x1p-20);
  EXPECT_EQ(added(Type::F16, 0, {{0x1p-24, 0x1p-24}}), 0x1p-48);
}

TEST(TensorCore, PassesInfinitiesAndNaNsOn) {
  EXPECT_EQ(added(Type::F16, 1, {{INFINITY, -2}}), -INFINITY);
  EXPECT_EQ(added(Type::BF16, 0, {{0x1p100, 0x1p100}}), INFINITY);
  EXPECT_TRUE(std::isnan(added(Type::F16, 1, {{INFINITY, 0}})));
  EXPECT_TRUE(std::isnan(added(Type::F16, NAN, {})));
}

}  // namespace
}  // namespace tw
