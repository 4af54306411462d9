// Running Nsight Compute's command line, and reading what it reports.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tw::insight {

/// $TILEWRIGHT_NCU, or else the `ncu` on PATH or in a CUDA toolkit.
std::optional<std::filesystem::path> find_ncu();
/// The same, but throws an Error that says how to get it.
std::filesystem::path require_ncu();

struct ProfiledLaunch {
  std::string symbol;
  std::map<std::string, double> metrics;  // in base units; those that the card lacks are left out
};

/// Runs `command` under it, with the clocks left alone. Throws an Error if it gets no counters.
std::vector<ProfiledLaunch> run_ncu(const std::vector<std::string>& command,
                                    const std::vector<std::string>& metrics, int most_launches);

/// Of what `ncu --csv` prints: a row for each launch and metric, among lines that are no part of the table.
std::vector<ProfiledLaunch> parse_ncu_report(const std::string& text);

}  // namespace tw::insight
