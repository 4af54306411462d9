#include "tune/lab.h"

#include "tune/problems.h"

namespace tw::tune {
namespace {

TEST(Labs, CountOnlyTheFirstRunOfTheSameCodeOnAnyRank) {
  Lab lab(matmul(8), {});
  const auto sifted = [&](Outcome outcome, const std::string& code) {
    return lab.sifted({.outcome = outcome, .code = code, .rank = 1}).outcome;
  };
  lab.note_code("recipe");
  EXPECT_EQ(sifted(Outcome::TimedOut, "recipe"), Outcome::Duplicate);
  // A rank's word that it has the code may come before the trial of that code ends.
  EXPECT_EQ(sifted(Outcome::Duplicate, "new"), Outcome::Duplicate);
  EXPECT_EQ(sifted(Outcome::Right, "new"), Outcome::Right);
  EXPECT_EQ(sifted(Outcome::Right, "new"), Outcome::Duplicate);
  for (int twice = 0; twice < 2; ++twice) EXPECT_EQ(sifted(Outcome::Refused, ""), Outcome::Refused);
}

}  // namespace
}  // namespace tw::tune
