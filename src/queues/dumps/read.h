// Reads dumps into a Capture. Formats are known by their content, and one file may hold several. What is cut
// or damaged gives a warning with its line, and the rest is used.
#pragma once

#include <filesystem>

#include "queues/dumps/capture.h"

namespace tw::queues::dumps {

/// Slots, queues, rings and the like, in all the files together. A machine has thousands at most.
constexpr int64_t kMostRecords = 200'000;
constexpr int64_t kMostFiles = 200'000;

/// Takes any bytes, and never throws. `name` is for messages, and says what a sysfs file's number means.
void read_text(Capture& capture, const std::string& name, std::string_view bytes);

/// Reads a file or pipe a piece at a time, or everything in a folder. "-" is standard input. Returns why
/// `path` itself cannot be read, if so; trouble within a folder is a warning.
std::optional<std::string> read_path(Capture& capture, const std::filesystem::path& path);

/// Throws an Error if a path cannot be read, or if none holds a known format.
Capture read_paths(const std::vector<std::filesystem::path>& paths);

/// Reads what it may of the machine whose /sys, /proc and /dev are in `root`, and changes nothing there.
/// For "/" it also asks nvidia-smi.
Capture read_machine(const std::filesystem::path& root = "/");

}  // namespace tw::queues::dumps
