// A long program, cut into runs of neighbouring nests that are scheduled as small programs of their own.
//
// A step copies and walks all of the program that it is given, so on the whole of a kernel with hundreds of
// nests, a schedule would take quadratic time. A section holds a nest and the next few that read its results.
// A temporary that several sections use appears in each as an argument, so whatever is legal in a section is
// legal in the whole. Short programs are not cut.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "steps/schedule.h"

namespace tw {

bool is_worth_cutting(const Program& program);

class Sections {
 public:
  explicit Sections(Program program);

  [[nodiscard]] size_t size() const { return sections_.size(); }
  [[nodiscard]] const Program& operator[](size_t section) const { return sections_[section]; }

  /// The one section whose statements, temporaries or loops the step names.
  [[nodiscard]] std::optional<size_t> section_of(const Step& step) const;
  /// Whether an argument has this name, or anything outside the section.
  [[nodiscard]] bool is_used_outside(size_t section, const std::string& name) const;

  /// False, and nothing changes, if the step needs the whole program: it has no one section, is refused
  /// there, or makes a name that another section has.
  bool apply(const Step& step);
  Program join() &&;

 private:
  /// The sections that have something of each name.
  using Owners = std::unordered_map<std::string, std::set<size_t>>;

  [[nodiscard]] bool has_clash(size_t section, const Program& scheduled, bool may_share_loop_names) const;
  void enter_names(size_t section, bool is_present);

  Program shell_;  // the signature, and the temporaries that belong to no one section
  std::vector<Program> sections_;
  std::unordered_set<std::string> shell_names_;
  Owners loops_, statements_, temporaries_;
};

}  // namespace tw
