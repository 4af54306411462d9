// Confines a worker, and the compilers that it starts, with bubblewrap.
//
// It gets namespaces of its own, so it has no network and sees no other process, and it gets no environment
// and no capabilities. Its file system holds the system's programs and libraries and the few files that it is
// given, all read-only, and one empty directory to write in.
#pragma once

#include "tune/worker_process.h"

namespace tw::tune {

struct Confinement {
  std::filesystem::path program;  // `tilewright`
  std::vector<std::filesystem::path> readable;
  bool has_gpu = false;
  int threads = 1;
};

WorkerCommand confined_worker(const Confinement& confinement);

/// Throws an Error that says what is missing, unless the program really starts in there.
void require_confinement(const Confinement& confinement);

}  // namespace tw::tune
