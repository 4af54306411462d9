// The process that holds some of the benchmark's clients.
#pragma once

namespace tw::queues::bench {

/// Answers the messages on the standard input, which is a socket, until it is dismissed or its parent ends.
void serve_as_worker();

}  // namespace tw::queues::bench
