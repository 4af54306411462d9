#include "store/study.h"

#include <algorithm>
#include <sstream>

#include "measure/stopwatch.h"
#include "steps/schedule.h"
#include "store/schema.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/text.h"

namespace tw::store {
namespace {

// In the order of the enumeration.
const std::vector<std::string>& outcome_names() {
  static const std::vector<std::string> names{"right", "refused", "unfit",     "spills",       "duplicate",
                                              "wrong", "crashed", "timed_out", "out_of_memory"};
  return names;
}

/// Comments and spacing do not count. Knobs do only where the recipe refused them, and so wrote no steps.
std::string content_of(const Variant& variant) {
  std::string steps;
  for (const Step& step : parse_schedule(Source("schedule", variant.schedule)))
    steps += to_string(step) + "\n";
  return digest({steps, variant.source, steps.empty() ? variant.given_knobs.value_or("") : ""});
}

/// As JSON, which SQLite's own functions read.
std::string text_of(const std::vector<double>& samples) {
  std::vector<std::string> numbers;
  for (const double sample : samples) numbers.push_back(fmt::format("{}", sample));
  return "[" + join(numbers, ", ") + "]";
}

std::vector<double> samples_in(const std::string& text) {
  std::istringstream stream(text);
  std::vector<double> samples;
  char punctuation = 0;
  for (double sample = 0; stream >> punctuation >> sample;) samples.push_back(sample);
  return samples;
}

Cell flag(bool value) {
  return int64_t{value ? 1 : 0};
}

template <typename Reader>
auto read_all(std::vector<Row>&& rows, const Reader& read) {
  std::vector<decltype(read(rows.front()))> records;
  for (Row& row : rows) records.push_back(read(row));
  return records;
}

std::string select_variants(std::string_view condition) {
  return fmt::format(
      "SELECT id, parent, proposer, schedule, source, given_knobs, knobs, exchange, name, hidden, deleted "
      "FROM variants WHERE {} ORDER BY id",
      condition);
}

Variant read_variant(Row& row) {
  return {row.integer(), row.maybe<Id>(),          row.text(),        row.text(),
          row.text(),    row.maybe<std::string>(), row.text(),        row.maybe<Id>(),
          row.text(),    row.integer() != 0,       row.integer() != 0};
}

}  // namespace

const std::string& name_of(Outcome outcome) {
  return outcome_names().at(static_cast<size_t>(outcome));
}

Outcome outcome_named(const std::string& name) {
  const auto found = std::ranges::find(outcome_names(), name);
  return found == outcome_names().end() ? Outcome::Crashed
                                        : static_cast<Outcome>(found - outcome_names().begin());
}

Study::Study(const std::filesystem::path& file) : database_(file, false) {
  prepare_schema(database_);
}

Study::Study(const std::filesystem::path& file, const Kernel& kernel) : database_(file, true) {
  prepare_schema(database_);
  transaction([&] {
    if (database_.number("SELECT id FROM kernel")) return;
    database_.run("INSERT INTO kernel (id, file_name, text, types, fingerprint) VALUES (1, ?, ?, ?, ?)",
                  {kernel.file_name, kernel.text, kernel.types, kernel.fingerprint});
    add(Variant{.proposer = "kernel"});
  });
  if (const Kernel own = this->kernel(); own.fingerprint != kernel.fingerprint) {
    fail("the study {} is of another kernel, or of other types: it was made from {}{}", file.string(),
         own.file_name, own.types.empty() ? "" : " with " + own.types);
  }
}

Kernel Study::kernel() {
  std::vector<Row> rows = database_.run("SELECT file_name, text, types, fingerprint FROM kernel");
  if (rows.empty()) fail("the study {} has no kernel", file().string());
  Row& row = rows.front();
  return {row.text(), row.text(), row.text(), row.text()};
}

Id Study::add(const Variant& variant) {
  return add_unless_known(variant, false);
}

Id Study::add_child(const Variant& variant) {
  return add_unless_known(variant, true);
}

Id Study::add_unless_known(const Variant& variant, bool among_siblings) {
  const std::string content = content_of(variant);
  std::optional<Id> id;
  transaction([&] {
    id = database_.number(
        "SELECT id FROM variants WHERE content = ? AND NOT deleted AND (NOT ? OR parent = ?) ORDER BY id",
        {content, flag(among_siblings), or_null(variant.parent)});
    if (id) return;
    id = database_.insert(
        "INSERT INTO variants "
        "(parent, proposer, schedule, source, given_knobs, knobs, exchange, content, name) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {or_null(variant.parent), variant.proposer, variant.schedule, variant.source,
         or_null(variant.given_knobs), variant.knobs, or_null(variant.exchange), content, variant.name});
  });
  return *id;
}

