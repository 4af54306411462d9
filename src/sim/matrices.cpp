#include "sim/matrices.h"

#include <cstring>

#include "sim/copies.h"
#include "sim/tensor_core.h"

namespace tw::sim {
namespace {

using Fault = SimulationFault::Kind;
using Bytes = std::vector<std::byte>;

constexpr int kWordBytes = 4;
constexpr int kHalfBytes = 2;
constexpr int kCoreRows = 8;   // a core matrix has this many rows of one piece
constexpr int kWarpRows = 16;  // of A and of the sums
constexpr int kRowThreads = 4;

/// PTX ISA, "Matrix Descriptor Format". Offsets are in bytes.
struct Descriptor {
  static constexpr uint64_t kFields = 0xc000'3fff'3fff'3fff;

  int64_t start = 0;
  int64_t leading_offset = 0;
  int64_t stride_offset = 0;
  int swizzle = 0;

  explicit Descriptor(uint64_t bits)
      : start(field(bits, 0)),
        leading_offset(field(bits, 16)),
        stride_offset(field(bits, 32)),
        swizzle(std::array{0, 128, 64, 32}[bits >> 62]) {}

  static int64_t field(uint64_t bits, int first) { return static_cast<int64_t>(bits >> first & 0x3fff) << 4; }

  /// The address of a byte of the depth in a row of A or a column of B, when the depth is dense.
  [[nodiscard]] int64_t k_major(int64_t row, int64_t byte) const {
    const int64_t core = start + row / kCoreRows * stride_offset;
    if (swizzle == 0) return core + row % kCoreRows * kPieceBytes + byte / kPieceBytes * leading_offset;
    return swizzled(core + row % kCoreRows * swizzle + byte, swizzle);
  }

  /// The address of a 16-bit element, when the rows of A or the columns of B are dense.
  [[nodiscard]] int64_t mn_major(int64_t row, int64_t k) const {
    if (swizzle == 0) {
      return start + row / kCoreRows * stride_offset + k / kCoreRows * leading_offset +
             k % kCoreRows * kPieceBytes;
    }
    const int64_t byte = row * kHalfBytes;
    const int64_t core = start + byte / swizzle * leading_offset + k / kCoreRows * stride_offset;
    return swizzled(core + k % kCoreRows * swizzle + byte % swizzle, swizzle);
  }
};

class Multiplication {
 public:
  Multiplication(Monitor& monitor, Team team, const Product& product)
      : monitor_(monitor),
        team_(team),
        product_(product),
        by_group_(team.size() == kWarpGroupThreads),
        rows_(static_cast<int>(team.size()) / kWarpThreads * kWarpRows),
        word_bytes_(std::max(kWordBytes, bytes_of(product.type))) {}

  void run() {
    const bool accumulates = uniform(product_.accumulates, "choice of whether to accumulate") != 0;
    if (!accumulates && !by_group_) refuse(Fault::Illegal, "mma.sync always accumulates");
    const Bytes a =
        product_.a.words.empty() ? from_shared(product_.a, rows_) : from_registers(product_.a, rows_);
    const Bytes b =
        by_group_ ? from_shared(product_.b, product_.columns) : from_registers(product_.b, kCoreRows);

    const std::vector<std::byte*> registers = claim_sums(accumulates);
    Bytes sums(static_cast<size_t>(rows_) * product_.columns * word_bytes_);
    if (accumulates) move_sums(registers, sums, true);
    multiply_add(product_.type, a, b, sums);
    move_sums(registers, sums, false);
  }

 private:
  /// A thread's first word is word t % 4 of row t / 4. A's others go down 8 rows and then on 16 bytes; B's go
  /// on.
  Bytes from_registers(const Product::Operand& operand, int rows) {
    Bytes matrix(static_cast<size_t>(rows) * kDepthBytes);
    const int halves = std::min(rows, kWarpRows) / kCoreRows;
    for (int t = 0; t < std::ssize(team_); ++t) {
      const Thread& thread = team_[t];
      for (int word = 0; word < std::ssize(operand.words); ++word) {
        const int site = operand.words[word];
        const Span span = monitor_.locate_cell(thread, site, word_bytes_, word_bytes_);
        const std::byte* from = by_group_
                                    ? monitor_.lend(thread, site, span, false, true)
                                    : monitor_.read(thread, monitor_.event(thread, site, thread.id), span);
        const int row = first_row(t) + word % halves * kCoreRows;
        const int64_t byte = t % kRowThreads * word_bytes_ + word / halves * kPieceBytes;
        std::memcpy(&matrix[row * kDepthBytes + byte], from, word_bytes_);
      }
    }
    return matrix;
  }

  Bytes from_shared(const Product::Operand& operand, int rows) {
    const auto bits = static_cast<uint64_t>(uniform(operand.descriptor, "descriptor"));
    if ((bits & ~Descriptor::kFields) != 0) {
      refuse(Fault::Illegal, fmt::format("the descriptor {:#018x} has bits outside its four fields", bits));
    }
    if (operand.transposed && product_.type == Type::F32) refuse(Fault::Illegal, "tf32 cannot be transposed");
    const Descriptor descriptor(bits);
    const bool is_a = &operand == &product_.a;
    Bytes matrix(static_cast<size_t>(rows) * kDepthBytes);
    for (int row = 0; row < rows; row += operand.transposed ? kCoreRows : 1) {
      // A warp needs its own rows of A, and all of B.
      const Team readers = is_a ? team_.subspan(row / kWarpRows * kWarpThreads, kWarpThreads) : team_;
      std::byte* const to = &matrix[row * kDepthBytes];
      for (int byte = 0; byte < kDepthBytes; byte += operand.transposed ? kHalfBytes : kPieceBytes) {
        if (!operand.transposed) {
          std::memcpy(to + byte, read_piece(readers, descriptor.k_major(row, byte)), kPieceBytes);
          continue;
        }
        const std::byte* from = read_piece(readers, descriptor.mn_major(row, byte / kHalfBytes));
        for (int i = 0; i < kCoreRows; ++i)
          std::memcpy(to + i * kDepthBytes + byte, from + i * kHalfBytes, kHalfBytes);
      }
    }
    return matrix;
  }

