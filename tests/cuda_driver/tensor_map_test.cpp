// Tensor maps and persistent grids, against the mock driver.
#include "codegen/matrix_modules.h"
#include "cuda_driver/mock_gpu.h"

namespace tw {
namespace {

class MockHopper : public MockGpu {
 protected:
  static std::unique_ptr<Executable> build_product(const Module& module = HopperProduct(1).module()) {
    auto executable = build_module(module, resolve_target());
    take_log();
    return executable;
  }
  static std::string events(Executable& executable, std::vector<int64_t> mnl, uintptr_t c = 0x300,
                            StreamHandle stream = nullptr) {
    executable.run({.sizes = std::move(mnl),
                    .arrays = {reinterpret_cast<void*>(0x100), reinterpret_cast<void*>(0x200),
                               reinterpret_cast<void*>(c)}},
                   stream);
    return take_log();
  }
};

TEST_F(MockHopper, OnlyTheMapsThatChangedAreEncodedAgain) {
  const auto product = build_product();
  EXPECT_EQ(events(*product, {200, 72, 40}),
            "map 200x40, pitch 80, box 128x64; map 72x40, pitch 80, box 64x64; "
            "map 200x72, pitch 144, box 64x64; product<4>(0x100 0x200 0x300); ");
  EXPECT_EQ(events(*product, {200, 72, 40}), "product<4>(0x100 0x200 0x300); ");
  EXPECT_EQ(events(*product, {200, 72, 40}, 0x400),
            "map 200x72, pitch 144, box 64x64; product<4>(0x100 0x200 0x400); ");
  EXPECT_EQ(
      events(*product, {200, 72, 8}, 0x400),
      "map 200x8, pitch 16, box 128x64; map 72x8, pitch 16, box 64x64; product<4>(0x100 0x200 0x400); ");
}

TEST_F(MockHopper, AnEmptyArrayGetsNoMap) {
  EXPECT_EQ(events(*build_product(), {8, 8, 0}), "map 8x8, pitch 16, box 64x64; product<1>(0 0 0x300); ");
}

TEST_F(MockHopper, AMapOfScratchMemoryFollowsItsOffset) {
  Module module = HopperProduct(1).module();
  module.buffers["scratch"] = {Type::BF16, {var("m"), var("n")}, Space::Workspace, integer(128)};
  module.workspace_bytes = integer(256);
  module.kernels[0].maps[2].buffer = "scratch";
  EXPECT_TRUE(has_text(events(*build_product(module), {8, 8, 0}), "allocate 256; map 8x8"));
  EXPECT_EQ(*mock().get<uintptr_t>("mock_last_mapped") % 256, 128);
}

TEST_F(MockHopper, AnArrayPastTheLimitsOfTmaIsRefusedByName) {
  Module module = HopperProduct(1).module();
  module.argument_alignment = 1;
  const auto product = build_product(module);
  EXPECT_TRUE(fails_with("copy a at these sizes: axis 0 has a stride of 6 bytes", [&] {
    events(*product, {8, 8, 3});
  }));
  EXPECT_TRUE(fails_with("copy a at these sizes: axis 0 has 2147483648 elements", [&] {
    events(*product, {int64_t{1} << 31, 8, 8});
  }));
  EXPECT_TRUE(fails_with("copy c: it is not aligned to 16 bytes", [&] {
    events(*product, {8, 8, 8}, 0x308);
  }));
  EXPECT_TRUE(has_text(events(*product, {8, 8, 8}), "product<1>(0x100 0x200 0x300)"));
}

TEST_F(MockHopper, APersistentGridIsSizedOnceAndEvenDuringACapture) {
  const Stream stream;
  for (const auto& [cluster, question, launch] :
       {std::tuple(1, "count blocks; ", "product<342>"),
        std::tuple(2, "count clusters of 2 x 384; ", "product<100>")}) {
    const Module module = HopperProduct(cluster).module();
    std::unique_ptr<Executable> product;
    std::string log;
    const Graph graph(stream.handle(), [&] {
      product = build_module(module, resolve_target());
      log = events(*product, {4096, 4096, 64}, 0x300, stream.handle());
    });
    EXPECT_TRUE(has_text(log, question));
    EXPECT_EQ(events(*product, {4096, 4096, 64}), std::string(launch) + "(0x100 0x200 0x300); ");
  }
}

TEST_F(MockHopper, APersistentKernelThatDoesNotFitIsRefused) {
  Module module = HopperProduct(1).module();
  module.kernels[0].shared_bytes = 201 << 10;
  EXPECT_TRUE(fails_with("product does not fit the Mock GPU 0", [&] { build_product(module); }));
}

TEST_F(MockHopper, ADriverWithoutTensorMapsRunsOtherKernels) {
  const auto try_both = [this] {
    build_pipeline()->run(call(4, 1), nullptr);
    const bool is_refused = fails_with("driver lacks tensor maps", [] { build_product(); });
    std::filesystem::remove_all(file(""));
    std::exit(is_refused ? 0 : 1);
  };
  // This style runs it in a fresh process, which builds its own mock.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const ScopedVariable old("MOCK_OLD_DRIVER", "1");
  EXPECT_EXIT(try_both(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace tw