Id Study::add(const Setting& setting) {
  std::optional<Id> id;
  transaction([&] {
    for (const auto& [known, other] : settings()) {
      if (other == setting) id = known;
    }
    if (id) return;
    id = database_.insert(
        "INSERT INTO settings (device, target, threads, runner, numbers, precision) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        {setting.device, setting.target, setting.threads, setting.runner, setting.numbers,
         setting.precision});
  });
  return *id;
}

Id Study::add(const Trial& trial) {
  std::optional<double> seconds;
  if (!trial.samples.empty()) seconds = quantile(trial.samples, 0.5);
  return database_.insert(
      "INSERT INTO trials "
      "(variant, setting, run, outcome, reason, code, seconds, samples, rival, rival_samples, final, rank) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {trial.variant, trial.setting, or_null(trial.run), name_of(trial.outcome), trial.reason, trial.code,
       or_null(seconds), text_of(trial.samples), or_null(trial.rival), text_of(trial.rival_samples),
       flag(trial.is_final), trial.rank});
}

Id Study::add(const Exchange& exchange) {
  return database_.insert(
      "INSERT INTO exchanges (run, variant, model, request, reply, error, seconds) "
      "VALUES (?, ?, ?, ?, ?, ?, ?)",
      {exchange.run, exchange.variant, exchange.model, exchange.request, exchange.reply, exchange.error,
       exchange.seconds});
}

Id Study::add(const Run& run) {
  return database_.insert("INSERT INTO runs (setting, start, strategy, budget) VALUES (?, ?, ?, ?)",
                          {run.setting, run.start, run.strategy, run.budget});
}

void Study::finish(const Run& run) {
  database_.run(
      "UPDATE runs SET winner = ?, speedup = ?, peer = ?, peer_seconds = ?, finished = CURRENT_TIMESTAMP "
      "WHERE id = ?",
      {or_null(run.winner), or_null(run.speedup), run.peer, or_null(run.peer_seconds), run.id});
}

void Study::set_error(Id exchange, const std::string& error) {
  database_.run("UPDATE exchanges SET error = ? WHERE id = ?", {error, exchange});
}

void Study::set_statistics(Id variant, Id setting, const Statistics& statistics) {
  transaction([&] {
    for (const auto& [name, value] : statistics) {
      database_.run("INSERT OR REPLACE INTO statistics (variant, setting, name, value) VALUES (?, ?, ?, ?)",
                    {variant, setting, name, value});
    }
  });
}

void Study::set_note(Id variant, Id setting, const std::string& name, const std::string& text) {
  transaction([&] {
    prepare_notes(database_);
    database_.run("INSERT OR REPLACE INTO notes (variant, setting, name, text) VALUES (?, ?, ?, ?)",
                  {variant, setting, name, text});
  });
}

void Study::rename(Id variant, const std::string& name) {
  database_.run("UPDATE variants SET name = ? WHERE id = ?", {name, variant});
}

void Study::set_hidden(Id variant, bool is_hidden) {
  database_.run("UPDATE variants SET hidden = ? WHERE id = ?", {flag(is_hidden), variant});
}

void Study::set_deleted(Id variant, bool is_deleted) {
  if (variant == kRoot) fail("the root of a study is its kernel, and cannot be deleted");
  database_.run(
      "WITH RECURSIVE branch(id) AS (VALUES (?) UNION SELECT variants.id FROM variants JOIN branch "
      "ON variants.parent = branch.id) UPDATE variants SET deleted = ? WHERE id IN branch",
      {variant, flag(is_deleted)});
}

