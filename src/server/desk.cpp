#include "server/desk.h"

#include "server/failures.h"

namespace tw::server {
namespace {

using namespace std::chrono_literals;

constexpr double kLongestPoll = 20;
constexpr auto kPollInterval = 50ms;

/// The fastest elsewhere go first, since they matter most and take least long.
std::vector<Id> visible_by_speed(const StudyTree& tree) {
  std::set<Id> unseen;
  std::multimap<double, Id> by_speed;
  for (const auto& [id, node] : tree.nodes()) {
    if (node.labels.is_deleted || node.labels.is_hidden || unseen.contains(node.parent.value_or(0))) {
      unseen.insert(id);
      continue;
    }
    double seconds = INFINITY;
    for (const auto& [setting, reading] : node.readings)
      seconds = std::min(seconds, reading.seconds.value_or(INFINITY));
    by_speed.emplace(seconds, id);
  }
  std::vector<Id> ids;
  for (const auto& [seconds, id] : by_speed) ids.push_back(id);
  return ids;
}

}  // namespace

Desk::Desk(Preferences preferences)
    : preferences_(std::move(preferences)),
      preferred_(preferred_problem(preferences_)),
      // So that no revision of an earlier server is taken for one of this.
      revision_(std::chrono::system_clock::now().time_since_epoch() / 1ms),
      opened_at_(revision_) {}

tune::Problem Desk::base_problem() {
  const std::lock_guard lock(mutex_);
  return workbench_ ? workbench_->facts().opening.problem : preferred_;
}

void Desk::open(const Opening& opening, const std::optional<ScheduleChoice>& start) {
  auto other = std::make_shared<Workbench>(opening, preferences_, start);
  auto tree = std::make_unique<StudyTree>(opening.study);
  const Id first = other->facts().start;
  {
    const std::lock_guard lock(mutex_);
    if (is_closed_) throw Conflict("the workbench is closing");
    tree->refresh(revision_ + 1);
    opened_at_ = ++revision_;
    // Those that the last session left in its queue, or that --schedule has added.
    std::vector<Id> untried;
    for (const auto& [id, node] : tree->nodes()) {
      if (node.readings.empty() && !node.labels.is_deleted) untried.insert(untried.begin(), id);
    }
    other->measure(untried, false);
    std::swap(workbench_, other);
    tree_ = std::move(tree);
  }
  if (other) other->close();
  attend_to({first});
}

void Desk::open(const KernelForm& form) {
  const std::lock_guard one_at_a_time(opening_mutex_);
  FormCheck check = check_form(form, base_problem());
  if (!check.problem) throw FormRefused(std::move(check.mistakes));
  std::optional<std::filesystem::path> study = preferences_.study;
  if (const std::lock_guard lock(mutex_); workbench_) {
    const BenchFacts& open = workbench_->facts();
    const bool is_same =
        parse_problem(*check.problem).signature.name == open.form.name &&
        kernel_record(*check.problem).fingerprint == kernel_record(open.opening.problem).fingerprint;
    study = is_same ? std::optional(open.opening.study) : std::nullopt;
  }
  open({*check.problem, study ? *study : default_study_file(*check.problem)});
}

void Desk::require_open() const {
  if (!workbench_) throw Conflict("no kernel is open");
}

std::shared_ptr<Workbench> Desk::workbench() {
  const std::lock_guard lock(mutex_);
  require_open();
  return workbench_;
}

void Desk::close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  const std::shared_ptr<Workbench> last = std::move(workbench_);
  tree_.reset();
  lock.unlock();
  if (last) last->close();
}

void Desk::refresh() {
  if (!workbench_) return;
  // The queue is read first, so that a variant that has left it shows its result.
  Activity activity = workbench_->activity();
  if (tree_->refresh(revision_ + 1) || activity != activity_) ++revision_;
  activity_ = std::move(activity);
}

Changes Desk::without_nodes() const {
  Changes changes{.revision = revision_};
  if (workbench_) changes.bench = {workbench_->facts(), activity_, tree_->settings()};
  return changes;
}

Changes Desk::changes(std::optional<int64_t> after) {
  for (const double end = tune::now() + kLongestPoll;; std::this_thread::sleep_for(kPollInterval)) {
    const std::lock_guard lock(mutex_);
    if (is_closed_) throw Conflict("the workbench has stopped");
    refresh();
    if (after == revision_ && tune::now() < end) continue;
    Changes changes = without_nodes();
    changes.is_whole = !after || after < opened_at_ || after > revision_;
    if (!workbench_) return changes;
    for (const auto& [id, node] : tree_->nodes()) {
      if (changes.is_whole || node.revision > after) changes.nodes.push_back(node);
    }
    return changes;
  }
}

Changes Desk::nodes(const std::vector<Id>& ids) {
  const std::lock_guard lock(mutex_);
  require_open();
  refresh();
  Changes changes = without_nodes();
  for (const Id id : ids) {
    if (tree_->nodes().contains(id)) changes.nodes.push_back(tree_->nodes().at(id));
  }
  return changes;
}

void Desk::attend_to(const std::vector<Id>& chain) {
  const std::lock_guard lock(mutex_);
  require_open();
  refresh();
  // From the end, where a chain is fastest.
  std::vector<Id> unmeasured(chain.rbegin(), chain.rend());
  std::erase_if(unmeasured, [&](Id id) {
    return !tree_->nodes().contains(id) ||
           tree_->nodes().at(id).readings.contains(workbench_->facts().setting);
  });
  workbench_->focus(chain.back());
  workbench_->measure(unmeasured, false);
}

void Desk::measure_again(const std::optional<std::vector<Id>>& ids) {
  const std::lock_guard lock(mutex_);
  require_open();
  refresh();
  for (const Id id : ids.value_or(std::vector<Id>{})) {
    if (!tree_->nodes().contains(id)) throw NotFound(fmt::format("there is no variant {}", id));
  }
  if (!ids) workbench_->renew_yardstick();
  workbench_->measure(ids ? *ids : visible_by_speed(*tree_), ids.has_value());
}

}  // namespace tw::server
