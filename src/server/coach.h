// What the advice for CPUs and for GPUs is written with.
#pragma once

#include "recipes/scheduler.h"
#include "server/advice.h"

namespace tw::server {

/// The loops of a contraction by their roles, each outermost first.
struct Roles {
  Nest batch, rows, columns, depth;
};

/// The depth loops that run through one tile of terms, and those that count such tiles.
struct DepthCut {
  Nest outer, inner;
};

/// Gives advice on one statement.
class Coach {
 public:
  Coach(const Program& program, const Target& target, const Site& site, std::vector<Advice>& given);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Nest& loops() const { return site_.loops; }
  [[nodiscard]] const Statement& statement() const { return *site_.statement; }
  [[nodiscard]] std::vector<Expr> cells() const { return cells_of(site_); }

  [[nodiscard]] int64_t extent(const Loop* loop) const;
  [[nodiscard]] double volume(const Nest& loops) const;
  [[nodiscard]] bool is_reduced(const Loop* loop) const;
  [[nodiscard]] Nest mapped_to(Mapping mapping) const;
  [[nodiscard]] Memory memory_of(const std::string& array) const;
  /// The loops inside the innermost reduced one.
  [[nodiscard]] Nest tile() const;
  /// Nothing unless it is a contraction whose loops are still free to be split and moved.
  [[nodiscard]] std::optional<Roles> roles() const;

  /// As a step has to name them.
  [[nodiscard]] std::string refer(const Nest& loops) const;
  [[nodiscard]] std::string unused_name(const std::string& wanted) const;

  /// Gives the advice if its steps are legal and their buffers fit, and says whether it did.
  bool propose(const std::string& kind, const std::string& steps, const std::string& reason,
               const std::vector<std::string>& names);
  /// Advises a split if a tile of about `terms` needs one, and then gives nothing.
  std::optional<DepthCut> cut_depth(const Nest& depth, int64_t terms, const std::string& reason);
  bool propose_split(const Loop* loop, const std::vector<int64_t>& sizes, const std::string& reason);
  /// False if they are in this order already.
  bool propose_order(const Nest& order, const std::string& reason);
  /// Of the short loops among these that have no mark yet.
  void propose_unrolling(const Nest& loops, const std::string& reason);
  /// Of those that take its result in loops of the same names as its threads, as an epilogue does.
  void propose_binding_of_readers();
  void propose_sums_in_registers(const Loop* at);

 private:
  const Program& program_;
  const Target& target_;
  const Site& site_;
  std::vector<Advice>& given_;
  const Knobs no_knobs_;
  const Scheduler scheduler_;  // never advanced: it only names and measures
};

void advise_for_cpu(Coach& coach);
void advise_for_gpu(Coach& coach);
void advise_on_padding(Coach& coach);

}  // namespace tw::server
