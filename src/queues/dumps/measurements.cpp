// A table of timings is evidence too, once each row is set against the limits.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "queues/dumps/readers.h"
#include "support/algorithm.h"

namespace tw::queues::dumps {
namespace {

constexpr uint64_t kLargestCount = 10'000;

bool is_time_or_rate(std::string_view heading) {
  const std::string_view unit = heading.substr(heading.rfind('_') + 1);
  return contains(std::initializer_list<std::string_view>{"s", "ms", "us", "seconds", "qps", "throughput"},
                  unit);
}

class MeasurementReader : public Reader {
 public:
  explicit MeasurementReader(Capture& capture) : capture_(capture) {}

  std::optional<std::string_view> read(const Line& line) override {
    if (headings_.empty() && !line.has("processes")) return std::nullopt;
    // Spreadsheets also save quotes, tabs, or semicolons with decimal commas.
    if (headings_.empty()) separator_ = line.has(";") ? ';' : line.has(",") ? ',' : ' ';
    std::string text(line.text);
    std::erase(text, '"');
    if (separator_ != ',') std::ranges::replace(text, ',', '.');
    const std::vector<std::string_view> cells = split(text, separator_);
    const auto is_result = [&](std::string_view heading) {
      // Between blanks, only a name such as total_s tells a table from a sentence.
      return is_time_or_rate(heading) && (separator_ != ' ' || heading.find('_') != std::string_view::npos);
    };
    if (contains(cells, "processes") && std::ranges::any_of(cells, is_result)) {
      headings_.assign(cells.begin(), cells.end());
    } else if (cells.size() != headings_.size()) {
      if (cells.size() > 1 && !headings_.empty()) capture_.warn(line.place(), "the table ends at this line");
      headings_.clear();
      return std::nullopt;
    } else if (const std::optional<Measurement> row = read_row(cells, line)) {
      capture_.measurements.push_back(*row);
      ++capture_.records;
    } else {
      capture_.warn(line.place(), "this row lacks a count of processes or a result");
    }
    return "timings";
  }

 private:
  [[nodiscard]] std::optional<Measurement> read_row(const std::vector<std::string_view>& cells,
                                                    const Line& line) const {
    Measurement row{.place = line.place()};
    std::optional<int> max_hw_queues;
    for (size_t column = 0; column < cells.size(); ++column) {
      const std::string& heading = headings_[column];
      const std::string_view cell = cells[column];
      const uint64_t count = whole_number(cell).value_or(0);
      if (heading == "mode") {
        row.mode = cell;
      } else if (is_time_or_rate(heading) && row.quantity.empty()) {
        row.quantity = heading;
        std::from_chars(cell.data(), cell.data() + cell.size(), row.value);
      } else if (count > 0 && count <= kLargestCount) {
        if (heading == "processes") row.processes = static_cast<int>(count);
        if (heading == "gpu_max_hw_queues") max_hw_queues = static_cast<int>(count);
        if (heading.ends_with("compute_queues")) row.compute_queues = static_cast<int>(count);
      }
    }
    if (max_hw_queues && !row.compute_queues)
      row.compute_queues = row.processes * compute_queues({.streams = *max_hw_queues}, *max_hw_queues);
    const bool is_usable = row.processes > 0 && row.value > 0 && std::isfinite(row.value);
    return is_usable ? std::optional(row) : std::nullopt;
  }

  Capture& capture_;
  std::vector<std::string> headings_;
  char separator_ = ',';
};

}  // namespace

std::unique_ptr<Reader> measurement_reader(Capture& capture) {
  return std::make_unique<MeasurementReader>(capture);
}

}  // namespace tw::queues::dumps
