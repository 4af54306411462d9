// A study: one SQLite file with a kernel's tree of variants, and all that is known of each.
//
// Every function that writes is one transaction, so a process that is killed loses only what it had not yet
// handed over. Any number of Study objects, in any threads or processes, may share a file. Rows are only
// added or flagged, so one of them follows the others by asking for what came `after` the last id that it
// saw.
#pragma once

#include "store/database.h"
#include "store/records.h"

namespace tw::store {

class Study {
 public:
  /// The kernel as it is written.
  static constexpr Id kRoot = 1;

  /// Opens a study that exists. Throws an Error if the file is no study, or has a newer format.
  explicit Study(const std::filesystem::path& file);
  /// Makes it if need be. Also throws if it is another kernel's.
  Study(const std::filesystem::path& file, const Kernel& kernel);

  [[nodiscard]] const std::filesystem::path& file() const { return database_.file(); }
  Kernel kernel();
  /// Makes several writes one.
  void transaction(const std::function<void()>& writes) { database_.transaction(writes); }

  /// If a variant that is not deleted has the same steps and source, gives that one's id and adds nothing.
  Id add(const Variant& variant);
  /// As `add`, but only a child of the same parent counts as the same, so that a chain stays in one piece.
  Id add_child(const Variant& variant);
  /// Gives the id of the same setting if there is one.
  Id add(const Setting& setting);
  Id add(const Trial& trial);
  Id add(const Exchange& exchange);
  Id add(const Run& run);
  /// Writes the run's results.
  void finish(const Run& run);
  void set_error(Id exchange, const std::string& error);
  /// Replaces those of the same names.
  void set_statistics(Id variant, Id setting, const Statistics& statistics);
  /// Replaces the one of the same name.
  void set_note(Id variant, Id setting, const std::string& name, const std::string& text);

  void rename(Id variant, const std::string& name);
  void set_hidden(Id variant, bool is_hidden);
  /// For the variant and all below it. Nothing is erased, so it can be undone. The root cannot be deleted.
  void set_deleted(Id variant, bool is_deleted);

  bool has_variant(Id id);
  /// Throws an Error if there is none.
  Variant variant(Id id);
  /// These are in the order of their ids, so parents come before their children.
  std::vector<Variant> variants(Id after = 0);
  std::vector<Trial> trials(Id after = 0);
  std::vector<Exchange> exchanges(Id after = 0);
  std::vector<Run> runs();
  std::map<Id, Setting> settings();
  /// That of the last trial, or else the newest.
  std::optional<Setting> last_setting();
  Statistics statistics(Id variant, Id setting);
  /// Empty if there is none.
  std::string note(Id variant, Id setting, const std::string& name);
  /// Of the variants that have a name or a flag.
  std::map<Id, Labels> labels();

  /// Changes whenever another Study object or process has written. It is quick enough to poll.
  int64_t edition();

 private:
  Id add_unless_known(const Variant& variant, bool among_siblings);

  Database database_;
};

}  // namespace tw::store
