// Small modules that pin the simulator's idea of each instruction to a real H100.
//
// They compute nothing useful and use nothing from lowering. Registers and shared memory are filled with
// arbitrary numbers, descriptors are literal bits, and whatever comes out is the result. So the simulator
// agrees with the card only if it finds each element where the card does.
#pragma once

#include "common/trial.h"
#include "support/algorithm.h"

namespace tw {

struct Probe {
  std::string name;
  Module module;  // writes its last array
  Data data;
  int64_t listed_every = 61;  // the record has a digest of the output, and every so many of its elements
};

namespace probes {

/// Whole numbers add up exactly. The others show how sums are cut short, down among f16's subnormal numbers
/// too.
enum class Numbers : uint8_t { Whole, Wide, Tiny, Counting };

inline double draw(Numbers numbers, int64_t index, std::minstd_rand& random) {
  if (numbers == Numbers::Counting) return static_cast<double>(index % 2047 + 1);
  if (numbers == Numbers::Whole) return static_cast<double>(random() % 15) - 7;
  if (random() % 8 == 0) return 0;
  const double significand = 1 + std::ldexp(random() % (1 << 23), -23);
  const int exponent = static_cast<int>(random() % 11) - (numbers == Numbers::Tiny ? 21 : 5);
  return std::ldexp(random() % 2 == 0 ? significand : -significand, exponent);
}

inline std::vector<Expr> integers(const std::vector<int64_t>& values) {
  std::vector<Expr> exprs;
  for (const int64_t value : values) exprs.push_back(integer(value));
  return exprs;
}

inline For unrolled(int64_t count, Block body, int64_t step = 1) {
  return {"e", integer(0), integer(count), step, count / step, For::Sharing::None, std::move(body)};
}

class Builder {
 public:
  Builder(std::string name, int threads) : probe_{std::move(name)} {
    probe_.module.signature.name = "probe";
    probe_.module.argument_alignment = 16;
    probe_.module.workspace_bytes = probe_.module.worker_bytes = integer(0);
    kernel.name = "probe";
    kernel.threads = threads;
  }

  void array(const std::string& name, Type type, const std::vector<int64_t>& shape, Numbers numbers,
             double scale = 1) {
    const ArrayArgument array{name, type, integers(shape), name != "y", name == "y"};
    probe_.module.signature.arrays.push_back(array);
    probe_.module.buffers[name] = {.type = type, .shape = array.shape};
    const int64_t count = elements_of(array, {});
    std::byte* bytes = probe_.data.arrays.emplace_back(count * bytes_of(type)).data();
    for (int64_t i = 0; i < count; ++i) {
      store_element(type, bytes, i, from_double(scale * draw(numbers, i, random_), type));
    }
  }

  /// As an argument, so that probes that differ only in it share their machine code.
  Expr literal(const std::string& name, uint64_t bits) {
    probe_.module.signature.scalars.push_back({name, Type::U64});
    probe_.data.scalars.emplace_back(static_cast<int64_t>(bits));
    return var(name, Type::U64);
  }

  void shared(const std::string& name, Type type, int64_t length) {
    probe_.module.buffers[name] = {type, {integer(length)}, Space::Shared, integer(kernel.shared_bytes)};
    kernel.shared_bytes += round_up(length * bytes_of(type), kSharedAlignment);
    add({Declare{name}});
  }

  /// The shared buffer `image`, filled by ordinary stores, and visible to the async proxy.
  void image(Type type, int64_t length, Numbers numbers) {
    array("x", type, {length}, numbers);
    shared("image", type, length);
    add({copy("image", integer(0), "x", type, length), Fence{}, Barrier{}});
  }

  void registers(const std::string& name, Type type, int64_t length) {
    probe_.module.buffers[name] = {type, {integer(length)}, Space::Private, {}, is_half(type) ? 2 : 1};
    add({Declare{name}});
  }