bool Study::has_variant(Id id) {
  return database_.number("SELECT id FROM variants WHERE id = ?", {id}).has_value();
}

Variant Study::variant(Id id) {
  std::vector<Row> rows = database_.run(select_variants("id = ?"), {id});
  if (rows.empty()) fail("the study {} has no variant {}", file().string(), id);
  return read_variant(rows.front());
}

std::vector<Variant> Study::variants(Id after) {
  return read_all(database_.run(select_variants("id > ?"), {after}), read_variant);
}

std::vector<Trial> Study::trials(Id after) {
  return read_all(
      database_.run(
          "SELECT variant, setting, run, outcome, reason, code, samples, rival, rival_samples, final, "
          "rank, id FROM trials WHERE id > ? ORDER BY id",
          {after}),
      [](Row& row) {
        return Trial{row.integer(),
                     row.integer(),
                     row.maybe<Id>(),
                     outcome_named(row.text()),
                     row.text(),
                     row.text(),
                     samples_in(row.text()),
                     row.maybe<Id>(),
                     samples_in(row.text()),
                     row.integer() != 0,
                     row.integer(),
                     row.integer()};
      });
}

std::vector<Exchange> Study::exchanges(Id after) {
  return read_all(
      database_.run("SELECT run, variant, model, request, reply, error, seconds, id FROM exchanges "
                    "WHERE id > ? ORDER BY id",
                    {after}),
      [](Row& row) {
        return Exchange{row.integer(), row.integer(), row.text(), row.text(),
                        row.text(),    row.text(),    row.real(), row.integer()};
      });
}

std::vector<Run> Study::runs() {
  return read_all(
      database_.run("SELECT setting, start, strategy, budget, winner, speedup, peer, peer_seconds, id "
                    "FROM runs ORDER BY id"),
      [](Row& row) {
        return Run{row.integer(),       row.integer(), row.text(),          row.real(),   row.maybe<Id>(),
                   row.maybe<double>(), row.text(),    row.maybe<double>(), row.integer()};
      });
}

std::map<Id, Setting> Study::settings() {
  std::map<Id, Setting> all;
  for (Row& row :
       database_.run("SELECT id, device, target, threads, runner, numbers, precision FROM settings")) {
    const Id id = row.integer();
    all[id] = {row.text(), row.text(), row.integer(), row.text(), row.text(), row.text()};
  }
  return all;
}

std::optional<Setting> Study::last_setting() {
  const std::optional<Id> id = database_.number(
      "SELECT coalesce((SELECT setting FROM trials ORDER BY id DESC LIMIT 1), (SELECT max(id) FROM "
      "settings))");
  const std::map<Id, Setting> all = settings();
  return id && all.contains(*id) ? std::optional(all.at(*id)) : std::nullopt;
}

Statistics Study::statistics(Id variant, Id setting) {
  Statistics all;
  for (Row& row : database_.run("SELECT name, value FROM statistics WHERE variant = ? AND setting = ?",
                                {variant, setting})) {
    const std::string name = row.text();
    all[name] = row.real();
  }
  return all;
}

std::string Study::note(Id variant, Id setting, const std::string& name) {
  if (!has_notes(database_)) return "";
  std::vector<Row> rows = database_.run(
      "SELECT text FROM notes WHERE variant = ? AND setting = ? AND name = ?", {variant, setting, name});
  return rows.empty() ? "" : rows.front().text();
}

std::map<Id, Labels> Study::labels() {
  std::map<Id, Labels> all;
  for (Row& row : database_.run(
           "SELECT id, name, hidden, deleted FROM variants WHERE name != '' OR hidden OR deleted")) {
    const Id id = row.integer();
    all[id] = {row.text(), row.integer() != 0, row.integer() != 0};
  }
  return all;
}

int64_t Study::edition() {
  return database_.number("PRAGMA data_version").value_or(0);
}

}  // namespace tw::store
