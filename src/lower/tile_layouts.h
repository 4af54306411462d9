// Which thread holds which element of the register tiles around tensor cores.
//
// An axis is laid out by writing its index in digits, each of which picks either a thread or a register. For
// eight warps along the rows, the sums of a tensorized statement have
//
//   row    = [register: any] [warp: 8] [register: 2] [thread / 4: 8]
//   column = [register: any] [thread: 4] [register: 2]
//
// and its first operand, if that is in registers, has the same rows, with its depth laid out like the
// columns. So the result of one product can be the operand of the next without moving.
//
// Layouts are propagated, never searched for: a loop that indexes a laid-out axis takes its digits, and gives
// them to the axes of other tiles that it indexes. Where two layouts meet, the tile has to go through shared
// memory, and that is for the schedule to say.
#pragma once

#include "lower/passes.h"

namespace tw::lowering {

struct TileDigit {
  std::string_view name;
  int64_t extent = 1;
  int64_t thread_stride = 0;  // 0 if it picks a register

  bool operator==(const TileDigit&) const = default;
};

/// Heaviest first, without the one above them all, which picks a register. Empty if every thread has the axis
/// whole.
using TileDigits = std::vector<TileDigit>;

/// How many elements the digits span, and how many of those a thread holds.
int64_t period_of(const TileDigits& digits);
int64_t registers_of(const TileDigits& digits);

TileDigits row_digits(const Tensorized& mark);

struct TileLayouts {
  std::map<std::string, std::vector<TileDigits>> tiles;  // for each axis
  std::map<const Loop*, TileDigits> loops;               // not those of the tensorized statements' own tiles
};

/// `sites` are all of one kernel. Throws an Error where layouts meet, or a loop cannot be divided among
/// threads.
TileLayouts propagate_layouts(const Program& program, const std::vector<Site>& sites);

/// Whether the statement combines into one element the terms of all iterations of `loop`.
bool combines_over(const Statement& statement, const Loop& loop);

}  // namespace tw::lowering
