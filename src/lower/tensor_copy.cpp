#include "lower/tensor_copy.h"

#include <numeric>

#include "lower/blocks.h"
#include "lower/swizzle.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

constexpr int64_t kLongestBox = 256;  // CUDA Driver API, cuTensorMapEncodeTiled

// The blocks of a cluster that want the same tile.
struct Sharers {
  int64_t count = 1;
  Expr own = integer(0);  // this block's number among them
  Expr ranks;
};

Sharers sharers_of(const BoxCopy& box, const Nest& around) {
  const Nest cluster = cluster_loops(around);
  // The blocks have to fill their rings in step.
  if (std::ranges::any_of(around,
                          [&](const Loop* loop) { return mentions(less(loop->begin, loop->end), cluster); }))
    return {};
  Sharers sharers;
  int64_t pattern = 1;
  int64_t stride = 1;
  Expr first = integer(0);
  for (auto loop = cluster.rbegin(); loop != cluster.rend(); ++loop) {
    const int64_t extent = constant_extent(**loop).value_or(1);
    const Expr position = var((*loop)->name) - (*loop)->begin;
    if (std::ranges::any_of(box.origin, [&](const Expr& index) { return mentions(index, (*loop)->name); })) {
      first = first + position * stride;
    } else {
      sharers.own = sharers.own + position * sharers.count;
      sharers.count *= extent;
      const int64_t so_far = pattern;
      for (int64_t other = 1; other < extent; ++other) pattern |= so_far << (other * stride);
    }
    stride *= extent;
  }
  first = simplify(first);
  sharers.ranks = is_integer(first, 0) ? integer(pattern) : binary(Op::ShiftLeft, integer(pattern), first);
  return sharers;
}

// Along one axis of the buffer, this thread moves `count` boxes of `length`, from `first` on, `stride` apart.
struct Cut {
  int64_t length = 1;
  int64_t count = 1;
  int64_t stride = 0;
  Expr first = integer(0);

  void share(int64_t parts, const Expr& own) {
    first = own * length;
    stride = length * parts;
    count /= parts;
  }
};

// Rows whose boxes start at addresses that TMA takes.
int64_t row_multiple(const Temporary& temporary) {
  const int64_t row_bytes = panel_bytes(temporary) / temporary.shape.front()->integer;
  const int64_t alignment = temporary.swizzle > 0 ? kSwizzleRows * temporary.swizzle : kBufferAlignment;
  return alignment / std::gcd(alignment, row_bytes);
}

// The longest boxes of which a multiple of `parts` cover the first axis. Of length 0 if there are none.
Cut cut_rows(const Temporary& temporary, int64_t parts) {
  const int64_t rows = temporary.shape.front()->integer;
  for (int64_t length = std::min(rows / parts, kLongestBox); length > 0; --length) {
    if (rows % (length * parts) == 0 && (length == rows || length % row_multiple(temporary) == 0))
      return {length, rows / length, length};
  }
  return {.length = 0};
}

}  // namespace

bool fits_boxes(const Temporary& temporary) {
  const std::vector<Expr>& shape = temporary.shape;
  const int64_t width = panel_width(temporary);
  const auto is_short = [](const Expr& length) { return length->integer <= kLongestBox; };
  return constant_size(shape) > 0 && width <= kLongestBox &&
         width * bytes_of(temporary.type) % kPieceBytes == 0 &&
         (temporary.ring == 1 || panel_bytes(temporary) % kBufferAlignment == 0) &&
         (shape.size() == 1 ||
          (cut_rows(temporary, 1).length > 0 && std::all_of(shape.begin() + 1, shape.end() - 1, is_short)));
}

TensorCopyCode make_tensor_copy(const Context& context, const std::string& buffer, const Statement& copy,
                                const Nest& around, const std::set<std::string>& taken) {
  const Temporary& temporary = context.program.temporaries.at(buffer);
  const TensorCopy& planned = context.tensor_copies.at(buffer);
  const BoxCopy& box = planned.box;
  const size_t rank = temporary.shape.size();

  std::vector<Cut> cuts;
  for (const Expr& length : temporary.shape) cuts.push_back({length->integer});
  if (rank > 1) cuts.front() = cut_rows(temporary, 1);
  const int64_t width = panel_width(temporary);
  cuts.back() = {width, ceil_div(temporary.shape.back()->integer, width), width};

  Sharers sharers = box.is_fill ? sharers_of(box, around) : Sharers{};
  if (planned.row_warps > 0) {
    cuts.front() = {Atom::kWarpRows, temporary.shape.front()->integer / Atom::kWarpRows};
    cuts.front().share(planned.row_warps, warp_index());
  } else if (cuts.back().count % sharers.count == 0) {
    cuts.back().share(sharers.count, sharers.own);
  } else if (rank > 1 && cut_rows(temporary, sharers.count).length > 0) {
    cuts.front() = cut_rows(temporary, sharers.count);
    cuts.front().share(sharers.count, sharers.own);
  } else {
    sharers = {};
  }

  const std::string panel = fresh_name("panel", taken);
  const std::string rows = fresh_name("rows", taken);
  std::vector<Expr> corner;
  std::vector<Expr> origin = box.origin;
  for (size_t axis = 0; axis < rank; ++axis) {
    const Cut& cut = cuts[axis];
    corner.push_back(
        simplify(cut.first + var(axis + 1 == rank ? panel : rows) * (cut.count > 1 ? cut.stride : 0)));
    origin[box.axes[axis]] = simplify(origin[box.axes[axis]] + corner.back());
  }

  TensorMap map{
      .name = fresh_name(buffer + "_map", taken), .buffer = box.array, .swizzle = temporary.swizzle};
  for (size_t axis = rank; axis-- > 0;)
    map.dimensions.push_back({box.axes[axis], box.extents[box.axes[axis]], cuts[axis].length});
  for (size_t axis = origin.size(); axis-- > 0;) {
    if (!contains(box.axes, axis)) map.dimensions.push_back({axis, box.extents[axis], 1});
  }
  std::vector<Expr> coordinates;
  for (const TensorMap::Dimension& dimension : map.dimensions) coordinates.push_back(origin[dimension.axis]);

  const Expr cell = load(buffer, temporary.type, corner);
  Block block;
  if (box.is_fill) {
    block.emplace_back(TensorLoad{
        map.name, coordinates, cell, {}, sharers.count > 1 ? sharers.ranks : Expr(), copy.id, copy.origin});
  } else {
    block.emplace_back(TensorStore{map.name, coordinates, cell, copy.id, copy.origin});
  }
  return {map,
          {unrolled(rows, rank > 1 ? cuts.front().count : 1,
                    {unrolled(panel, cuts.back().count, std::move(block))})}};
}

}  // namespace tw::lowering
