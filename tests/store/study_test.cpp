#include "store/study.h"

#include <gtest/gtest.h>

#include <csignal>
#include <thread>

#include "store/schema.h"
#include "support/error.h"
#include "support/files.h"

namespace tw::store {
namespace {

const Kernel kKernel{"k.tw", "y[i] = x[i]", "x=f64", "one"};
const Setting kSetting{"A processor", "cpu:avx2", 2, "", "n=8", "default"};

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

class Studies : public testing::Test {
 protected:
  Id add_child(Id parent, const std::string& schedule) {
    return study.add(Variant{.parent = parent, .proposer = "user", .schedule = schedule});
  }

  TemporaryDirectory directory;
  std::filesystem::path file = directory.path() / "k.study";
  Study study{file, kKernel};
};

TEST_F(Studies, KeepTheSameStepsOnceBelowEachParent) {
  const Id direct = add_child(Study::kRoot, "split i 4\nunroll i1\n");
  const Variant link{.parent = add_child(Study::kRoot, "split i 4\n"),
                     .proposer = "user",
                     .schedule = "split i 4; unroll i1"};
  const Id chained = study.add_child(link);
  EXPECT_NE(chained, direct);
  EXPECT_EQ(study.add_child(link), chained);
  EXPECT_EQ(study.add(link), direct);
}

TEST_F(Studies, GetTheirTableOfNotesWithTheFirst) {
  const Id setting = study.add(kSetting);
  EXPECT_EQ(study.note(Study::kRoot, setting, "peer"), "");
  Study other(file);
  const int64_t edition = study.edition();
  other.set_note(Study::kRoot, setting, "peer", "one");
  other.set_note(Study::kRoot, setting, "peer", "two");
  EXPECT_NE(study.edition(), edition);
  EXPECT_EQ(study.note(Study::kRoot, setting, "peer"), "two");
  EXPECT_EQ(Database(file, false).number("PRAGMA user_version"), 1);
}

TEST_F(Studies, GiveBackWhatWasWritten) {
  const std::string awkward = std::string("'); DROP TABLE variants; -- \xff") + '\0' + "!";
  const Id setting = study.add(kSetting);
  store::Run run{.setting = setting, .start = Study::kRoot, .strategy = "meta", .budget = 60};
  run.id = study.add(run);
  const Id exchange = study.add(Exchange{run.id, Study::kRoot, "m", awkward, "reply", "", 0.5});
  const Id id = study.add(Variant{0, Study::kRoot, "model:m", "split i 4\n", "", "a=1", "a=1,b=2", exchange});
  study.add(Trial{
      id, setting, run.id, Outcome::Right, "", "code", {1e-7, 0.1 + 0.2}, Study::kRoot, {3, 4}, true, 1});
  study.add(Trial{.variant = id, .setting = setting, .outcome = Outcome::TimedOut, .reason = awkward});
  study.set_statistics(id, setting, {{"registers", 64}, {"barriers", 1}});
  study.set_statistics(id, setting, {{"registers", 72}});
  study.set_error(exchange, "no JSON");
  study.rename(id, awkward);
  study.set_hidden(id, true);
  run.winner = id;
  run.speedup = 1.5;
  study.finish(run);

  Study reopened(file);
  EXPECT_EQ(reopened.kernel().text, kKernel.text);
  EXPECT_EQ(reopened.settings(), (std::map<Id, Setting>{{setting, kSetting}}));
  const Variant variant = reopened.variant(id);
  EXPECT_EQ(std::tie(variant.parent, variant.proposer, variant.schedule, variant.given_knobs, variant.knobs),
            std::tuple(Study::kRoot, "model:m", "split i 4\n", "a=1", "a=1,b=2"));
  EXPECT_EQ(std::tie(variant.exchange, variant.name, variant.is_hidden, variant.is_deleted),
            std::tuple(exchange, awkward, true, false));
  const std::vector<Trial> trials = reopened.trials();
  ASSERT_EQ(trials.size(), 2);
  EXPECT_EQ(trials[0].samples, (std::vector{1e-7, 0.1 + 0.2}));
  EXPECT_EQ(trials[0].rival_samples, (std::vector{3.0, 4.0}));
  EXPECT_EQ(std::tie(trials[0].rival, trials[0].is_final, trials[0].rank), std::tuple(Study::kRoot, true, 1));
  EXPECT_EQ(std::tie(trials[1].outcome, trials[1].reason), std::tuple(Outcome::TimedOut, awkward));
  EXPECT_TRUE(trials[1].samples.empty());
  EXPECT_EQ(reopened.statistics(id, setting), (Statistics{{"barriers", 1}, {"registers", 72}}));
  EXPECT_EQ(reopened.exchanges().at(0).request, awkward);
  EXPECT_EQ(reopened.exchanges().at(0).error, "no JSON");
  EXPECT_EQ(reopened.runs().at(0).winner, id);
  EXPECT_EQ(reopened.runs().at(0).speedup, 1.5);
}

TEST_F(Studies, KeepTheSameStepsOnce) {
  const Id first = add_child(Study::kRoot, "split i 4\nunroll i1\n");
  EXPECT_EQ(add_child(first, "# again\nsplit i  4; unroll i1"), first);
  EXPECT_NE(add_child(first, "split i 8\nunroll i1\n"), first);
  EXPECT_EQ(add_child(first, ""), Study::kRoot);
  EXPECT_NE(study.add(Variant{.parent = first, .given_knobs = "refused=1"}), Study::kRoot);
  EXPECT_EQ(study.add(kSetting), study.add(kSetting));
}

TEST_F(Studies, DeleteWholeBranchesAndBringThemBack) {
  const Id branch = add_child(Study::kRoot, "split i 4");
  const Id leaf = add_child(branch, "split i 4; unroll i1");
  const Id other = add_child(Study::kRoot, "split i 8");
  study.set_deleted(branch, true);
  EXPECT_TRUE(study.variant(leaf).is_deleted);
  EXPECT_FALSE(study.variant(other).is_deleted);
  EXPECT_GT(add_child(Study::kRoot, "split i 4"), other);
  study.set_deleted(branch, false);
  EXPECT_FALSE(study.variant(leaf).is_deleted);
  EXPECT_NE(error_of([&] { study.set_deleted(Study::kRoot, true); }).find("cannot be deleted"),
            std::string::npos);
}

TEST_F(Studies, ShowAReaderOnlyWholeTransactionsAndNeverMakeItWait) {
  Study reader(file);
  study.transaction([&] {
    add_child(Study::kRoot, "split i 4");
    EXPECT_TRUE(reader.variants(Study::kRoot).empty());
    EXPECT_EQ(Study(file).variants().size(), 1);
  });
  EXPECT_EQ(reader.variants(Study::kRoot).size(), 1);
  EXPECT_EQ(Database(file, false).run("PRAGMA journal_mode").at(0).text(), "wal");
}

TEST_F(Studies, TakeSeveralWritersAtOnce) {
  const auto write = [&](int first) {
    Study own(file);
    for (int size = first; size < first + 40; ++size)
      own.add(Variant{.parent = Study::kRoot, .schedule = fmt::format("split i {}", size)});
  };
  std::thread other(write, 20);
  write(0);
  other.join();
  EXPECT_EQ(study.variants(Study::kRoot).size(), 60);
}

TEST_F(Studies, KeepNothingOfATransactionThatFails) {
  const auto add_orphan_trial = [&] {
    add_child(Study::kRoot, "split i 4");
    study.add(Trial{.variant = 99, .setting = 99});
  };
  EXPECT_NE(error_of([&] { study.transaction(add_orphan_trial); }).find("FOREIGN KEY"), std::string::npos);
  EXPECT_EQ(study.variants().size(), 1);
}

TEST(StudyDeathTest, AKillLosesOnlyTheOpenTransaction) {
  const TemporaryDirectory directory;
  const auto write_and_die = [&] {
    Study study(directory.path() / "k.study", kKernel);
    study.add(Variant{.parent = Study::kRoot, .schedule = "kept"});
    study.transaction([&] {
      study.add(Variant{.parent = Study::kRoot, .schedule = "lost"});
      std::raise(SIGKILL);
    });
  };
  EXPECT_EXIT(write_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(Study(directory.path() / "k.study").variants().back().schedule, "kept");
}

TEST_F(Studies, RefuseWhatIsNotTheirs) {
  const auto refuses = [&](const std::string& name, const Kernel& kernel, const std::string& reason) {
    const std::string message = error_of([&] { Study(directory.path() / name, kernel); });
    return testing::AssertionResult(message.find(reason) != std::string::npos &&
                                    message.find(name) != std::string::npos)
           << message;
  };
  EXPECT_TRUE(
      refuses("k.study", {.fingerprint = "two"}, "another kernel, or of other types: it was made from k.tw"));
  EXPECT_TRUE(refuses("missing/k.study", kKernel, "unable to open"));

  write_file(directory.path() / "notes.txt", "These are my notes, and they are not a database at all.");
  EXPECT_TRUE(refuses("notes.txt", kKernel, "not a database"));
  EXPECT_TRUE(read_file(directory.path() / "notes.txt").starts_with("These are my notes"));

  Database(directory.path() / "other.db", true).run_script("CREATE TABLE pets (name)");
  EXPECT_TRUE(refuses("other.db", kKernel, "not a study"));

  Database(file, false).run_script(fmt::format("PRAGMA user_version = {}", kFormatVersion + 1));
  EXPECT_TRUE(refuses("k.study", kKernel, "has format 2, and this Tilewright reads up to format 1"));
}

TEST_F(Studies, IgnoreWhatALaterProgramAddsWithinTheFormat) {
  Database(file, false).run_script("ALTER TABLE variants ADD COLUMN colour TEXT; CREATE TABLE layouts (x)");
  Study reopened(file, kKernel);
  EXPECT_EQ(reopened.variant(reopened.add(Variant{.schedule = "split i 4"})).schedule, "split i 4");
}

}  // namespace
}  // namespace tw::store
