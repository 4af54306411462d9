// cp.async, and the groups in which asynchronous work is committed and waited for.
#pragma once

#include "sim/monitor.h"

namespace tw::sim {

void start_copy(Monitor& monitor, Thread& thread, int source_site);
/// With -1, it covers uncommitted copies too.
void wait_for_copies(Monitor& monitor, Thread& thread, int64_t pending_groups);
/// Makes `gathering` see all the copies that `thread` has started.
void hand_over_copies(Monitor& monitor, Thread& thread, Gathering& gathering);

Agent agent_of(Clock& clock, Queue& queue);
/// Makes `team` see all but the newest `pending_groups`. Returns when the last of those was committed, or 0.
Time wait_for_queue(Clock& clock, Queue& queue, int64_t pending_groups, Team team);

}  // namespace tw::sim
