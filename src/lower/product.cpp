#include "lower/product.h"

#include <bit>

#include "analysis/indices.h"
#include "analysis/matrix_product.h"
#include "lower/blocks.h"
#include "lower/swizzle.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::lowering {
namespace {

constexpr int64_t kMatrixRows = 8;  // of what ldmatrix moves at a time
constexpr int kWordBytes = 4;
constexpr int kFragmentBytes = 16;  // a thread's part of 16 rows or columns, one atom deep
constexpr int kRowThreads = 4;

// An operand, along the product's rows or its columns.
struct Side {
  Expr cell;
  const Loop* across = nullptr;
  bool is_shared = false;
  bool is_transposed = false;  // dense along `across`, not along the depth
};

class ProductMaker {
 public:
  ProductMaker(Context& context, const Site& site, std::set<std::string>& taken)
      : context_(context),
        site_(site),
        statement_(*site.statement),
        atom_(*atom_of(statement_)),
        mark_(statement_.tensorized.value_or(Tensorized{})),
        product_(std::get<MatrixProduct>(as_matrix_product(site))),
        type_(product_.a->type),
        taken_(taken),
        row_(var(product_.row->name)),
        column_(var(product_.column->name)),
        step_(var(product_.depth->name)),
        row_tiles_(product_.row->end->integer / (Atom::kWarpRows * mark_.row_warps)),
        column_tiles_(product_.column->end->integer / (atom_.warp_columns() * mark_.column_warps)),
        a_(side_of(product_.a, product_.row)),
        b_(side_of(product_.b, product_.column)) {}

  Block make() { return atom_.by_warp_group ? for_warp_groups() : for_warps(); }

 private:
  [[nodiscard]] Expr at(const Expr& cell, const Loop* across, const Expr& position, const Expr& depth) const {
    return simplify(substitute(cell, {{across->name, position}, {product_.depth->name, depth}}));
  }

  [[nodiscard]] Side side_of(const Expr& cell, const Loop* across) const {
    if (across == product_.row && context_.tiles.contains(cell->name)) return {cell, across};
    const auto found = context_.program.temporaries.find(cell->name);
    if (found == context_.program.temporaries.end() || found->second.memory != Memory::Shared) {
      fail("{} is tensorized, so {} has to be in shared memory. Try `stage {} at LOOP shared swizzle=128`.",
           statement_.id, cell->name, cell->name);
    }
    if (type_ == Type::F64) return {cell, across, true};
    const Temporary& buffer = found->second;
    const size_t rank = cell->operands.size();
    const bool is_transposed = mentions(cell[rank - 1], across->name);
    const Expr corner = at(cell, across, integer(0), integer(0));
    const auto follows = [&](size_t axis, const Loop* loop, int64_t multiple) {
      return simplify(cell[axis] - corner[axis]) == var(loop->name) && is_multiple(corner[axis], multiple);
    };
    // A descriptor starts on a panel's edge, or along the depth, anywhere that an atom does.
    const int64_t dense = !atom_.by_warp_group ? kPieceBytes / bytes_of(type_)
                          : is_transposed      ? panel_width(buffer)
                                               : atom_.depth;
    const int64_t length = across == product_.row ? atom_.rows : atom_.columns;
    const bool is_stored_right =
        rank >= 2 && follows(rank - 1, is_transposed ? across : product_.depth, dense) &&
        follows(rank - 2, is_transposed ? product_.depth : across, kSwizzleRows) &&
        std::equal(cell->operands.begin(), cell->operands.end() - 2, corner->operands.begin()) &&
        (atom_.by_warp_group
             ? buffer.swizzle > 0 && (!is_transposed || length % dense == 0 || length == across->end->integer)
             : panel_width(buffer) % dense == 0);
    if (!is_stored_right) {
      fail("{} cannot read {} as it is stored. Give it {} and {} as its last two axes, and a swizzle{}.",
           atom_.name, to_string(cell), across->name, product_.depth->name,
           is_transposed ? fmt::format(" whose panels divide {} elements", length) : "");
    }
    if (is_transposed && !is_half(type_))
      fail("tensor cores cannot transpose tf32. Make {} the last axis of {}.", product_.depth->name,
           cell->name);
    return {cell, across, true, is_transposed};
  }

  std::string new_name(const std::string& wanted) { return *taken_.insert(fresh_name(wanted, taken_)).first; }
  [[nodiscard]] int word_lanes() const { return std::max(kWordBytes / bytes_of(type_), 1); }
  [[nodiscard]] int fragment_words() const { return kFragmentBytes / bytes_of(type_) / word_lanes(); }
  [[nodiscard]] Expr word(const Expr& cell) const {
    return load(cell->name, type_, cell->operands, word_lanes());
  }

  [[nodiscard]] std::vector<Expr> words_of_tile() const {
    std::vector<Expr> words;
    for (int number = 0; number < fragment_words(); ++number) {
      const Expr depth = (step_ * (fragment_words() / 2) + number / 2) * word_lanes();
      words.push_back(word(at(a_.cell, a_.across, row_ * 2 + number % 2, depth)));
    }
    return words;
  }

