// The vendor library as a rival: which product it is asked for, and on which arrays.
#pragma once

#include <list>

#include "measure/peer.h"
#include "measure/stopwatch.h"
#include "measure/trial.h"

namespace tw {

struct PeerResult {
  PeerLibrary library;  // which in a report can no longer multiply
  Product product;
  /// If it computes the same as the kernel.
  std::optional<Verdict> verdict;
  Timing timing;
};

/// Throws an Error that says why the kernel has no peer here. `program` is unscheduled, with fixed sizes.
PeerResult load_peer(const Program& program, const Target& target, StreamHandle stream);

/// The library's product, on the kernel's arrays if it computes the same, or else on arrays of its own.
class PeerCall {
 public:
  /// Makes a first call. If the library computes the same, that sets `peer.verdict`, and the result becomes
  /// the trial's second opinion. Throws an Error if it is wrong. `peer` outlives this.
  PeerCall(PeerResult& peer, Trial& trial, const Stopwatch& stopwatch, bool is_on_gpu);

  void operator()() const { peer_.library.multiply(peer_.product, matrices_[0], matrices_[1], matrices_[2]); }

 private:
  void make_matrices(bool is_on_gpu);

  const PeerResult& peer_;
  std::list<HostArray> originals_;
  std::list<GuardedArray> own_;
  std::vector<void*> matrices_;
};

}  // namespace tw
