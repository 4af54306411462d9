// Holds the one workbench that is open, and numbers its changes, so that any number of pages can follow them.
// Any thread may use it.
#pragma once

#include "server/workbench.h"

namespace tw::server {

struct Changes {
  struct Bench {
    BenchFacts facts;
    Activity activity;
    std::map<Id, MeasuredSetting> settings;
  };

  int64_t revision = 0;
  bool is_whole = false;
  std::optional<Bench> bench;
  std::vector<TreeNode> nodes;
};

class Desk {
 public:
  explicit Desk(Preferences preferences);

  [[nodiscard]] const Preferences& preferences() const { return preferences_; }
  /// What a form adds its fields to: the open kernel, if there is one.
  tune::Problem base_problem();

  /// Both close the workbench that was open, unless they throw an Error.
  void open(const Opening& opening, const std::optional<ScheduleChoice>& start = std::nullopt);
  void open(const KernelForm& form);
  /// Throws a Conflict if none is open.
  std::shared_ptr<Workbench> workbench();
  /// For good. Those who wait for changes get their answers.
  void close();

  /// Everything, if `after` is missing or is no revision of the open workbench. Otherwise waits for a change.
  Changes changes(std::optional<int64_t> after);
  /// With these nodes only.
  Changes nodes(const std::vector<Id>& ids);

  /// Has those timed that have no result here. The last is the one that the user looks at.
  void attend_to(const std::vector<Id>& chain);
  /// With no ids, all that are neither hidden nor deleted. Throws a NotFound.
  void measure_again(const std::optional<std::vector<Id>>& ids);

 private:
  /// These need the lock.
  void refresh();
  void require_open() const;
  [[nodiscard]] Changes without_nodes() const;

  const Preferences preferences_;
  const tune::Problem preferred_;
  std::mutex opening_mutex_;
  std::mutex mutex_;
  std::shared_ptr<Workbench> workbench_;
  std::unique_ptr<StudyTree> tree_;
  Activity activity_;
  int64_t revision_ = 0;
  int64_t opened_at_ = 0;
  bool is_closed_ = false;
};

}  // namespace tw::server