  // `atoms` counts along the thread's columns.
  [[nodiscard]] MatrixMultiply multiply(const Expr& atoms, std::vector<Expr> a, std::vector<Expr> b) const {
    const auto first_sum = [&](int half) {
      return simplify(substitute(target_of(statement_), {{row_->name, row_ * 2 + half},
                                                         {column_->name, atoms * (atom_.columns / 4)}}));
    };
    return {.by_warp_group = atom_.by_warp_group,
            .operand_type = type_,
            .columns = static_cast<int>(atom_.columns),
            .upper = first_sum(0),
            .lower = first_sum(1),
            .a = std::move(a),
            .b = std::move(b),
            .accumulates = boolean(true),
            .statement = statement_.id,
            .origin = statement_.origin};
  }

  [[nodiscard]] Instruction over_tiles(Block block) const {
    return unrolled(row_->name, row_tiles_, {unrolled(column_->name, column_tiles_, std::move(block))});
  }
  [[nodiscard]] Instruction over_steps(Block block) const {
    return unrolled(step_->name, product_.depth->end->integer / atom_.depth, std::move(block));
  }

  [[nodiscard]] Expr first_column(const Expr& warp) const {
    const Expr own = mark_.column_warps > 1 ? floor_div(warp, mark_.row_warps) : integer(0);
    return (column_ * mark_.column_warps + own) * atom_.warp_columns();
  }
  // Of the `warps` that work on one atom.
  [[nodiscard]] Expr first_row(const Expr& warp, int64_t warps) const {
    const int64_t groups = mark_.row_warps / warps;
    const Expr own = groups == 1 ? integer(0) : floor_div(warp, warps);
    return (row_ * groups + (mark_.column_warps > 1 ? floor_mod(own, groups) : own)) *
           (Atom::kWarpRows * warps);
  }

  // PTX ISA, "Matrix Descriptor Format". Addresses and distances count 16-byte pieces.
  Expr descriptor(const Side& side, const Expr& position, Block& lets) {
    constexpr int64_t kAddressMask = 0x3ffff;
    const Temporary& buffer = context_.program.temporaries.at(side.cell->name);
    const int64_t between_panels = side.is_transposed ? panel_bytes(buffer) / kPieceBytes : 1;
    const int64_t between_row_groups = kSwizzleRows * buffer.swizzle / kPieceBytes;
    const uint64_t mode = 8 - std::countr_zero(static_cast<unsigned>(buffer.swizzle));
    const auto u32 = [](int64_t value) { return integer(value, Type::U32); };
    const Expr start = address_of(load(side.cell->name, type_, std::vector(buffer.shape.size(), integer(0))));
    const Expr pieces = binary(Op::ShiftRight, binary(Op::BitAnd, start, u32(kAddressMask)), u32(4));
    const Expr low = var(new_name(side.cell->name + "_descriptor"), Type::U32);
    lets.emplace_back(Let{low->name, pieces + (between_panels << 16)});
    const Expr offset =
        piece_offset(buffer, at(side.cell, side.across, position, step_ * atom_.depth)->operands);
    return binary(Op::BitOr, cast(Type::U64, low + cast(Type::U32, offset)),
                  integer(static_cast<int64_t>(mode << 62) | between_row_groups << 32, Type::U64));
  }

  [[nodiscard]] Expr has_earlier_terms() const {
    const auto reduced = context_.overwriting.find(statement_.id);
    if (reduced == context_.overwriting.end()) return boolean(true);
    std::vector<Expr> is_later;
    for (const Loop* loop : site_.loops) {
      if (contains(reduced->second, loop->name))
        is_later.insert(is_later.begin(), less(loop->begin, var(loop->name)));
    }
    return disjunction(is_later);
  }

  Block for_warp_groups() {
    Block block;
    const std::vector<Expr> a =
        a_.is_shared ? std::vector{descriptor(a_, first_row(warp_index(), atom_.warps()), block)}
                     : words_of_tile();
    MatrixMultiply instruction = multiply(column_, a, {descriptor(b_, first_column(warp_index()), block)});
    instruction.a_transposed = a_.is_transposed;
    instruction.b_transposed = b_.is_transposed;
    instruction.accumulates = has_earlier_terms();
    Fence fence{Fence::Kind::Matrix};
    // Sums that the first step overwrites are dead, and pinning them would keep them alive.
    if (!is_integer(simplify(substitute(instruction.accumulates, {{step_->name, integer(0)}})), 0))
      fence.registers.push_back(statement_.array);
    if (!a_.is_shared) fence.registers.push_back(a_.cell->name);
    return concat(std::move(block),
                  {fence, over_steps({over_tiles({instruction})}), AsyncCommit{Engine::Matrix}});
  }

