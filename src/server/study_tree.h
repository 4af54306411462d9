// A study's variants as the page draws them, kept up to date with what any thread or process writes to the
// file. Each node knows the revision in which it last changed, so a client is sent only what it lacks.
#pragma once

#include "server/yardstick.h"

namespace tw::server {

using store::Id;

/// Nothing if its schedule says what it is. Otherwise it can be neither timed nor continued.
std::optional<std::string> why_no_schedule(const store::Variant& variant);

bool uses_tensor_cores(const store::Variant& variant);

/// A variant's last trial in one setting.
struct Reading {
  store::Outcome outcome = store::Outcome::Right;
  std::string reason;
  std::optional<double> seconds;
  std::optional<Id> run;
};

struct TreeNode {
  Id id = 0;
  std::optional<Id> parent;
  std::vector<std::string> added_steps;
  size_t dropped_steps = 0;
  std::string knobs;  // those that were turned
  std::string proposer;
  store::Labels labels;
  bool uses_tensor_cores = false;
  std::map<Id, Reading> readings;  // by setting
  int64_t revision = 0;
};

struct MeasuredSetting {
  store::Setting setting;
  Yardstick yardstick;
};

/// For one thread at a time.
class StudyTree {
 public:
  explicit StudyTree(const std::filesystem::path& file) : study_(file) {}

  /// Gives `revision` to the nodes that have changed. False if nothing has.
  bool refresh(int64_t revision);

  [[nodiscard]] const std::map<Id, TreeNode>& nodes() const { return nodes_; }
  [[nodiscard]] const std::map<Id, MeasuredSetting>& settings() const { return settings_; }

 private:
  /// What a node's children are compared with.
  struct Content {
    std::vector<std::string> steps;
    std::string knobs;
  };

  void add(const store::Variant& variant, int64_t revision);
  void refresh_labels(int64_t revision);
  void refresh_settings(int64_t revision);

  store::Study study_;
  std::optional<int64_t> edition_;
  Id last_trial_ = 0;
  std::map<Id, TreeNode> nodes_;
  std::map<Id, Content> contents_;
  std::map<Id, MeasuredSetting> settings_;
};

}  // namespace tw::server