  /// Returns the buffer's words.
  std::vector<Expr> filled_registers(const std::string& name, Type type, int64_t length, Numbers numbers,
                                     double scale = 1) {
    array(name + "_in", type, {kernel.threads, length}, numbers, scale);
    registers(name, type, length);
    add({unrolled(length, {Store{name, {var("e")}, load(name + "_in", type, {thread_index(), var("e")})}})});
    return words(name, type, length);
  }

  void output_registers(const std::string& name, Type type, int64_t length) {
    array("y", type, {kernel.threads, length}, Numbers::Counting);
    add({unrolled(length, {Store{"y", {thread_index(), var("e")}, load(name, type, {var("e")})}})});
  }

  /// By the whole block, 16 bytes at a time.
  [[nodiscard]] For copy(const std::string& to, const Expr& start, const std::string& from, Type type,
                         int64_t length) const {
    const int lanes = 16 / bytes_of(type);
    const Expr i = var("i");
    return {.name = "i",
            .begin = thread_index() * lanes,
            .end = integer(length),
            .step = int64_t{kernel.threads} * lanes,
            .body = {Store{to, {start + i}, load(from, type, {i}, lanes)}}};
  }

  static std::vector<Expr> words(const std::string& name, Type type, int64_t length) {
    const int lanes = 4 / bytes_of(type);
    std::vector<Expr> result;
    for (int64_t i = 0; i < length; i += lanes) result.push_back(load(name, type, {integer(i)}, lanes));
    return result;
  }

  void add(Block block) { append(kernel.body, std::move(block)); }

  Probe finish(int64_t listed_every = 61) && {
    probe_.module.host = {Launch{"probe", integer(kernel.cluster)}};
    probe_.module.kernels = {std::move(kernel)};
    probe_.listed_every = listed_every;
    return std::move(probe_);
  }

  Kernel kernel;