  // An A fragment's matrices go down the rows first, and a B fragment's along the depth.
  [[nodiscard]] Block load_matrices(const Side& side, const Expr& position,
                                    const std::vector<Expr>& words) const {
    const Expr line = floor_mod(thread_index(), kMatrixRows);
    const Expr minor = floor_mod(floor_div(thread_index(), kMatrixRows), 2);
    const Expr major = floor_mod(floor_div(thread_index(), 2 * kMatrixRows), 2);
    const bool is_a = side.across == product_.row;
    const Expr across = position + (is_a ? minor : major) * kMatrixRows;
    const Expr depth = step_ * atom_.depth + (is_a ? major : minor) * (atom_.depth / 2);
    return {MatrixLoad{.targets = words,
                       .row = side.is_transposed ? at(side.cell, side.across, across, depth + line)
                                                 : at(side.cell, side.across, across + line, depth),
                       .transposed = side.is_transposed,
                       .statement = statement_.id,
                       .origin = statement_.origin}};
  }

  // PTX ISA, "Matrix Fragments for mma.m16n8k4 with .f64 floating point type".
  [[nodiscard]] Block load_elements(const Side& side, const Expr& position,
                                    const std::vector<Expr>& words) const {
    const Expr line = position + floor_mod(floor_div(thread_index(), kRowThreads), kMatrixRows);
    const Expr depth = step_ * atom_.depth + floor_mod(thread_index(), kRowThreads);
    Block block;
    for (const Expr& word : words) {
      block.emplace_back(
          Store{.buffer = word->name,
                .subscripts = word->operands,
                .value = at(side.cell, side.across, line + std::ssize(block) * kMatrixRows, depth),
                .statement = statement_.id,
                .origin = statement_.origin});
    }
    return block;
  }

  // Loads `tiles` fragments, and gives the words of the one that `tile` counts.
  std::vector<Expr> load_fragments(const Side& side, const Expr& tile, int64_t tiles, const Expr& position,
                                   Block& block) {
    const std::string name = new_name(side.cell->name + "_fragment");
    const std::vector<Expr> shape{integer(tiles), integer(kFragmentBytes / bytes_of(type_))};
    context_.program.temporaries[name] = {type_, shape, Memory::Register};
    context_.module.buffers[name] = {
        .type = type_, .shape = shape, .space = Space::Private, .lanes = word_lanes()};

    std::vector<Expr> words;
    for (int64_t number = 0; number < fragment_words(); ++number)
      words.push_back(word(load(name, type_, {tile, integer(number * word_lanes())})));
    Block loads =
        type_ == Type::F64 ? load_elements(side, position, words) : load_matrices(side, position, words);
    append(block, {Declare{name}, unrolled(tile->name, tiles, std::move(loads))});
    return words;
  }

  Block for_warps() {
    Block step;
    const Expr warp = floor_div(thread_index(), kWarpThreads);
    const std::vector<Expr> a =
        a_.is_shared ? load_fragments(a_, row_, row_tiles_, first_row(warp, 1), step) : words_of_tile();
    const std::vector<Expr> b = load_fragments(b_, column_, column_tiles_, first_column(warp), step);
    const auto middle = b.begin() + std::ssize(b) / 2;
    step.push_back(over_tiles(
        {multiply(column_ * 2, a, {b.begin(), middle}), multiply(column_ * 2 + 1, a, {middle, b.end()})}));
    return {over_steps(std::move(step))};
  }

  Context& context_;
  const Site& site_;
  const Statement& statement_;
  const Atom& atom_;
  const Tensorized mark_;
  const MatrixProduct product_;
  const Type type_;
  std::set<std::string>& taken_;
  // The statement's own loops now count a warp's atoms.
  const Expr row_, column_, step_;
  const int64_t row_tiles_, column_tiles_;
  const Side a_, b_;
};

}  // namespace

Instruction make_product(Context& context, const Site& site, std::set<std::string>& taken) {
  Block block = ProductMaker(context, site, taken).make();
  return block.size() == 1 ? std::move(block.front()) : as_one(std::move(block));
}

bool has_product(const Block& block) {
  return has_instruction(block, [](const Instruction& instruction) {
    return instruction.as<MatrixMultiply>() != nullptr && instruction.as<MatrixMultiply>()->by_warp_group;
  });
}

bool is_one_product(const Instruction& instruction) {
  const Block* parts = parts_of(instruction);
  const auto* commit = parts != nullptr && !parts->empty() ? parts->back().as<AsyncCommit>() : nullptr;
  return commit != nullptr && commit->engine == Engine::Matrix;
}

Block with_products_apart(Block block) {
  Block flat;
  for (Instruction& instruction : block) {
    const Block* parts = parts_of(instruction);
    const bool opens = parts != nullptr && !is_one_product(instruction) && has_product(*parts);
    append(flat, opens ? with_products_apart(*parts) : Block{std::move(instruction)});
  }
  return flat;
}

}  // namespace tw::lowering
