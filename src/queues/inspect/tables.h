// The tables of the text report.
#pragma once

#include "queues/inspect/report.h"

namespace tw::queues::inspect {

/// Each is empty if there is nothing to show.
std::string process_table(const Gpu& gpu, const dumps::Capture& capture);
std::string queue_table(const Gpu& gpu);
std::string slot_map(const Gpu& gpu);
std::string ring_table(const dumps::HipProcess& process);

/// "low", "normal" or "high".
std::string_view hip_priority_name(int priority);

}  // namespace tw::queues::inspect
