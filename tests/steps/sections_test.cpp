// Long programs are scheduled section by section, which must not show.
#include "steps/sections.h"

#include "common/expectations.h"
#include "recipes/plan.h"

namespace tw {
namespace {

constexpr int kNests = 40;

// `statement` has {0} for the nest's number, and {1} for that of the one before.
std::string repeated(const std::string& statement, const std::string& range = "0<=i{0}<n") {
  std::string text = "domain {[i]: 0<=i<n}\n<> t0[i] = x[i]\n";
  for (int nest = 1; nest <= kNests; ++nest) {
    text +=
        fmt::format(fmt::runtime("domain {{[i{0},k{0}]: " + range + " and 0<=k{0}<n}}\n" + statement + "\n"),
                    nest, nest - 1);
  }
  return text;
}

const std::string kChain = repeated("<> t{0}[i{0}] = t{1}[i{0}] + {0}") + "y[i40] = t40[i40]";

Program step_by_step(Program program, const Schedule& schedule) {
  for (const Step& step : schedule) program = apply_schedule(std::move(program), {step});
  return program;
}

TEST(Sections, HoldNestsThatReadOneAnothersResults) {
  EXPECT_EQ(Sections(kernel_from(repeated("y{0}[i{0}] = w[i{0}]"))).size(), kNests + 1);
  EXPECT_EQ(Sections(kernel_from(kChain)).size(), 6);
}

TEST(Sections, NeverPartTheUsersOfATemporaryWithGaps) {
  const std::string gaps = repeated("<> t{0}[i{0}] = t{1}[i{0}] + 1", "1<=i{0}<n");
  EXPECT_EQ(Sections(kernel_from(gaps)).size(), 1);
}

TEST(Sections, TakeAStagedArrayForNoStatement) {
  const Sections sections(kernel_from(kChain));
  EXPECT_EQ(sections.section_of(schedule_from("stage t7 at i8").front()), 1);
  EXPECT_EQ(sections.section_of(schedule_from("fuse t7.i7 i8").front()), std::nullopt);
}

TEST(Sections, GiveWhatTheWholeProgramWould) {
  for (const char* schedule :
       {"split i3 4 -> a b; stage t2 at a; parallel i20; fuse i9 i10", "inline t7; inline t8; unroll i9 2",
        "split i1 2 -> a b; split i39 2 -> a b; parallel a; unroll t39.b",
        "stage t7 at i8; stage t15 at i16; fix n 4; storage t7 heap; unroll i8"}) {
    const auto whole = try_schedule(kernel_from(kChain), schedule_from(schedule));
    ASSERT_TRUE(std::holds_alternative<Program>(whole)) << std::get<Refusal>(whole).message();
    EXPECT_EQ(to_string(std::get<Program>(whole)),
              to_string(step_by_step(kernel_from(kChain), schedule_from(schedule))));
  }
}

TEST(Sections, KeepNamesApartAndCountRefusedSteps) {
  const std::string shared = repeated("y{0}[i{0}] = w[i{0}]");
  EXPECT_TRUE(has_text(to_string(scheduled(shared, "stage w at i1; stage w at i2")), "w_tile_2"));
  EXPECT_TRUE(has_text(refusal_of(shared, "stage w at i1 as own; unroll i3 2; stage w at i2 as own"),
                       "step 3, stage w at i2 as own: the name own is taken"));
}

TEST(Sections, ArePlannedIntoAScheduleThatReplays) {
  const std::string sums =
      repeated("<> t{0}[i{0}] = max(k{0}, t{1}[k{0}] + a[i{0},k{0}])") + "y[i40] = t40[i40]";
  for (const std::string& text : {kChain, sums}) {
    for (const char* target : {"sim:avx2", "sim:sm_90a"}) {
      const Program kernel = kernel_from(text);
      const Plan made = plan(kernel, parse_target(target));
      EXPECT_FALSE(made.schedule.empty());
      EXPECT_EQ(to_string(made.program), to_string(apply_schedule(kernel, made.schedule)));
      const Outcome outcome = try_out(made.program, {}, {Sample(kernel, Sizes{{"n", 5}})}, {target});
      EXPECT_EQ(outcome.fault + join(outcome.misfits, "\n"), "");
    }
  }
}

}  // namespace
}  // namespace tw
