// The proposers, against a made-up cost in the place of a machine.
#include "tune/search.h"

#include <cmath>

#include "support/algorithm.h"
#include "support/files.h"
#include "tune/ledger.h"
#include "tune/offers.h"
#include "tune/problems.h"

namespace tw::tune {
namespace {

class Searches : public testing::Test {
 protected:
  /// Least at 3 rows and a depth of 128, which the recipe does not choose.
  Result result_of(const Candidate& candidate) const {
    try {
      const Plan made = candidate.knobs ? plan(program, target, {}, *candidate.knobs) : Plan{};
      const auto distance = [&](const char* knob, double best) {
        return candidate.knobs ? std::abs(std::log2(static_cast<double>(made.knobs.at(knob)) / best)) : 10;
      };
      return {.schedule = to_string(made.schedule),
              .knobs = made.knobs,
              .samples = {1 + distance("tile_rows", 3) + distance("block_depth", 128)}};
    } catch (const Error& error) {
      return {.outcome = Outcome::Refused, .reason = error.what()};
    }
  }

  Id try_out(const Proposal& proposal, const std::string& proposer) {
    return *ledger.add(proposal, proposer, result_of(proposal.candidate), std::nullopt);
  }

  Id add_timed(Id parent, const std::string& schedule, const Result& result, std::optional<Id> rival = {}) {
    return *ledger.add({parent, {.schedule = schedule}}, "user", result, rival);
  }