  /// Each warp of `readers` reads it, and is done with it at its own wait.
  const std::byte* read_piece(Team readers, int64_t address) {
    const Memory& memory = *monitor_.region_of(product_.shared).memory;
    const int64_t offset = address - kSharedBase;
    if (offset < 0 || offset + kPieceBytes > memory.size) {
      refuse(Fault::OutOfBounds, fmt::format("a descriptor leads to byte {} of shared memory, which has {}",
                                             offset, memory.size));
    }
    const std::byte* data = nullptr;
    for (Thread *first = readers.data(), *end = first + readers.size(); first != end; first += kWarpThreads) {
      const int64_t begin = offset + first->rank * memory.block_stride;
      data = monitor_.read(*first, reading_by(*first), {begin, begin + kPieceBytes});
    }
    return data;
  }

  Event reading_by(Thread& first_of_warp) {
    const Agent agent = agent_of(monitor_.clock(), first_of_warp.unfinished.products);
    return monitor_.event(first_of_warp, product_.shared, agent);
  }

  /// Where each thread keeps its upper and its lower row.
  std::vector<std::byte*> claim_sums(bool accumulates) {
    std::vector<std::byte*> registers;
    for (Thread& thread : team_) {
      for (const int site : product_.rows) {
        const Span span =
            monitor_.locate_cell(thread, site, product_.columns / kRowThreads * word_bytes_, word_bytes_);
        if (by_group_) {
          registers.push_back(monitor_.lend(thread, site, span, true, accumulates));
          continue;
        }
        const Event access = monitor_.event(thread, site, thread.id);
        monitor_.read(thread, access, span);
        registers.push_back(monitor_.write(thread, access, span));
      }
      if (by_group_ && thread.index % kWarpThreads == 0)
        monitor_.require_before_exit(thread.rank, reading_by(thread));
    }
    return registers;
  }

  void move_sums(const std::vector<std::byte*>& registers, Bytes& sums, bool from_registers) const {
    const int pair_bytes = 2 * word_bytes_;
    for (int i = 0; i < std::ssize(registers); ++i) {
      const int t = i / 2;
      const int row = first_row(t) + i % 2 * kCoreRows;
      std::byte* pair = registers[i];
      for (int column = 2 * (t % kRowThreads); column < product_.columns; column += 8, pair += pair_bytes) {
        std::byte* const cell = &sums[(row * product_.columns + column) * word_bytes_];
        from_registers ? std::memcpy(cell, pair, pair_bytes) : std::memcpy(pair, cell, pair_bytes);
      }
    }
  }

  static int first_row(int t) { return t / kWarpThreads * kWarpRows + t % kWarpThreads / kRowThreads; }

  [[nodiscard]] int64_t uniform(Register source, const char* what) const {
    const int64_t value = team_[0].integer(source);
    for (const Thread& thread : team_) {
      if (thread.integer(source) != value) {
        refuse(Fault::Illegal, fmt::format("thread {} has another {}", thread.index, what));
      }
    }
    return value;
  }

  [[noreturn]] void refuse(Fault kind, const std::string& reason) const {
    monitor_.raise(
        kind, fmt::format("{}, but {}.",
                          monitor_.describe(team_[0], product_.shared, "multiplies", "matrices"), reason));
  }

  Monitor& monitor_;
  Team team_;
  const Product& product_;
  bool by_group_;
  int rows_;
  int word_bytes_;  // also those of a sum
};

}  // namespace

void load_fragments(Monitor& monitor, Team warp, const FragmentLoad& load) {
  for (size_t matrix = 0; matrix < load.targets.size(); ++matrix) {
    std::array<const std::byte*, kCoreRows> rows{};
    for (int row = 0; row < kCoreRows; ++row) {
      const Thread& thread = warp[matrix * kCoreRows + row];
      const Span span = monitor.locate_cell(thread, load.row, kPieceBytes, kPieceBytes);
      rows[row] = monitor.read(thread, monitor.event(thread, load.row, thread.id), span);
    }
    const int site = load.targets[matrix];
    for (int t = 0; t < kWarpThreads; ++t) {
      const Thread& thread = warp[t];
      const Span span = monitor.locate_cell(thread, site, kWordBytes, kWordBytes);
      std::byte* to = monitor.write(thread, monitor.event(thread, site, thread.id), span);
      for (int half = 0; half < 2; ++half) {
        const int row = t / kRowThreads;
        const int column = 2 * (t % kRowThreads) + half;
        const std::byte* from =
            load.transposed ? rows[column] + row * kHalfBytes : rows[row] + column * kHalfBytes;
        std::memcpy(to + half * kHalfBytes, from, kHalfBytes);
      }
    }
  }
}

void multiply(Monitor& monitor, Team team, const Product& product) {
  Multiplication(monitor, team, product).run();
}

}  // namespace tw::sim
