// One kernel, open at one setting: all that can be done to its variants. Any thread may use it. Every change
// is written to the study at once, and reaches the page from there.
#pragma once

#include "server/errand.h"
#include "server/form.h"
#include "server/menu.h"
#include "server/opening.h"
#include "server/programs.h"
#include "server/study_tree.h"
#include "server/timekeeper.h"
#include "server/tuning.h"

namespace tw::server {

struct VariantView {
  Id id = 0;
  std::string schedule;
  std::optional<Listing> tree, source;
  std::string problem;
  std::string comment;
  std::string profile;  // JSON, or empty
};

struct LabelChange {
  std::optional<std::string> name;
  std::optional<bool> is_hidden, is_deleted;
};

enum class ExportKind : uint8_t { Source, Schedule, Python };

struct ExportedFile {
  std::string name;
  std::string text;
};

/// What changes without a write to the study.
struct Activity {
  TrialQueue::State queue;
  std::string trouble;
  std::optional<TuningState> tuning;

  bool operator==(const Activity&) const = default;
};

/// What does not change once it is open.
struct BenchFacts {
  Opening opening;
  KernelForm form;
  std::optional<std::string> why_simulated;
  bool can_profile = false;
  Id setting = 0;
  Id start = store::Study::kRoot;
};

class Workbench {
 public:
  /// `start` is added as a chain. Throws an Error.
  Workbench(const Opening& opening, Preferences preferences, const std::optional<ScheduleChoice>& start);

  [[nodiscard]] const BenchFacts& facts() const { return facts_; }
  Activity activity();
  /// Ends its workers. What is under way on other threads fails soon.
  void close() { timekeeper_->close(); }

  /// These throw a NotFound if there is no such variant.
  VariantView view(Id id);
  Menu offers(Id id, const std::optional<Place>& place);
  /// Both throw a StepRefused.
  void check_steps(Id id, const std::string& text);
  std::vector<Id> add_steps(Id id, const std::string& text);
  std::vector<Id> add_recipe();
  void relabel(Id id, const LabelChange& change);
  ExportedFile export_as(Id id, ExportKind kind);

  /// The JSON of an errand of Statistics or Accesses.
  std::string inspect(Id id, Errand::Kind kind);
  std::string profile(Id id);

  /// Times them before all that wait, in this order.
  void measure(const std::vector<Id>& ids, bool was_asked_for);
  void renew_yardstick() { timekeeper_->renew_yardstick(); }
  void focus(Id id) { timekeeper_->queue().focus(id); }
  void stop_measuring() { timekeeper_->queue().clear(); }

  /// It lacks the problem and the lab.
  void start_tuning(tune::TuneRequest request);
  void stop_tuning();

 private:
  /// Runs `use` on the study, which one thread at a time may touch.
  template <typename Use>
  auto with_study(const Use& use) {
    const std::lock_guard lock(study_mutex_);
    return use(study_);
  }

  store::Variant variant(Id id);
  /// Throws a Conflict if it is not made of steps.
  store::Variant scheduled_variant(Id id);
  Variant compiled(const Schedule& schedule);
  /// The steps in `text`, proved to follow the variant's.
  Schedule proved_steps(const store::Variant& variant, const std::string& text);
  std::vector<Id> add_chain(const store::Variant& parent, const Schedule& steps, const std::string& proposer,
                            const std::optional<Knobs>& knobs = std::nullopt);
  void set_deleted(const store::Variant& variant, bool is_deleted);
  std::string answer_to(const Errand& errand, double time_limit);
  void require_no_tuning() const;

  const Preferences preferences_;
  const Target target_;
  Programs programs_;
  BenchFacts facts_;

  std::mutex study_mutex_;
  store::Study study_;
  /// For each deletion, the variants that had been deleted before it, and so stay when it is undone.
  std::map<Id, std::vector<Id>> deleted_before_;

  Memo<Id, VariantView, 256> views_;
  Memo<Id, std::vector<Advice>, 256> advice_;
  Memo<std::pair<Id, Place>, Menu, 256> menus_;
  Memo<std::string, std::string, 256> inspections_;
  std::mutex counting_mutex_, tracing_mutex_;  // for the errands of Statistics and of Accesses
  std::shared_future<Plan> recipe_;

  std::mutex tuning_mutex_;
  std::shared_ptr<Tuning> tuning_;
  std::optional<Timekeeper> timekeeper_;
};

}  // namespace tw::server
