// Tuning on many devices, under mpirun or srun. Rank 0 proposes and keeps the study. Every rank has a Lab on
// a device of its own, and since a trial is timed beside its rival on one device, their results compare.
#pragma once

#include "tune/lab.h"
#include "tune/mpi/plugin.h"

namespace tw::tune {

class Ranks {
 public:
  /// Null unless a launcher started this process as one of several. It leaves the process only its own GPU to
  /// see, so it comes before any use of one. Throws an Error if the MPI library beside `program` does not
  /// load.
  static std::unique_ptr<Ranks> join(const std::filesystem::path& program);

  explicit Ranks(const MpiPlugin& plugin);
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  /// Rank 0 dismisses the others, if it has not yet.
  ~Ranks();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// For the other ranks: carries out orders until it is dismissed.
  void serve(const LabOptions& options);

  // The rest is for rank 0. None of it waits, except `dismiss`.
  void greet(const Problem& problem);
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] int64_t orders_in_hand() const;
  /// To the rank with the most room.
  void submit(const Order& order);
  /// A rank that fails is left out from then on, with its orders, and gets a warning.
  std::vector<Result> collect(std::vector<std::string>& warnings);
  /// Returns when all the others have ended their workers.
  void dismiss();

 private:
  struct Load {
    int64_t capacity = 0;
    int64_t orders = 0;

    [[nodiscard]] int64_t room() const { return capacity - orders; }
  };

  void send(int to, const Message& message) const;
  [[nodiscard]] std::optional<std::pair<int, Message>> receive() const;
  /// False once it is dismissed.
  bool take_turn(std::optional<Lab>& lab, const LabOptions& options) const;

  const MpiPlugin& plugin_;
  int rank_ = 0;
  int size_ = 1;
  std::vector<Load> loads_;  // by rank
  bool has_dismissed_ = false;
};

}  // namespace tw::tune
