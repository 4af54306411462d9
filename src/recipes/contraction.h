// The recipes for contractions (see analysis/contraction.h), and the groundwork that they share.
//
// Groundwork brings any contraction to one form: a reduction alone in a perfect nest, whose term reads each
// operand by one plain access, followed by statements that read its result element for element. A prologue
// has become a temporary with a nest of its own.
#pragma once

#include "analysis/contraction.h"
#include "recipes/dimension.h"
#include "recipes/scheduler.h"

namespace tw {

struct Operand {
  std::string array;
  bool is_column = false;     // it goes with the column loops, not the row loops
  bool is_extracted = false;  // a temporary that groundwork made for a prologue
  Expr cell;
};

struct ContractionNest {
  std::string statement;
  Type type = Type::F32;
  /// How many loops, from the outermost on, it shares with other statements. The recipes leave those alone.
  size_t outer_loops = 0;
  /// The row and the column loop that get tiles. Other row and column loops count as batch loops.
  Dimension row, column;
  std::vector<Dimension> batch;
  /// The best one to tile comes last: long enough, and with the operands dense in it.
  std::vector<Dimension> depth;
  std::vector<Operand> operands;
  std::vector<std::string> epilogue;
  /// Roughly, the instructions of one term; 1 for a product.
  int64_t term_cost = 1;
  /// The type in which tensor cores take the operands, if they can. F32 stands for tf32.
  std::optional<Type> tensor_type;
  /// The depth loop over the products of parts, if `split_operands` has made one.
  std::string parts_loop;

  [[nodiscard]] double batches() const;
  [[nodiscard]] double terms() const;
};

/// Does the groundwork for a reduction. Abandons if it is no contraction, or one too small for tiles.
ContractionNest prepare_contraction(Scheduler& scheduler, const std::string& id,
                                    bool may_use_tensor_cores = false);

/// Roughly, the instructions that evaluating it takes.
int64_t cost_of(const Expr& term);

/// The row or the column loop, whichever the operand has.
const Dimension& side_of(const ContractionNest& nest, const Operand& operand);
/// Whether `cell` is dense along one of the operand's two tiled loops.
bool is_dense(const ContractionNest& nest, const Operand& operand, const Expr& cell);

/// Whether the operand is a prologue with several times as many elements as its largest input, as the windows
/// of a convolution are. That is better worked out tile by tile than stored.
bool outgrows_inputs(const Scheduler& scheduler, const Operand& operand);

/// Cuts the tiled depth loop into about so many pieces of whole `tile`s, and makes their loop a batch loop. A
/// nest of its own adds up the pieces' sums, and takes over the epilogue.
void split_depth_over_blocks(Scheduler& scheduler, ContractionNest& nest, int64_t pieces, int64_t tile);

/// "name[a,b]": those of `loops` that the statement's access to `array` uses.
std::string buffer_layout(const Scheduler& scheduler, const std::string& statement, const std::string& array,
                          const std::string& name, const std::vector<std::string>& loops);

/// Sinks the epilogue into a loop around `statement`. Gives the statements that went.
std::vector<std::string> sink_epilogue(Scheduler& scheduler, const ContractionNest& nest,
                                       const std::string& statement, const std::string& loop);

/// Packed operands and a tile of vector registers.
void schedule_cpu_contraction(Scheduler& scheduler, const ContractionNest& nest);

/// Rings in shared memory, a tile of registers for each thread, and the depth shared among warps if need be.
void schedule_gpu_contraction(Scheduler& scheduler, ContractionNest nest);

/// Rings in shared memory that feed tensor cores.
void schedule_tensor_contraction(Scheduler& scheduler, const ContractionNest& nest);

}  // namespace tw
