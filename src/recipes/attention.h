// The recipes for attention, and the groundwork that they share.
//
// Attention is a softmax (analysis/softmax.h) whose score comes from a product, and whose weights go into
// another. Groundwork brings any spelling of it to one form, in which each statement has a nest of its own:
//
//   for batch, i0:                                     shift, top, total and u are locals of i0
//     top[i1] = -inf;  shift[i1] = lowest;  total[i1] = 0;  u[i1,e] = 0
//     for j0 over the tiles that the mask leaves:      the other tiles are locals of j0
//       x[i1,j1] = sum(d, q[i,d]*k[j,d] where i < N and j < M)
//       score[i1,j1] = f(x[i1,j1])                     if there is a change of the score; else score is x
//       score[i1,j1] = score[i1,j1] if the mask holds and j < M else -inf where the tile crosses an edge
//       tile_top[i1] = max(j1, score[i1,j1]);  top[i1] max= tile_top[i1];  alpha[i1] = ..;  shift[i1] = ..
//       weight[i1,j1] = exp2(..)
//       total[i1] *= alpha[i1];  total[i1] += weight[i1,j1]
//       u[i1,e] *= alpha[i1] where alpha[i1] != 1      the condition comes with a slack
//       u[i1,e] += weight[i1,j1]*v[j,e] where j < M
//     rebase[i1] = ..;  total[i1] *= rebase[i1];  u[i1,e] *= rebase[i1]
//     o[i,e] = u[i1,e] / total[i1] where i < N;  other epilogues
//
// Once q, k and v are staged, lowering drops the guards of both products. With pieces, a loop over them
// follows i0 and owns its locals. The rebased results then go to arrays, and a second nest over batch and i0
// merges those and holds the epilogues.
#pragma once

#include <array>

#include "recipes/contraction.h"

namespace tw {

/// What a recipe knows when it chooses tiles.
struct AttentionPattern {
  std::string maximum;  // the statement
  std::vector<Dimension> batch;
  /// A loop that the keys and values do not depend on. It has one iteration if the kernel has no such loop.
  Dimension row;
  Dimension key;
  /// Of the first product's terms and the second's columns.
  std::vector<Dimension> depth, columns;
  Type type = Type::F32;  // of the scores
  /// Of the arrays that are q, k and v, if each product is one of two plain accesses.
  std::optional<std::array<Type, 3>> operand_types;

  [[nodiscard]] int64_t batches() const;
};

struct AttentionTiles {
  int64_t rows = 1;
  int64_t keys = 1;
  /// The options of `online`.
  int64_t slack = 0;
  int64_t pieces = 1;
  bool is_optimistic = false;
};

struct AttentionNest {
  struct Product {
    std::string statement;
    std::string result;
    /// The arrays that go with the rows and with the keys: q and k, or the weights and v. Empty if not plain.
    std::string row_operand, key_operand;
    /// Beside i1 and j1: d, or e.
    std::vector<std::string> loops;
  };

  // Loops.
  std::vector<std::string> batch;
  std::string row_tiles, rows;  // i0, i1
  std::string pieces;           // empty if there is one
  std::string key_tiles, keys;  // j0, j1

  Product scores, values;
  /// Statements. The first two are empty if there is no such thing.
  std::string score_change, mask, weight, rescale;
  /// All statements before, in and after the loop over the tiles of keys, and those of the nest that merges.
  std::vector<std::string> before, inside, after, merge;
  /// A statement of each earlier nest that the recipe has added and scheduled.
  std::vector<std::string> preparations;
  /// The locals of i0, the loop over pieces and j0.
  std::vector<std::string> tiles;

  /// The independent loops around the tiles of keys.
  [[nodiscard]] std::vector<std::string> tasks() const;
};

/// Takes the steps that do not depend on tiles. Abandons if `maximum` is not that of attention, with an empty
/// reason if it is not even close.
AttentionPattern prepare_attention(Scheduler& scheduler, const std::string& maximum);

/// Makes the form. Folds the scale where that is allowed.
AttentionNest tile_attention(Scheduler& scheduler, const AttentionPattern& pattern,
                             const AttentionTiles& tiles);

/// Sums each tile's weights by themselves. A running total would round the smallest away, always downwards,
/// which shows in f32 results.
void sum_weights_by_tile(Scheduler& scheduler, AttentionNest& nest);

/// A line for the plan's notes.
std::string describe(const AttentionPattern& pattern, const AttentionNest& nest);

/// How many pieces it takes for about `wanted` tasks, if tiles of rows give too few.
int64_t pieces_for(const AttentionPattern& pattern, const AttentionTiles& tiles, int64_t wanted);

/// Each chooses tiles, calls `tile_attention` and goes on from there.
AttentionNest schedule_cpu_attention(Scheduler& scheduler, const AttentionPattern& pattern);
AttentionNest schedule_gpu_attention(Scheduler& scheduler, const AttentionPattern& pattern);

}  // namespace tw
