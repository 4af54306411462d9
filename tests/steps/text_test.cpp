#include "common/expectations.h"

namespace tw {
namespace {

std::string reprinted(const std::string& text) {
  return to_string(schedule_from(text));
}

TEST(ScheduleText, StepsEndAtLinesAndSemicolons) {
  EXPECT_EQ(reprinted("split i 4;;unroll i1 ;\n\n\t parallel  i0"), "split i 4\nunroll i1\nparallel i0\n");
}

TEST(ScheduleText, CommentsRunToTheEndOfTheLine) {
  EXPECT_EQ(reprinted("# split j 2; [\nsplit i 4# ; unroll i1\n#"), "split i 4\n");
  EXPECT_TRUE(schedule_from(" \n# nothing\n;,").empty());
}

TEST(ScheduleText, AByteOrderMarkAndOtherLineEndsMakeNoDifference) {
  EXPECT_EQ(reprinted("\xEF\xBB\xBFsplit i 4\r\nunroll i1 # why\rparallel i0\r\n"),
            "split i 4\nunroll i1\nparallel i0\n");
}

TEST(ScheduleText, SpacingAndCommasAreFree) {
  EXPECT_EQ(reprinted("reorder j, i,k"), "reorder j i k\n");
  EXPECT_EQ(reprinted("split i 4->a,b"), "split i 4 -> a b\n");
  EXPECT_EQ(reprinted("stage a at k as p [ k1 , i1 ] pad = 4"), "stage a at k as p[k1,i1] pad=4\n");
}

TEST(ScheduleText, AnOpenBracketIsAnErrorWithItsPlace) {
  EXPECT_TRUE(fails_with("k.sched:2:12: error: a `[` in this step is never closed",
                         [] { schedule_from("\nsplit i 4; stage a at i0 as p[i1"); }));
}

TEST(ScheduleText, AnEndlessScheduleIsRefused) {
  const std::string text = join(std::vector<std::string>(100001, "x"), ";");
  EXPECT_TRUE(fails_with("a schedule has at most 100000 steps", [&] { schedule_from(text); }));
}

TEST(ScheduleText, ARefusalPointsAtItsStep) {
  const Source source("k.sched", "split i 4\n  unroll i1; parallel k\n");
  EXPECT_TRUE(fails_with("k.sched:2:14: error: step 3, parallel k: iterations k=0 and k=1", [&] {
    apply_schedule(kernel_from(corpus_kernel("product")), parse_schedule(source), &source);
  }));
}

TEST(ScheduleText, APrintedScheduleReadsBack) {
  Schedule schedule = schedule_from("split i 8 4 -> a b c; stage x at a as t[c,b] heap pad=1");
  schedule[1].comment = "Pack; then go on.";
  EXPECT_EQ(to_string(schedule),
            "split i 8 4 -> a b c\n\n# Pack; then go on.\nstage x at a as t[c,b] heap pad=1\n");
  EXPECT_EQ(schedule_from(to_string(schedule))[1].words, schedule[1].words);
}

}  // namespace
}  // namespace tw
