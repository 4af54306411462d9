#include "session/winners.h"

#include <gtest/gtest.h>

#include "codegen/tools.h"
#include "frontend/frontend.h"
#include "session/variant.h"
#include "support/files.h"

namespace tw {
namespace {

Program scaling(const std::string& file_name, const std::string& more,
                const std::map<std::string, int64_t>& sizes) {
  return specialize(parse_kernel(Source(file_name, "domain {[i]: 0<=i<n}\ny[i] = 2*x[i]\n" + more)).program,
                    sizes);
}

class Winners : public testing::Test {
 protected:
  static Variant chosen(const Program& kernel, const Target& machine, const std::string& word = "auto") {
    return make_variant(kernel, machine, choose_schedule(word));
  }

  TemporaryDirectory cache;
  ScopedVariable cache_home{"XDG_CACHE_HOME", cache.path().string()};
  Program program = scaling("k.tw", "", {{"n", 64}});
  Target target = parse_target("cpu");
};

TEST_F(Winners, AreUsedByAutoAloneAndNamed) {
  const std::filesystem::path file = remember_winner(program, target, "split i 7\n");
  const Variant variant = chosen(scaling("renamed.tw", "# a comment", {{"n", 64}}), target);
  EXPECT_TRUE(variant.is_tuned);
  EXPECT_EQ(to_string(variant.plan.schedule), "split i 7\n");
  EXPECT_NE(variant.plan.notes.at(0).find(file.string()), std::string::npos);
  EXPECT_FALSE(chosen(program, target, "recipe").is_tuned);
}

TEST_F(Winners, BelongToOneKernelItsSizesAndAMachine) {
  remember_winner(program, target, "split i 7\n");
  EXPECT_FALSE(chosen(scaling("k.tw", "", {{"n", 65}}), target).is_tuned);
  EXPECT_FALSE(chosen(scaling("k.tw", "", {}), target).is_tuned);
  EXPECT_FALSE(chosen(scaling("k.tw", "arg x: f64", {{"n", 64}}), target).is_tuned);
  EXPECT_FALSE(chosen(scaling("k.tw", "z[i] = x[i]", {{"n", 64}}), target).is_tuned);
  EXPECT_FALSE(chosen(program, parse_target("cpu:avx2")).is_tuned);
  EXPECT_FALSE(chosen(program, parse_target("cuda:sm_80")).is_tuned);
  Program rougher = program;
  rougher.precision = Precision::Tf32;
  EXPECT_FALSE(chosen(rougher, target).is_tuned);
  target.threads = 2;
  EXPECT_FALSE(chosen(program, target).is_tuned);
}

TEST_F(Winners, GiveWayToTheRecipeIfDamagedOrStale) {
  const std::string recipe = to_string(chosen(program, target, "recipe").plan.schedule);
  const auto expect_recipe = [&] {
    const Variant variant = chosen(program, target);
    EXPECT_EQ(to_string(variant.plan.schedule), recipe);
    EXPECT_NE(variant.plan.notes.back().find("is damaged or out of date"), std::string::npos);
  };
  for (const char* stale : {"split gone 7\n", "split i [7\n"}) {
    remember_winner(program, target, stale);
    expect_recipe();
  }
  const std::filesystem::path file = remember_winner(program, target, "split i 7\nunroll i1\n");
  const std::string whole = read_file(file);
  for (const std::string& damaged : {whole.substr(0, whole.find("unroll")), std::string(), "\xff" + whole}) {
    write_file(file, damaged);
    expect_recipe();
  }
}

}  // namespace
}  // namespace tw
