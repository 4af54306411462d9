#include "insight/ncu.h"

#include <charconv>
#include <cmath>
#include <sstream>

#include "support/algorithm.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "support/trimmed.h"

namespace tw::insight {
namespace {

constexpr const char* kNcuVariable = "TILEWRIGHT_NCU";
constexpr size_t kMostLinesQuoted = 8;

/// Every field is in quotes, and a quote within one is doubled. Other lines have no fields.
std::vector<std::string> fields_of(std::string_view line) {
  std::vector<std::string> fields;
  if (!line.starts_with('"')) return fields;
  bool is_quoted = false;
  char before = ',';
  for (const char next : line) {
    if (next == '"') {
      if (!is_quoted && before == '"') {
        fields.back() += '"';
      } else if (!is_quoted) {
        fields.emplace_back();
      }
      is_quoted = !is_quoted;
    } else if (is_quoted) {
      fields.back() += next;
    }
    before = next;
  }
  return fields;
}

/// "1,234.5"; nothing for "n/a".
std::optional<double> number_in(std::string text) {
  std::erase(text, ',');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

[[noreturn]] void report_failure(const std::filesystem::path& ncu, const ProcessResult& result) {
  if (result.output.find("ERR_NVGPUCTRPERM") != std::string::npos) {
    fail(
        "Nsight Compute may not read this GPU's counters (ERR_NVGPUCTRPERM). Run as root, or in a "
        "container with --cap-add=SYS_ADMIN, or have the nvidia module loaded with "
        "NVreg_RestrictProfilingToAdminUsers=0");
  }
  std::vector<std::string> lines;
  std::istringstream stream(result.output);
  for (std::string line; std::getline(stream, line) && lines.size() < kMostLinesQuoted;) {
    if (!trimmed(line).empty() && !line.starts_with("==PROF==") && !line.starts_with('"'))
      lines.push_back("\n  " + line);
  }
  fail("Nsight Compute ({}) {}{}{}", ncu.string(),
       result.status != 0 ? fmt::format("failed with status {}", result.status) : "reported no counters",
       lines.empty() ? "" : ":", join(lines, ""));
}

}  // namespace

std::optional<std::filesystem::path> find_ncu() {
  if (const std::optional<std::string> chosen = environment(kNcuVariable)) return find_program(*chosen);
  std::vector<std::string> candidates{"ncu"};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::optional<std::string> root = environment(variable))
      candidates.push_back(*root + "/bin/ncu");
  }
  append(candidates, {"/usr/local/cuda/bin/ncu", "/opt/cuda/bin/ncu"});
  for (const std::string& candidate : candidates) {
    if (std::optional<std::filesystem::path> found = find_program(candidate)) return found;
  }
  return std::nullopt;
}

std::filesystem::path require_ncu() {
  if (std::optional<std::filesystem::path> found = find_ncu()) return *found;
  if (const std::optional<std::string> chosen = environment(kNcuVariable))
    fail("{} is `{}`, which is no program. It should name Nsight Compute's `ncu`", kNcuVariable, *chosen);
  fail(
      "profiling needs Nsight Compute, and no `ncu` is on PATH or in a CUDA toolkit. Install it "
      "(https://developer.nvidia.com/nsight-compute), or set {} to its path",
      kNcuVariable);
}

std::vector<ProfiledLaunch> run_ncu(const std::vector<std::string>& command,
                                    const std::vector<std::string>& metrics, int most_launches) {
  const std::filesystem::path ncu = require_ncu();
  // It writes numbers in the manner of the locale.
  const ProcessResult result = run_process(
      concat({"env", "LC_ALL=C", ncu.string(), "--csv", "--print-units", "base", "--clock-control", "none",
              "--launch-count", std::to_string(most_launches), "--metrics", join(metrics, ",")},
             command));
  std::vector<ProfiledLaunch> launches = parse_ncu_report(result.output);
  if (result.status != 0 || launches.empty()) report_failure(ncu, result);
  return launches;
}

std::vector<ProfiledLaunch> parse_ncu_report(const std::string& text) {
  std::vector<ProfiledLaunch> launches;
  std::vector<std::string> headings;
  std::string last_id;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    const std::vector<std::string> fields = fields_of(line);
    if (contains(fields, "Metric Value")) headings = fields;
    const auto field = [&](std::string_view heading) {
      const size_t column = std::ranges::find(headings, heading) - headings.begin();
      return column < std::min(fields.size(), headings.size()) ? fields[column] : "";
    };
    const std::optional<double> value = number_in(field("Metric Value"));
    if (!value) continue;
    if (launches.empty() || field("ID") != last_id) {
      const std::string name = field("Kernel Name");
      launches.push_back({name.substr(0, name.find('('))});
      last_id = field("ID");
    }
    launches.back().metrics[field("Metric Name")] = *value;
  }
  return launches;
}

}  // namespace tw::insight
