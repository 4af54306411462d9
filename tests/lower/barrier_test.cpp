// Lowering places every barrier and wait that a kernel needs, and the simulator misses none of them.
#include "common/expectations.h"
#include "lower/blocks.h"

namespace tw {
namespace {

struct GpuCase {
  std::string name;
  std::string kernel;
  std::string schedule;
  Sizes sizes;
  int barriers = 0;
  int waits = 0;  // where there are asynchronous copies
};

const std::string kTiles = "split i 4; split j 8; split k 4; reorder i0 j0 k0 i1 j1 k1; grid i0 j0;";
const std::string kStaged = kTiles + "stage a at k0 as sa shared; stage b at k0 as sb shared;";
const std::string kProduct = kStaged + "stage c at j0 as sums register; bind c.i1 j1; bind sums_out.i1 j1;";
const Sizes kSizes{{"m", 7}, {"n", 12}, {"l", 28}};

const std::vector<GpuCase> kCases{
    {"transpose",
     "transpose",
     "split i 8; split j 8; reorder j0 i1; grid i0 j0; stage x at j0 shared pad=1; bind y.j1 i1",
     {{"m", 11}, {"n", 13}},
     1},
    {"stencil",
     "stencil",
     "split i 4; split j 8; reorder j0 i1; grid i0; stage u at j0 shared; bind i1 j1",
     {{"m", 11}, {"n", 23}},
     2},
    {"product", "product", kProduct, kSizes, 2},
    {"ring_of_2", "product", kProduct + "ring sa sb 2", kSizes, 1, 1},
    {"ring_of_3", "product", kProduct + "ring sa sb 3", kSizes, 1, 1},
    {"rings_of_2_and_4", "product", kProduct + "ring sa 2; ring sb 4", kSizes, 1, 1},
    {"ring_beside_a_plain_copy", "product", kProduct + "ring sa 3", kSizes, 2, 1},
    {"split_reduction",
     "matrix_vector",
     "split j 8; rfactor y j1 shared; grid i; bind y.j1",
     {{"m", 3}, {"n", 29}},
     1},
    {"tree_reduction",
     "matrix_vector",
     "split j 8; rfactor y j1 shared; split y_merge.j1 2 -> half pair; rfactor y_merge half shared; grid i; "
     "bind y.j1; bind y_merge.half",
     {{"m", 3}, {"n", 29}},
     2},
    {"result_over_the_rings", "product", kProduct + "ring sa sb 2; stage c at j0 in sums_out as out shared",
     kSizes, 2, 1},
    {"recomputed_stencil",
     "two_stencils",
     "split p 8; compute_at t p0; storage t shared; bind i; bind p1",
     {{"n", 20}},
     2},
    {"shared_bounds",
     "csr_matrix",
     "storage last shared; split j 4; bind j1",
     {{"m", 9}, {"n", 11}, {"l", 10}},
     2},
};

// Removes instruction `number` of a kind, counting from 0. Gives how many there were.
template <typename Kind>
int remove_one(Module& module, int number) {
  int seen = 0;
  for (Kernel& kernel : module.kernels) {
    lowering::rewrite(kernel.body, [&](Instruction instruction) {
      return instruction.as<Kind>() != nullptr && seen++ == number ? Block{} : Block{std::move(instruction)};
    });
  }
  return seen;
}

class Synchronisation : public testing::TestWithParam<GpuCase> {
 protected:
  template <typename Kind>
  void expect_each_needed(const std::string& target, int expected) {
    const GpuCase& tested = GetParam();
    const Sample sample(kernel_from(text_of(tested.kernel)), tested.sizes);
    Module module =
        lower_verified(scheduled(tested.kernel, tested.schedule, tested.sizes), parse_target(target));
    SCOPED_TRACE(target + "\n" + to_string(module));
    const auto run = [&](const Module& version) {
      sample.check(version.signature, [&](const Arguments& arguments) { simulate(version, arguments); });
    };
    run(module);
    const int count = remove_one<Kind>(module, -1);
    EXPECT_EQ(count, expected);
    for (int number = 0; number < count; ++number) {
      Module broken = module;
      remove_one<Kind>(broken, number);
      EXPECT_TRUE(fails_with("Race in kernel", [&] { run(broken); })) << "without number " << number;
    }
  }
};

TEST_P(Synchronisation, IsEnoughAtAwkwardSizes) {
  EXPECT_TRUE(is_right(GetParam().kernel, GetParam().schedule));
}

TEST_P(Synchronisation, DeletingAnyBarrierIsARace) {
  for (const std::string& target : kSimulatedGpus) expect_each_needed<Barrier>(target, GetParam().barriers);
}

TEST_P(Synchronisation, DeletingAnyWaitIsARace) {
  expect_each_needed<AsyncWait>("sim:sm_80", GetParam().waits);
}

INSTANTIATE_TEST_SUITE_P(Kernels, Synchronisation, testing::ValuesIn(kCases),
                         [](const auto& tested) { return tested.param.name; });

}  // namespace
}  // namespace tw
