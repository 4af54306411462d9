#include "store/schema.h"

#include "support/error.h"

namespace tw::store {
namespace {

constexpr int64_t kApplicationId = 0x54575354;  // "TWST"

constexpr const char* kTables = R"(
CREATE TABLE kernel (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  file_name TEXT NOT NULL,
  text TEXT NOT NULL,
  types TEXT NOT NULL,
  fingerprint TEXT NOT NULL
);
CREATE TABLE variants (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  parent INTEGER REFERENCES variants,
  proposer TEXT NOT NULL,
  schedule TEXT NOT NULL,
  source TEXT NOT NULL,
  given_knobs TEXT,
  knobs TEXT NOT NULL,
  exchange INTEGER REFERENCES exchanges,
  content TEXT NOT NULL,
  name TEXT NOT NULL DEFAULT '',
  hidden INTEGER NOT NULL DEFAULT 0,
  deleted INTEGER NOT NULL DEFAULT 0,
  created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX variants_by_content ON variants (content);
CREATE INDEX variants_by_parent ON variants (parent);
CREATE TABLE settings (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  device TEXT NOT NULL,
  target TEXT NOT NULL,
  threads INTEGER NOT NULL,
  runner TEXT NOT NULL,
  numbers TEXT NOT NULL,
  precision TEXT NOT NULL
);
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  setting INTEGER NOT NULL REFERENCES settings,
  start INTEGER NOT NULL REFERENCES variants,
  strategy TEXT NOT NULL,
  budget REAL NOT NULL,
  winner INTEGER REFERENCES variants,
  speedup REAL,
  peer TEXT NOT NULL DEFAULT '',
  peer_seconds REAL,
  created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
  finished TEXT
);
CREATE TABLE trials (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  variant INTEGER NOT NULL REFERENCES variants,
  setting INTEGER NOT NULL REFERENCES settings,
  run INTEGER REFERENCES runs,
  outcome TEXT NOT NULL,
  reason TEXT NOT NULL,
  code TEXT NOT NULL,
  seconds REAL,
  samples TEXT NOT NULL,
  rival INTEGER REFERENCES variants,
  rival_samples TEXT NOT NULL,
  final INTEGER NOT NULL,
  rank INTEGER NOT NULL,
  created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX trials_by_variant ON trials (variant, setting);
CREATE TABLE statistics (
  variant INTEGER NOT NULL REFERENCES variants,
  setting INTEGER NOT NULL REFERENCES settings,
  name TEXT NOT NULL,
  value REAL NOT NULL,
  PRIMARY KEY (variant, setting, name)
);
CREATE TABLE exchanges (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  run INTEGER NOT NULL REFERENCES runs,
  variant INTEGER NOT NULL REFERENCES variants,
  model TEXT NOT NULL,
  request TEXT NOT NULL,
  reply TEXT NOT NULL,
  error TEXT NOT NULL,
  seconds REAL NOT NULL,
  created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
)";

constexpr const char* kNotes = R"(
CREATE TABLE IF NOT EXISTS notes (
  variant INTEGER NOT NULL REFERENCES variants,
  setting INTEGER NOT NULL REFERENCES settings,
  name TEXT NOT NULL,
  text TEXT NOT NULL,
  PRIMARY KEY (variant, setting, name)
);
)";

bool is_empty(Database& database) {
  return database.number("SELECT count(*) FROM sqlite_master") == 0;
}

}  // namespace

void prepare_schema(Database& database) {
  if (is_empty(database)) {
    database.transaction([&] {
      if (!is_empty(database)) return;  // another process came first
      database.run_script(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {}", kTables,
                                      kApplicationId, kFormatVersion));
    });
  }
  if (database.number("PRAGMA application_id") != kApplicationId)
    fail("{} is a database, but not a study", database.file().string());
  if (const int64_t version = database.number("PRAGMA user_version").value_or(0); version > kFormatVersion) {
    fail("the study {} has format {}, and this Tilewright reads up to format {}. Use a newer Tilewright",
         database.file().string(), version, kFormatVersion);
  }
  // With a write-ahead log, readers and the writer do not wait for one another. NORMAL spares each commit a
  // wait for the disk: only a power cut can then lose the last few, and it leaves the file whole.
  database.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
}

bool has_notes(Database& database) {
  return database.number("SELECT 1 FROM sqlite_master WHERE name = 'notes'").has_value();
}

void prepare_notes(Database& database) {
  database.run_script(kNotes);
}

}  // namespace tw::store