 private:
  Probe probe_;
  std::minstd_rand random_{1};
};

inline MatrixMultiply product_into_sums(Builder& builder, Type type, int columns, Numbers numbers) {
  // Tiny products need tinier sums to show.
  builder.filled_registers("sums", Type::F32, columns / 2, numbers, numbers == Numbers::Tiny ? 0x1p-14 : 1);
  return {.operand_type = type,
          .columns = columns,
          .upper = load("sums", Type::F32, {integer(0)}),
          .lower = load("sums", Type::F32, {integer(columns / 4)}),
          .accumulates = boolean(true)};
}

inline Probe warp_product(std::string name, Type type, Numbers numbers) {
  Builder builder(std::move(name), kWarpThreads);
  MatrixMultiply product = product_into_sums(builder, type, 8, numbers);
  product.a = builder.filled_registers("a", type, 16 / bytes_of(type), numbers);
  product.b = builder.filled_registers("b", type, 8 / bytes_of(type), numbers);
  builder.add({product});
  builder.output_registers("sums", Type::F32, 4);
  return std::move(builder).finish(1);
}

inline Probe fragment_load(std::string name, int matrices, bool transposed) {
  Builder builder(std::move(name), kWarpThreads);
  builder.image(Type::F16, 1024, Numbers::Counting);
  builder.registers("words", Type::F16, 2 * matrices);
  const Expr row = load("image", Type::F16, {floor_mod(thread_index() * 37, 128) * 8});
  builder.add({MatrixLoad{Builder::words("words", Type::F16, 2 * matrices), row, transposed}});
  builder.output_registers("words", Type::F16, 2 * matrices);
  return std::move(builder).finish(1);
}

/// The descriptors' start addresses count from the start of `image`.
struct GroupProduct {
  std::string name;
  std::optional<uint64_t> a;  // if absent, it is in registers
  uint64_t b = 0;
  bool a_transposed = false;
  bool b_transposed = false;
  Type type = Type::BF16;
  int columns = 80;  // more than a 128-byte swizzle holds
  bool accumulates = true;
  Numbers numbers = Numbers::Whole;
};

inline Probe group_product(const GroupProduct& form) {
  Builder builder(form.name, kWarpGroupThreads);
  builder.image(form.type, (16 << 10) / bytes_of(form.type), form.numbers);
  const Expr address = cast(Type::U64, address_of(load("image", form.type, {integer(0)})));
  const Expr start =
      binary(Op::ShiftRight, binary(Op::BitAnd, address, integer(0x3ffff, Type::U64)), integer(4, Type::U64));
  MatrixMultiply product = product_into_sums(builder, form.type, form.columns, form.numbers);
  product.by_warp_group = true;
  product.a = form.a ? std::vector{start + builder.literal("a_bits", *form.a)}
                     : builder.filled_registers("a", form.type, 16 / bytes_of(form.type), form.numbers);
  product.b = {start + builder.literal("b_bits", form.b)};
  product.a_transposed = form.a_transposed;
  product.b_transposed = form.b_transposed;
  product.accumulates = boolean(form.accumulates);
  std::vector<std::string> registers{"sums"};
  if (!form.a) registers.emplace_back("a");
  builder.add({Fence{Fence::Kind::Matrix, registers}, product, AsyncCommit{Engine::Matrix},
               AsyncWait{0, Engine::Matrix, registers}});
  builder.output_registers("sums", Type::F32, form.columns / 2);
  return std::move(builder).finish(form.numbers == Numbers::Whole ? 61 : 1);
}

inline std::vector<GroupProduct> group_products() {
  constexpr uint64_t kA = 0x4000'0040'0000'0000;
  constexpr uint64_t kB = 0x4000'0040'0000'0100;
  return {
      {"wgmma_k_major_0", 0x0000'0008'0040'0000, 0x0000'0008'0050'0100},
      {"wgmma_k_major_0_interleaved", 0x0000'0010'0008'0001, 0x0000'0018'0008'0103},
      {"wgmma_k_major_32", 0xc000'0010'0000'0000, 0xc000'0010'0001'0100},
      {"wgmma_k_major_64", 0x8000'0020'0000'0000, 0x8000'0020'0001'0100},
      {"wgmma_k_major_64_from_32", 0x8000'0020'0000'0002, 0x8000'0040'0000'0102},
      {"wgmma_k_major_128", kA, kB},
      {"wgmma_k_major_128_from_32_and_64", kA + 2, kB + 4},
      {"wgmma_k_major_128_from_96_and_32", kA + 6, kB + 2},
      {"wgmma_mn_major_0", 0x0000'0010'0008'0000, 0x0000'0020'0008'0100, true, true},
      {"wgmma_mn_major_32", 0xc000'0010'0020'0000, 0xc000'0010'0040'0100, true, true},
      {"wgmma_mn_major_64", 0x8000'0020'0040'0000, 0x8000'0020'0080'0100, true, true},
      {"wgmma_mn_major_128", 0x4000'0040'0080'0000, 0x4000'0040'0100'0180, true, true},
      {"wgmma_mn_major_a_only", 0x4000'0040'0080'0080, kB, true, false, Type::F16},
      {"wgmma_mn_major_b_from_64", kA, 0x4000'0040'0100'0104, false, true, Type::F16, 32},
      {"wgmma_a_in_registers", {}, 0x4000'0040'0100'0100, false, true},
      {"wgmma_overwriting", kA, kB, false, false, Type::F16, 24, false},
      {"wgmma_tf32_0", 0x0000'0008'0040'0000, 0x0000'0008'0050'0100, false, false, Type::F32},
      {"wgmma_tf32_128", kA + 2, kB + 6, false, false, Type::F32},
      {"wgmma_tf32_a_in_registers", {}, 0x8000'0020'0000'0102, false, false, Type::F32},
      {"wgmma_rounding_f16", kA, kB, false, false, Type::F16, 8, true, Numbers::Wide},
      {"wgmma_rounding_bf16", kA, kB, false, false, Type::BF16, 8, true, Numbers::Wide},
      {"wgmma_rounding_tf32", kA, kB, false, false, Type::F32, 8, true, Numbers::Wide},
  };
}

constexpr int64_t kBoxRows = 8;
constexpr int64_t kBoxPlanes = 2;

inline int64_t box_columns(int swizzle) {
  return swizzle == 0 ? 24 : swizzle / 2;
}

/// Of an f16 array [3, 11, 80] whose rows count as ending at 75. A box at the corner below crosses two edges.
inline TensorMap ragged_map(const std::string& buffer, int swizzle) {
  return {"map",
          buffer,
          {{2, integer(75), box_columns(swizzle)}, {1, integer(11), kBoxRows}, {0, integer(3), kBoxPlanes}},
          swizzle};
}

inline std::vector<Expr> ragged_corner(int swizzle) {
  return integers({80 - box_columns(swizzle), 5, 1});
}

/// Dumps shared memory as it lies. In a cluster, each block loads one box for all.
inline Probe tensor_load(std::string name, int swizzle, std::vector<Expr> corner, int cluster = 1) {
  const int64_t box = box_columns(swizzle) * kBoxRows * kBoxPlanes;
  Builder builder(std::move(name), kWarpThreads);
  builder.kernel.cluster = cluster;
  builder.kernel.maps = {ragged_map("x", swizzle)};
  builder.array("x", Type::F16, {3, 11, 80}, Numbers::Counting);
  builder.array("y", Type::F16, {box * cluster * cluster}, Numbers::Whole);
  builder.shared("tile", Type::F16, box * cluster);
  builder.shared("full", Type::U64, 1);
  const Expr full = load("full", Type::U64, {integer(0)});
  const Barrier everyone{cluster > 1 ? Barrier::Scope::Cluster : Barrier::Scope::Block};
  corner[1] = corner[1] - block_index() * 3;
  const TensorLoad fill{"map", corner, load("tile", Type::F16, {block_index() * box}), full,
                        cluster > 1 ? integer((1 << cluster) - 1) : Expr()};
  builder.add({If{elected(), {SignalInit{full}, Fence{Fence::Kind::Signals}}}, everyone,
               If{elected(), {SignalArrive{full, box * 2 * cluster}, fill}}, SignalWait{full, integer(0)},
               builder.copy("y", block_index() * (box * cluster), "tile", Type::F16, box * cluster),
               everyone});
  return std::move(builder).finish(7);
}

inline Probe tensor_store(std::string name, int swizzle) {
  Builder builder(std::move(name), kWarpThreads);
  builder.kernel.maps = {ragged_map("y", swizzle)};
  builder.image(Type::F16, 1024, Numbers::Counting);
  builder.array("y", Type::F16, {3, 11, 80}, Numbers::Whole, 0);
  builder.add({If{elected(),
                  {TensorStore{"map", ragged_corner(swizzle), load("image", Type::F16, {integer(0)})},
                   AsyncCommit{Engine::TensorStore}, AsyncWait{0, Engine::TensorStore}}}});
  return std::move(builder).finish(7);
}

}  // namespace probes

inline std::vector<Probe> all_probes() {
  using namespace probes;
  std::vector<Probe> all;
  for (const Type type : {Type::F16, Type::BF16, Type::F32}) {
    const std::string name(type == Type::F32 ? "tf32" : name_of(type));
    all.push_back(warp_product("mma_" + name, type, Numbers::Whole));
    all.push_back(warp_product("mma_rounding_" + name, type, Numbers::Wide));
  }
  all.push_back(warp_product("mma_rounding_subnormal", Type::F16, Numbers::Tiny));
  all.push_back(fragment_load("ldmatrix_x1", 1, false));
  all.push_back(fragment_load("ldmatrix_x4", 4, false));
  all.push_back(fragment_load("ldmatrix_x2_transposed", 2, true));
  all.push_back(fragment_load("ldmatrix_x4_transposed", 4, true));
  for (const GroupProduct& form : group_products()) all.push_back(group_product(form));
  for (const int swizzle : {0, 32, 64, 128}) {
    all.push_back(tensor_load(fmt::format("tma_load_{}", swizzle), swizzle, ragged_corner(swizzle)));
    all.push_back(tensor_store(fmt::format("tma_store_{}", swizzle), swizzle));
  }
  all.push_back(tensor_load("tma_load_from_outside", 64, integers({-8, -2, 2})));
  all.push_back(tensor_load("tma_multicast", 128, ragged_corner(128), 2));
  return all;
}

}  // namespace tw
