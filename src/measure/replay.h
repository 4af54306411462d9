// Computes single elements of a program's results without running the rest.
//
// To learn what an element holds at some moment, replay only the statement instances before that moment
// which write it. Affine subscripts tell which iterations those are: for c[i,j] = sum(k, ...), one value of
// i, one of j and all of k. Whatever they read that the program wrote is found in the same way, and
// remembered. That is right for any program, but pays only where elements depend on a small part of the
// whole.
#pragma once

#include <unordered_map>

#include "measure/evaluator.h"

namespace tw {

/// Thrown when a Replay is no longer cheaper than running everything, or follows too long a chain.
struct ReplayTooCostly : std::exception {};

class Replay final : public Evaluator {
 public:
  Replay(const ResolvedProgram& resolved, double most_work) : Evaluator(resolved), most_work_(most_work) {}

  std::optional<Estimate> result(size_t array, int64_t index) override;

  /// So far, in statement instances.
  [[nodiscard]] double work() const { return work_; }

 private:
  /// The element being replayed, up to the moment at which `reader` wants it.
  struct Request {
    size_t array = 0;
    int64_t index = 0;
    Shape subscripts;
    Moment reader;
    size_t shared_depth = 0;  // how many of the reader's loops hold a writer of the array
    Cell cell;
  };

  using Key = std::vector<int64_t>;
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };

  std::optional<Estimate> current(size_t array, int64_t index) override;
  Cell* cell_for(size_t array, int64_t index) override;

  std::optional<Estimate> replay(Request request, const std::vector<ResolvedNode>& body, size_t depth);
  void walk(const std::vector<ResolvedNode>& body, size_t depth, bool holds_reader);
  [[nodiscard]] Interval iterations_that_write(const ResolvedNode& loop, size_t depth) const;
  void charge(double work);

  Request* request_ = nullptr;
  std::unordered_map<Key, std::optional<Estimate>, KeyHash> known_;
  int chain_length_ = 0;
  double work_ = 0;
  double most_work_;
};

}  // namespace tw
