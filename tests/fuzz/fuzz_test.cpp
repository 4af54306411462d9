// Every schedule that is accepted has to compute what the kernel says, on every target.
//
// TILEWRIGHT_FUZZ_ROUNDS=20 runs twenty times as many cases, and TILEWRIGHT_FUZZ_SEED starts from another
// seed. A failure is shrunk, and printed with the seed that replays it as the first case.
#include <gtest/gtest.h>

#include "codegen/tools.h"
#include "common/conformance.h"
#include "common/corpus.h"
#include "fuzz/case.h"
#include "recipes/plan.h"
#include "runtime/nvrtc.h"

namespace tw {
namespace {

constexpr size_t kContractions = 11;  // they lead the corpus

// The shapes of the fast schedules, with tiles small enough that a sample has several. `?` is a tile size.
const std::vector<std::string> kTiledProducts{
    "split i 8 ?; split j 8 ?; split k ?; reorder i0 j0 k0 i1 j1 k1 i2 j2; grid i0 j0 group=?; stage a at k0 "
    "as sa shared;"
    "stage b at k0 as sb shared; stage c at j0 as sums register; stage c_sum at j0 in c_sum as sums "
    "register; bind i1 j1;"
    "stage sb at k1 as fb register; vectorize j2; unroll i2; unroll k1; ring sa ?; ring sb ?; ring fb 2",
    "split i ?; split j 8; split k 16 8; reorder i0 j0 k0 k1 i1 j1 k2; grid i0 j0; stage a at k0 as "
    "sa[k1,k2,i1] shared pad=?;"
    "stage b at k0 as sb shared; rfactor c k1 as part shared; stage part at j0 in c register; bind c.k1 i1 "
    "j1; unroll k2;"
    "parallel c_merge.i1 j1; ring sa sb ?",
    "split i 8 ?; split j 16 8; split k ?; reorder j0 k0 i0 j1 i1 k1 i2 j2; sink c into c_sum.i1; stage b at "
    "k0 as pb[j1,k1,j2] heap;"
    "stage a at i0 as pa[i1,k1,i2]; stage c at i1 in c register; stage c at i1 in c_sum register; vectorize "
    "j2 ?; unroll i2;"
    "parallel pb.j1; parallel i0; prefetch c at i1"};

Case draw_case(Dice& dice, size_t among_first = SIZE_MAX,
               const std::vector<int64_t>& fair_sizes = {3, 4, 5, 7, 8, 9, 11, 12, 16, 17}) {
  static const std::vector<CorpusKernel> kernels = corpus();
  static std::map<size_t, Program> parsed;
  const size_t number = dice.below(std::min(among_first, kernels.size()));
  if (!parsed.contains(number)) parsed[number] = kernel_from(kernels[number].text);
  return {kernels[number].name, parsed[number], draw_samples(parsed[number], dice, fair_sizes), dice};
}

class Fuzz : public CompilingTest {
 protected:
  // `run` gives a description of what went wrong, or nothing.
  static void repeat(uint64_t cases, const std::function<std::string(Dice&)>& run) {
    const uint64_t first = setting("TILEWRIGHT_FUZZ_SEED", 1);
    for (uint64_t seed = first; seed < first + cases * setting("TILEWRIGHT_FUZZ_ROUNDS", 1); ++seed) {
      Dice dice(seed);
      const std::string failure = run(dice);
      if (!failure.empty()) ADD_FAILURE() << "seed " << seed << ", " << failure;
    }
  }
};

TEST_F(Fuzz, TheFixedSpellingsFitEveryTarget) {
  repeat(200, [](Dice& dice) {
    Case drawn = draw_case(dice);
    drawn.grow(kFixedSpellings, 1 + dice.below(7));
    return drawn.failure(kEmulated, true);
  });
}

TEST_F(Fuzz, StepsOfEveryKind) {
  repeat(200, [](Dice& dice) {
    Case drawn = draw_case(dice);
    drawn.grow(all_kinds(), 2 + dice.below(12));
    return drawn.failure(kEmulated);
  });
}

TEST_F(Fuzz, MovingStatements) {
  repeat(150, [](Dice& dice) {
    Case drawn = draw_case(dice);
    drawn.grow(kMoves, 2 + dice.below(7));
    drawn.grow(all_kinds(), dice.below(4));
    return drawn.failure({"interp", dice.pick(kEmulated)});
  });
}

TEST_F(Fuzz, SchedulesForGpus) {
  repeat(100, [](Dice& dice) {
    Case drawn = draw_case(dice);
    grow_for_gpu(drawn, dice);
    return drawn.failure(kEmulated);
  });
}

TEST_F(Fuzz, VariationsOnTheRecipes) {
  repeat(20, [](Dice& dice) {
    Case drawn = draw_case(dice, dice.one_in(4) ? SIZE_MAX : kContractions, {7, 16, 31, 32, 33, 40, 65});
    const std::string target = dice.pick({"sim:sm_80", "sim:sm_75", "sim:avx2", "sim:avx512"});
    Target machine = parse_target(target);
    machine.threads = 4;
    SizeHints hints;
    for (const Size& size : drawn.program().signature.sizes)
      hints[size.name] = dice.pick({8, 24, 40, machine.is_gpu ? 2048 : 64});

    follow_loosely(drawn, plan(drawn.program(), machine, hints).schedule, dice);
    return drawn.failure({target, dice.pick({"sim:sm_80", "sim:avx2"})});
  });
}

TEST_F(Fuzz, VariationsOnTensorCores) {
  const Program program = kernel_from(corpus_kernel("half_product"));
  repeat(12, [&](Dice& dice) {
    Case drawn("half_product", program, draw_samples(program, dice, {16, 24, 29, 40, 72}), dice);
    const SizeHints hints{
        {"m", dice.pick({40, 200})}, {"n", dice.pick({24, 64})}, {"l", dice.pick({16, 64})}};
    follow_loosely(drawn, plan(drawn.program(), parse_target("sim:sm_90a"), hints).schedule, dice);
    return drawn.failure({"sim:sm_90a"});
  });
}

TEST_F(Fuzz, VariationsOnTiledProducts) {
  repeat(60, [](Dice& dice) {
    Case drawn = draw_case(dice, dice.one_in(4) ? SIZE_MAX : kContractions, {8, 9, 15, 16, 17, 33});
    std::string text = dice.pick(kTiledProducts);
    for (char& c : text) c = c == '?' ? dice.pick({'1', '2', '2', '3', '4', '4', '8'}) : c;
    follow_loosely(drawn, schedule_from(text), dice);
    return drawn.failure({"sim:sm_80", dice.pick(kEmulated)});
  });
}

TEST_F(Fuzz, Softmaxes) {
  repeat(30, [](Dice& dice) {
    Case drawn = draw_scheduled_softmax(dice);
    return drawn.failure({"interp", dice.pick(kEmulated)});
  });
}

TEST_F(Fuzz, ConformanceKernels) {
  const std::vector<std::string> names = conformance_cases();
  repeat(60, [&](Dice& dice) {
    const std::string name = dice.pick(names);
    std::string failure;
    check_conformance(name, [&](const Program& program, const Arguments& arguments) {
      const Signature& signature = program.signature;
      Data data{.scalars = arguments.scalars};
      for (size_t i = 0; i < signature.sizes.size(); ++i)
        data.sizes[signature.sizes[i].name] = arguments.sizes[i];
      for (size_t i = 0; i < signature.arrays.size(); ++i) {
        const auto* bytes = static_cast<const std::byte*>(arguments.arrays[i]);
        const ArrayArgument& array = signature.arrays[i];
        data.arrays.emplace_back(bytes, bytes + elements_of(array, data.sizes) * bytes_of(array.type));
      }
      Case drawn(name, program, {Sample(program, data, conformance::tolerance_of(name))}, dice);
      grow_freely(drawn, dice);
      failure = drawn.failure(kEmulated);
      interpret(program, arguments);
    });
    return failure;
  });
}

TEST_F(Fuzz, OnThisProcessor) {
  repeat(12, [](Dice& dice) {
    Case drawn = draw_case(dice);
    drawn.grow(dice.one_in(2) ? kFixedSpellings : all_kinds(), 2 + dice.below(8));
    drawn.grow({"vectorize"}, 1);
    return drawn.failure({dice.pick({"cpu", "cpu", "cpu:portable"})});
  });
}

TEST_F(Fuzz, CudaSourceCompiles) {
  REQUIRE_TOOL(cuda_toolkit(), "NVRTC");
  const Target target = parse_target("cuda:sm_80");
  repeat(6, [&](Dice& dice) -> std::string {
    Case drawn = draw_case(dice);
    grow_freely(drawn, dice);
    std::optional<Module> module;
    try {
      module = lower(drawn.program(), target);
      compile_cuda(*module, target);
    } catch (const std::exception& error) {
      if (module) return drawn.describe() + "\n" + error.what();
    }
    return "";
  });
}

}  // namespace
}  // namespace tw
