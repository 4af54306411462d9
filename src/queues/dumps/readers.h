// The readers of each family of formats. docs/queue-dumps.md shows the lines that they know.
#pragma once

#include <memory>

#include "queues/dumps/lines.h"

namespace tw::queues::dumps {

/// hqds, mqds and rls, from /sys/kernel/debug/kfd.
std::unique_ptr<Reader> debugfs_reader(Capture& capture);
/// `umr -cpc`, and umr's listings of CP_HQD registers.
std::unique_ptr<Reader> umr_reader(Capture& capture);
/// The driver's warnings, its dynamic debug lines, and a patched driver's lines of key=value.
std::unique_ptr<Reader> kernel_log_reader(Capture& capture);
/// What the HIP runtime prints under AMD_LOG_LEVEL=3 or 4.
std::unique_ptr<Reader> hip_log_reader(Capture& capture);
/// A sysfs file, whose `path` says what its number means, or the output of grep or head on many.
std::unique_ptr<Reader> sysfs_reader(Capture& capture, std::string_view path);
/// A CSV table with a column of processes and a column of times or rates.
std::unique_ptr<Reader> measurement_reader(Capture& capture);

}  // namespace tw::queues::dumps
