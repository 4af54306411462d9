// What the instructions of ir/simt.h do.
#pragma once

#include "sim/monitor.h"

namespace tw::sim {

/// Makes a cell's new value from its old one, the operand and the expected value.
Operation operation_of(const simt::Atomic& atomic);

/// Carries out each Masked collective of the warp that has all its threads, and appends those to `ready`.
/// Every thread of the warp has stopped.
void settle_warp(Monitor& monitor, Team warp, std::deque<Thread*>& ready);

/// The line that a Print gives. The other kinds throw their fault.
std::string deliver(const Monitor& monitor, const Thread& thread, const Code& code);

/// For a cluster whose threads have all stopped for good, not all at their exit.
[[noreturn]] void report_divergence(const Monitor& monitor, Team threads, int block_threads);

}  // namespace tw::sim