  Problem problem = matmul(512);
  Program program = program_of(problem);
  Target target = parse_target("cpu:avx2");
  TemporaryDirectory directory;
  store::Study study{directory.path() / "study", kernel_record(problem)};
  Ledger ledger{study, {}};
};

TEST_F(Searches, FindTheBestKnobsWithoutRepeatingThemselvesEvenWhenResumed) {
  const Id recipe = try_out({store::Study::kRoot, {.knobs = Knobs{}}}, "recipe");
  std::set<std::string> seen;
  int edits = 0;
  for (int run = 0; run < 2; ++run) {
    const std::unique_ptr<Proposer> search = make_search({program, target, ledger.history(), recipe, 1});
    for (int trial = 0; trial < 50; ++trial) {
      const Proposal proposal = search->propose(true).value();
      edits += proposal.candidate.knobs ? 0 : 1;
      EXPECT_TRUE(proposal.candidate.knobs || seen.insert(proposal.candidate.schedule).second);
      try_out(proposal, search->name());
    }
  }
  const auto any = [](const store::Variant&) { return true; };
  const double best = ledger.history().ranking(any).front()->score;
  EXPECT_GT(ledger.history().at(recipe).score, 4);
  EXPECT_LT(best, 1.5);
  EXPECT_GT(edits, 5);
  EXPECT_EQ(History(study, ledger.setting()).ranking(any).front()->score, best);
}

TEST_F(Searches, AtRandomProposeOnlyLegalDescendantsOfTheStart) {
  add_timed(store::Study::kRoot, "split j 8\n", {.samples = {0.001}});
  const Id start = add_timed(store::Study::kRoot, "reorder k j\n", {.samples = {100}});
  const std::unique_ptr<Proposer> search = make_random_search({program, target, ledger.history(), start, 1});
  for (int trial = 0; trial < 20; ++trial) {
    const Proposal proposal = search->propose(true).value();
    EXPECT_TRUE(proposal.candidate.schedule.starts_with("reorder k j\n"));
    EXPECT_NO_THROW(apply_schedule(program, parse_schedule(Source("", proposal.candidate.schedule))));
    EXPECT_TRUE(ledger.history().descends(try_out(proposal, search->name()), start));
  }
}

TEST_F(Searches, GetTheCreditForStepsThatAnotherFoundFirst) {
  const Id found = add_timed(store::Study::kRoot, "reorder k j\n", {.samples = {1}});
  const Id start = add_timed(store::Study::kRoot, "split j 8\n", {.samples = {2}});
  EXPECT_EQ(try_out({start, {.schedule = "reorder k j\n"}}, "random"), found);
  EXPECT_TRUE(ledger.history().descends(found, start));
  EXPECT_EQ(ledger.history().at(found).variant.proposer, "random");
  EXPECT_EQ(study.variant(found).proposer, "user");
}

TEST_F(Searches, ScoreByTheRivalSoThatNeitherDriftNorLuckMakesALeader) {
  const History& history = ledger.history();
  const Id leader = add_timed(store::Study::kRoot, "a", {.samples = {2, 2, 2}});
  const auto score = [&](const std::string& name, std::vector<double> ours, std::vector<double> theirs) {
    return history
        .at(add_timed(leader, name, {.samples = std::move(ours), .rival_samples = std::move(theirs)}, leader))
        .score;
  };
  EXPECT_DOUBLE_EQ(score("on a busy machine", {5, 5, 5}, {10, 10, 10}), 1);
  EXPECT_DOUBLE_EQ(score("on an idle machine", {1.5, 1.5, 1.5}, {1, 1, 1}), 3);
  EXPECT_DOUBLE_EQ(score("lucky twice", {1, 2, 1, 2}, {2, 2, 2, 2}), 2);
  EXPECT_DOUBLE_EQ(score("disturbed twice", {9, 2.5, 9}, {2, 2, 2}), 2.5);
}

TEST_F(Searches, TakeBackALuckyWinFromAllThatBuiltOnIt) {
  const Id recipe = add_timed(store::Study::kRoot, "a", {.samples = {4}});
  const Id lucky = add_timed(recipe, "b", {.samples = {4}, .rival_samples = {16}}, recipe);
  const Id heir = add_timed(lucky, "c", {.samples = {3}, .rival_samples = {4}}, lucky);
  ASSERT_DOUBLE_EQ(ledger.history().at(heir).score, 0.75);
  ledger.add(lucky, {.samples = {4}, .rival_samples = {4}}, recipe);
  EXPECT_DOUBLE_EQ(ledger.history().at(lucky).score, 4);
  EXPECT_DOUBLE_EQ(ledger.history().at(heir).score, 3);
  EXPECT_DOUBLE_EQ(History(study, ledger.setting()).at(heir).score, 3);
}

TEST(Finals, AskForMoreWinsThanChanceExplains) {
  const auto ratio = [](size_t wins, size_t losses) {
    const std::vector<double> ours = concat(std::vector<double>(wins, 1), std::vector<double>(losses, 4));
    return assured_ratio(ours, std::vector<double>(ours.size(), 2));
  };
  EXPECT_LT(ratio(14, 6), 1);
  EXPECT_GT(ratio(16, 4), 1);
  EXPECT_LT(ratio(3, 1), 1);
  EXPECT_GT(ratio(4, 0), 1);
}

std::vector<std::string> offered(const std::string& machine, const std::string& schedule, bool are_legal) {
  const Program tree = apply_schedule(program_of(matmul(512)), parse_schedule(Source("", schedule)));
  std::vector<std::string> steps;
  for (const Offer& offer : judge_offers(tree, make_offers(tree, parse_target(machine)), 2)) {
    if (offer.refusal.has_value() != are_legal) steps.push_back(to_string(offer.step));
  }
  return steps;
}

TEST(Offers, SuitTheTreeAndTheMachine) {
  const std::vector<std::string> legal = offered("cpu:avx512", "parallel i", true);
  for (const char* step : {"split k 64", "reorder k j", "vectorize j 16", "stage b at i heap", "rfactor c k"})
    EXPECT_TRUE(contains(legal, step)) << step;
  for (const char* step : {"parallel i", "parallel k", "grid j", "unroll k", "layout a column_major"})
    EXPECT_FALSE(contains(legal, step)) << step;
  EXPECT_TRUE(contains(offered("cpu", "", false), "parallel k"));

  const std::string tiled =
      "split i 64; split j 64; split k 16; reorder i0 j0 k0 i1 j1 k1; grid i0 j0; stage a at k0 as sa shared";
  EXPECT_TRUE(contains(offered("cuda:sm_80", tiled, true), "ring sa 3"));
  EXPECT_TRUE(contains(offered("cuda:sm_80", tiled, true), "unroll c.k1"));
  EXPECT_FALSE(contains(offered("cuda:sm_80", tiled, true), "tma sa"));
}

}  // namespace
}  // namespace tw::tune
