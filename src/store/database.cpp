#include "store/database.h"

#include <sqlite3.h>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw::store {
namespace {

constexpr int kPatienceMilliseconds = 30'000;

int bind_cell(sqlite3_stmt* statement, int position, const Cell& cell) {
  return std::visit(Overloaded{[&](std::monostate) { return sqlite3_bind_null(statement, position); },
                               [&](int64_t value) { return sqlite3_bind_int64(statement, position, value); },
                               [&](double value) { return sqlite3_bind_double(statement, position, value); },
                               [&](const std::string& text) {
                                 return sqlite3_bind_text64(statement, position, text.data(), text.size(),
                                                            SQLITE_STATIC, SQLITE_UTF8);
                               }},
                    cell);
}

Cell cell_at(sqlite3_stmt* statement, int column) {
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER: return int64_t{sqlite3_column_int64(statement, column)};
    case SQLITE_FLOAT: return sqlite3_column_double(statement, column);
    case SQLITE_TEXT: {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
      return std::string(text, sqlite3_column_bytes(statement, column));
    }
    default: return {};
  }
}

}  // namespace

Database::Database(std::filesystem::path file, bool may_create)
    : file_(std::move(file)), connection_(nullptr, sqlite3_close_v2) {
  sqlite3* connection = nullptr;
  // SQLite would give a meaning of its own to a relative name such as ":memory:" or "file:x".
  const int result = sqlite3_open_v2(std::filesystem::absolute(file_).c_str(), &connection,
                                     SQLITE_OPEN_READWRITE | (may_create ? SQLITE_OPEN_CREATE : 0), nullptr);
  connection_.reset(connection);
  check(result);
  sqlite3_busy_timeout(connection, kPatienceMilliseconds);
  // The file may come from anyone, so its triggers and views get no functions with side effects.
  run_script("PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = ON");
}

void Database::check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  fail("cannot use the study {}: {}", file_.string(), sqlite3_errmsg(connection_.get()));
}

void Database::run_script(const std::string& statements) {
  check(sqlite3_exec(connection_.get(), statements.c_str(), nullptr, nullptr, nullptr));
}

std::vector<Row> Database::run(const std::string& statement, const std::vector<Cell>& parameters) {
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), statement.c_str(), -1, &prepared, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared, sqlite3_finalize);
  for (size_t i = 0; i < parameters.size(); ++i)
    check(bind_cell(prepared, static_cast<int>(i) + 1, parameters[i]));

  std::vector<Row> rows;
  int result = sqlite3_step(prepared);
  for (; result == SQLITE_ROW; result = sqlite3_step(prepared)) {
    std::vector<Cell> cells;
    for (int column = 0; column < sqlite3_column_count(prepared); ++column)
      cells.push_back(cell_at(prepared, column));
    rows.emplace_back(std::move(cells));
  }
  check(result);
  return rows;
}

std::optional<int64_t> Database::number(const std::string& statement, const std::vector<Cell>& parameters) {
  std::vector<Row> rows = run(statement, parameters);
  return rows.empty() ? std::nullopt : rows.front().maybe<int64_t>();
}

int64_t Database::insert(const std::string& statement, const std::vector<Cell>& parameters) {
  run(statement, parameters);
  return sqlite3_last_insert_rowid(connection_.get());
}

void Database::transaction(const std::function<void()>& writes) {
  if (sqlite3_get_autocommit(connection_.get()) == 0) return writes();
  // Taking the lock at once is what lets SQLite wait for it: a reader that turns writer fails instead.
  run_script("BEGIN IMMEDIATE");
  try {
    writes();
    run_script("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace tw::store
