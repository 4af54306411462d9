// As much of SQLite as a study needs. Values only ever reach a statement as parameters, so text stays text.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;

namespace tw::store {

using Cell = std::variant<std::monostate, int64_t, double, std::string>;

template <typename Value>
Cell or_null(const std::optional<Value>& value) {
  return value ? Cell(*value) : Cell();
}

/// Gives its cells from left to right. NULL, or a cell of another type, reads as nothing, 0 or "".
class Row {
 public:
  explicit Row(std::vector<Cell> cells) : cells_(std::move(cells)) {}

  template <typename Value>
  std::optional<Value> maybe() {
    Value* value = std::get_if<Value>(&cells_.at(next_++));
    return value != nullptr ? std::optional(std::move(*value)) : std::nullopt;
  }
  int64_t integer() { return maybe<int64_t>().value_or(0); }
  double real() { return maybe<double>().value_or(0); }
  std::string text() { return maybe<std::string>().value_or(""); }

 private:
  std::vector<Cell> cells_;
  size_t next_ = 0;
};

/// One connection, for one thread at a time. Every failure is an Error that names the file.
class Database {
 public:
  Database(std::filesystem::path file, bool may_create);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

  /// Any number of statements, without parameters.
  void run_script(const std::string& statements);
  /// One statement, with a parameter for each `?`.
  std::vector<Row> run(const std::string& statement, const std::vector<Cell>& parameters = {});
  /// The first cell of a statement's first row.
  std::optional<int64_t> number(const std::string& statement, const std::vector<Cell>& parameters = {});
  /// Gives the id of the new row.
  int64_t insert(const std::string& statement, const std::vector<Cell>& parameters);

  /// All that `writes` does is kept, or none of it if it throws. Waits for other writers, and may be nested.
  void transaction(const std::function<void()>& writes);

 private:
  void check(int result) const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace tw::store
