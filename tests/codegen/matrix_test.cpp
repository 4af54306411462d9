// The printed forms of tensor cores, TMA, signals and pairs. tests/runtime/gpu_test.cpp runs the same
// modules.
#include "codegen/codegen.h"
#include "codegen/matrix_modules.h"
#include "codegen/tools.h"
#include "common/trial.h"

namespace tw {
namespace {

class MatrixSource : public CompilingTest {
 protected:
  void SetUp() override { REQUIRE_TOOL(open_nvidia_library("nvrtc"), "NVRTC"); }

  const Target hopper_ = parse_target("cuda:sm_90a");
};

/// A warp group runs `products` in a loop, with `meanwhile` between their start and the wait for them.
Module group_products(const std::vector<MatrixMultiply>& products, const Block& meanwhile = {}) {
  Module module = empty_module("products", {{"n"}});
  add_array(module, "descriptors", Type::U64, {integer(2)}, false);
  add_array(module, "y", Type::F32, {integer(128), integer(128)}, true);
  module.buffers["acc"] = buffer_in(Space::Private, Type::F32, {2, 64});
  const auto [e, half] = std::array{var("e"), var("half")};
  Block body{Declare{"acc"}, Let{"descriptor", load("descriptors", Type::U64, {integer(0)})}};
  for (const Type type : {Type::F16, Type::BF16, Type::F32}) {
    const std::string name = fmt::format("{}_words", name_of(type));
    module.buffers[name] = buffer_in(Space::Private, type, {8});
    append(body, {Declare{name},
                  unrolled("e", 8, {Store{name, {e}, cast(type, cast(Type::F32, thread_index() + e))}})});
  }
  const std::vector<std::string> registers{"acc", "f16_words", "bf16_words", "f32_words"};
  Block step;
  for (const MatrixMultiply& product : products) {
    append(step, {Fence{Fence::Kind::Matrix, registers}, product, AsyncCommit{Engine::Matrix}});
    append(step, concat(meanwhile, {AsyncWait{0, Engine::Matrix, registers}}));
  }
  const auto each_sum = [](const Store& store) { return unrolled("half", 2, {unrolled("e", 64, {store})}); };
  append(body, {each_sum({"acc", {half, e}, real(0, Type::F32)}), loop("k", var("n"), step, 1, 1),
                each_sum({"y", {half * 64 + e, thread_index()}, f32_at("acc", {half, e})})});
  module.kernels = {{.name = "products", .threads = 128, .body = std::move(body)}};
  module.host = {Launch{"products", integer(1)}};
  return module;
}

MatrixMultiply group_product(Type type, int columns, bool from_registers = false) {
  const Expr descriptor = var("descriptor", Type::U64);
  MatrixMultiply product{.by_warp_group = true,
                         .operand_type = type,
                         .columns = columns,
                         .upper = f32_at("acc", {integer(0), integer(0)}),
                         .lower = f32_at("acc", {integer(1), integer(0)}),
                         .b = {descriptor},
                         .accumulates = boolean(true)};
  const int lanes = 4 / bytes_of(type);
  for (int word = 0; word < 4; ++word)
    product.a.push_back(load(fmt::format("{}_words", name_of(type)), type, {integer(word * lanes)}, lanes));
  if (!from_registers) product.a = {descriptor};
  return product;
}

TEST(MatrixModules, AreSound) {
  const auto expect_right = [](const Module& module, const std::string& kernel, const Sizes& sizes) {
    EXPECT_NO_THROW(
        Sample(kernel_from(kernel), sizes).check(module.signature, [&](const Arguments& arguments) {
          simulate(module, arguments);
        }));
  };
  for (const int cluster : {1, 2}) {
    expect_right(HopperProduct(cluster).module(), transposed_product(Type::BF16, Type::BF16),
                 {{"m", 131}, {"n", 8}, {"l", 136}});
  }
  for (const Type type : {Type::F16, Type::BF16, Type::F32}) {
    expect_right(warp_product(type), transposed_product(type, Type::F32),
                 {{"m", 16}, {"n", 8}, {"l", 32 / bytes_of(type)}});
  }
  const Module pairs = pair_exercise(Type::BF16);
  EXPECT_NO_THROW(simulate(pairs, make_data(pairs.signature, {}).arguments(pairs.signature)));
}

TEST_F(MatrixSource, APipelineWithRolesCompilesCleanly) {
  for (const int cluster : {1, 2}) {
    const Module module = HopperProduct(cluster).module();
    verify(module);
    EXPECT_TRUE(compiles_cleanly(module, hopper_));
    const std::string source = loadable_source(module, hopper_);
    EXPECT_EQ(static_cast<bool>(has_text(source, "__cluster_dims__(2, 1, 1)")), cluster == 2);
    EXPECT_TRUE(has_text(source, "tw_wgmma_m64n64k16_bf16(&acc[0][0], &acc[1][0], "));
    EXPECT_TRUE(has_text(source, "tw_bf16x2_from_f32("));
    EXPECT_TRUE(has_text(source, "__restrict__ b, bf16* __restrict__ c,"));
    EXPECT_TRUE(has_text(source, "tw_prefetch_map(c_map);"));
    EXPECT_FALSE(has_text(source, "#include"));
  }
}

TEST_F(MatrixSource, EveryFormOfWgmmaCompilesCleanly) {
  std::vector<MatrixMultiply> products;
  for (const Type type : {Type::F16, Type::BF16, Type::F32})
    append(products, {group_product(type, 256), group_product(type, 256, true)});
  products[0].a_transposed = products[2].b_transposed = products[3].b_transposed = true;
  EXPECT_TRUE(compiles_cleanly(group_products(products), hopper_));
  const std::string source = loadable_source(group_products(products), hopper_);
  EXPECT_TRUE(has_text(source, "%128, %129, accumulates, 1, 1, 1, 0;"));
  EXPECT_TRUE(has_text(source, "{%128, %129, %130, %131}, %132, accumulates, 1, 1, 1;"));
  EXPECT_TRUE(
      has_text(source, R"("+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1]), "+f"(upper[2]))"));
  for (const int columns : {8, 168})
    EXPECT_TRUE(compiles_cleanly(group_products({group_product(Type::BF16, columns)}), hopper_));
}

TEST_F(MatrixSource, ASerialisedWgmmaFailsTheCheck) {
  const Store early_read{"y", {var("k"), thread_index()}, f32_at("acc", {integer(0), integer(0)})};
  const testing::AssertionResult result =
      compiles_cleanly(group_products({group_product(Type::BF16, 64)}, {early_read}), hopper_);
  EXPECT_FALSE(result);
  EXPECT_TRUE(has_text(result.message(), "(C75"));
}

TEST_F(MatrixSource, WarpProductsAndPairsCompileCleanly) {
  for (const Type type : {Type::F16, Type::BF16, Type::F32})
    EXPECT_TRUE(compiles_cleanly(warp_product(type), parse_target("cuda:sm_80")));
  for (const char* machine : {"cuda:sm_75", "cuda:sm_90a"}) {
    for (const Type type : {Type::F16, Type::BF16})
      EXPECT_TRUE(compiles_cleanly(pair_exercise(type), parse_target(machine)));
  }
}

TEST_F(MatrixSource, OnlyDataInGlobalMemoryMakesAClusterBarrierAFullFence) {
  Module module = HopperProduct(2).module();
  EXPECT_TRUE(has_text(loadable_source(module, hopper_), "barrier.cluster.arrive.relaxed;"));
  const std::vector<Expr> place{block_index(), thread_index()};
  append(module.kernels[0].body, {SignalHold{load("full", Type::U64, {integer(0)})},
                                  Barrier{Barrier::Scope::Named, integer(3), 384, false},
                                  Store{"c", place, bf16_at("c", {integer(0), integer(0)})}});
  const std::string source = loadable_source(module, hopper_);
  EXPECT_TRUE(has_text(source, "barrier.cluster.arrive; "));
  EXPECT_TRUE(has_text(source, "__restrict__ b, bf16* c,"));
  EXPECT_TRUE(compiles_cleanly(module, hopper_));
}

TEST_F(MatrixSource, TheLauncherBuildsAsItsCommentSaysAndNeedsNoDriverLibrary) {
  REQUIRE_TOOL(cuda_toolkit(), "nvcc");
  Module module = HopperProduct(2).module();
  Kernel& second = module.kernels.emplace_back(HopperProduct(1).module().kernels[0]);
  second.name = "second";
  module.host.emplace_back(Launch{"second", var("m")});
  module.buffers["scratch"] = {Type::BF16, {var("m"), var("n")}, Space::Workspace, integer(128)};
  module.workspace_bytes = var("m") * var("n") * 128 + 128;
  second.maps[2].buffer = "scratch";

  const std::string source = emit_source(module, hopper_).text;
  EXPECT_TRUE(has_text(source, "nvcc -gencode=arch=compute_90a,code=sm_90a "));
  EXPECT_TRUE(has_text(source, "{{l, 2, 64}, {n, 2 * l, 32}}"));
  EXPECT_TRUE(builds_for_hopper(file("product.cu", source), file("product.so")));
}

}  // namespace
}  // namespace tw
