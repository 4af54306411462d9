// Modules written by hand that use tensor cores, TMA and whole warps.
#pragma once

#include <fmt/core.h>

#include "codegen/modules.h"
#include "support/algorithm.h"

namespace tw {

inline Expr quotient(const Expr& a, const Expr& b) {
  return binary(Op::Quotient, a, b);
}

inline Expr remainder_of(const Expr& a, const Expr& b) {
  return binary(Op::Remainder, a, b);
}

inline Expr bf16_at(const std::string& buffer, std::vector<Expr> subscripts, int lanes = 1) {
  return load(buffer, Type::BF16, std::move(subscripts), lanes);
}

inline Buffer buffer_in(Space space, Type type, const std::vector<int64_t>& lengths, int64_t offset = 0) {
  Buffer buffer{.type = type, .space = space, .offset = integer(offset)};
  for (const int64_t length : lengths) buffer.shape.push_back(integer(length));
  if (space == Space::Private && is_half(type)) buffer.lanes = 2;
  return buffer;
}

/// The kernel that the two products below compute.
inline std::string transposed_product(Type operands, Type result) {
  return fmt::format(
      "domain {{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}}\narg a, b: {}\narg c: {}\n"
      "c[i,j] = sum(k, a[i,k]*b[j,k])",
      name_of(operands), name_of(result));
}

/// c[i,j] = sum(k, a[i,k] b[j,k]) in bf16, by persistent blocks with a ring of two stages. Two warp groups
/// multiply 64 x 64 tiles and a third loads; the blocks of a cluster share the loads of b. n and l are
/// positive multiples of 8.
class HopperProduct {
 public:
  explicit HopperProduct(int cluster) : cluster_(cluster) {}

  [[nodiscard]] Module module() const {
    Module module = empty_module("product", {{"m"}, {"n"}, {"l"}});
    add_array(module, "a", Type::BF16, {m_, l_}, false);
    add_array(module, "b", Type::BF16, {n_, l_}, false);
    add_array(module, "c", Type::BF16, {m_, n_}, true);
    module.argument_alignment = 16;
    module.buffers["as"] = buffer_in(Space::Shared, Type::BF16, {2, 128, 64}, 0);
    module.buffers["bs"] = buffer_in(Space::Shared, Type::BF16, {2, 64, 64}, 32 << 10);
    module.buffers["cs"] = buffer_in(Space::Shared, Type::BF16, {128, 64}, 48 << 10);
    module.buffers["full"] = buffer_in(Space::Shared, Type::U64, {2}, 64 << 10);
    module.buffers["empty"] = buffer_in(Space::Shared, Type::U64, {2}, (64 << 10) + 128);
    module.buffers["acc"] = buffer_in(Space::Private, Type::F32, {2, 16});
    module.kernels = {{.name = "product",
                       .threads = 384,
                       .shared_bytes = (64 << 10) + 256,
                       .body = body(),
                       .cluster = cluster_,
                       .persistent = true,
                       .maps = {{"a_map", "a", {{1, l_, 64}, {0, m_, 128}}, 128},
                                {"b_map", "b", {{1, l_, 64}, {0, n_, 64 / cluster_}}, 128},
                                {"c_map", "c", {{1, n_, 64}, {0, m_, 64}}, 128}}}};
    module.host = {Launch{"product", tiles() * cluster_}};
    return module;
  }

 private:
  static Expr signal(const char* name, const Expr& slot) { return load(name, Type::U64, {slot}); }
  static Expr descriptor(const Expr& cell) {
    const Expr address = binary(Op::BitAnd, address_of(cell), integer(0x3ffff, Type::U32));
    const Expr start = cast(Type::U64, binary(Op::ShiftRight, address, integer(4, Type::U32)));
    return binary(Op::BitOr, start, integer(int64_t{1} << 62 | int64_t{64} << 32, Type::U64));
  }
  static If by_one_thread(const Expr& warp, Block body) {
    return {equal(warp_index(), warp), {If{elected(), std::move(body)}}};
  }

  [[nodiscard]] Expr tiles() const { return ceil_div(m_, 128 * cluster_) * ceil_div(n_, 64); }
  [[nodiscard]] Expr rank() const { return floor_mod(block_index(), cluster_); }

  [[nodiscard]] Block body() const {
    const Barrier everyone{cluster_ > 1 ? Barrier::Scope::Cluster : Barrier::Scope::Block};
    const Expr s = var("s");
    return {Declare{"as"},
            Declare{"bs"},
            Declare{"cs"},
            Declare{"full"},
            Declare{"empty"},
            by_one_thread(zero_, {unrolled("s", 2,
                                           {SignalInit{signal("full", s), 1},
                                            SignalInit{signal("empty", s), 8 * cluster_}}),
                                  Fence{Fence::Kind::Signals}}),
            everyone,
            If{less(warp_index(), integer(8)),
               {SetRegisters{232, true}, each_tile(consume())},
               {SetRegisters{40, false}, by_one_thread(integer(8), {each_tile({each_step(produce())})})}},
            everyone};
  }

  [[nodiscard]] For each_tile(Block work) const {
    const Expr first = floor_div(block_index(), cluster_);
    const Expr clusters = floor_div(block_count(), cluster_);
    const Expr tile = first + var("round") * clusters;
    const Expr across = ceil_div(n_, 64);
    work.insert(work.begin(), {Let{"i", (quotient(tile, across) * cluster_ + rank()) * 128},
                               Let{"j", remainder_of(tile, across) * 64}});
    return loop("round", quotient(tiles() - first + clusters - 1, clusters), std::move(work));
  }

  [[nodiscard]] For each_step(Block work) const {
    const Expr turn = var("round") * ceil_div(l_, 64) + k_;
    work.insert(work.begin(),
                {Let{"slot", floor_mod(turn, 2)}, Let{"phase", floor_mod(floor_div(turn, 2), 2)}});
    return loop("k", ceil_div(l_, 64), std::move(work), 1, 1);
  }

  [[nodiscard]] Block produce() const {
    const Expr full = signal("full", slot_);
    const Expr share = rank() * (64 / cluster_);
    return {SignalWait{signal("empty", slot_), integer(1) - var("phase")}, SignalArrive{full, 24 << 10},
            TensorLoad{"a_map", {k_ * 64, var("i")}, bf16_at("as", {slot_, zero_, zero_}), full},
            TensorLoad{"b_map",
                       {k_ * 64, var("j") + share},
                       bf16_at("bs", {slot_, share, zero_}),
                       full,
                       cluster_ > 1 ? integer((1 << cluster_) - 1) : Expr()}};
  }

  [[nodiscard]] Block consume() const {
    const Expr depth = var("d") * 16;
    const MatrixMultiply product{.by_warp_group = true,
                                 .columns = 64,
                                 .upper = f32_at("acc", {zero_, zero_}),
                                 .lower = f32_at("acc", {integer(1), zero_}),
                                 .a = {descriptor(bf16_at("as", {slot_, group_ * 64, depth}))},
                                 .b = {descriptor(bf16_at("bs", {slot_, zero_, depth}))},
                                 .accumulates = less(zero_, k_ + var("d"))};
    Block release;
    for (int peer = 0; peer < cluster_; ++peer)
      release.emplace_back(SignalArrive{signal("empty", slot_), 0, cluster_ > 1 ? integer(peer) : Expr()});
    const Barrier group{Barrier::Scope::Named, group_ + 1, kWarpGroupThreads};
    return {
        Declare{"acc"},
        each_step({SignalWait{signal("full", slot_), var("phase")}, Fence{Fence::Kind::Matrix, {"acc"}},
                   unrolled("d", 4, {product}), AsyncCommit{Engine::Matrix},
                   AsyncWait{0, Engine::Matrix, {"acc"}}, If{elected(), release}}),
        unrolled("half", 2, {unrolled("piece", 8, {stage_result()})}),
        Fence{Fence::Kind::Proxy},
        group,
        by_one_thread(
            group_ * 4,
            {TensorStore{"c_map", {var("j"), var("i") + group_ * 64}, bf16_at("cs", {group_ * 64, zero_})},
             AsyncCommit{Engine::TensorStore}, AsyncWait{0, Engine::TensorStore}}),
        group};
  }

  static Store stage_result() {
    const Expr row = floor_div(floor_mod(thread_index(), 32), 4);
    const auto rounded = [](int element) {
      return cast(Type::BF16, f32_at("acc", {var("half"), var("piece") * 2 + element}));
    };
    return {"cs",
            {warp_index() * 16 + var("half") * 8 + row,
             binary(Op::BitXor, var("piece"), row) * 8 + floor_mod(thread_index(), 4) * 2},
            pack({rounded(0), rounded(1)})};
  }

  int cluster_;
  Expr m_ = var("m"), n_ = var("n"), l_ = var("l"), k_ = var("k"), slot_ = var("slot");
  Expr zero_ = integer(0);
  Expr group_ = floor_div(warp_index(), 4);
};

/// One warp computes c[i,j] = sum(k, a[i,k] b[j,k]), with 16 x 8 results in f32 and 32 bytes of depth.
inline Module warp_product(Type type) {
  const int lanes = 4 / bytes_of(type);
  const Expr thread = thread_index();
  Module module = empty_module("fragment");
  module.argument_alignment = 16;
  Block body{Declare{"sums"}};
  for (const auto& [name, rows] : std::map<std::string, int>{{"a", 16}, {"b", 8}}) {
    add_array(module, name, type, {integer(rows), integer(8 * lanes)}, false);
    module.buffers[name + "s"] = buffer_in(Space::Shared, type, {rows, 8 * lanes}, rows == 16 ? 0 : 512);
    module.buffers[name + "r"] = buffer_in(Space::Private, type, {rows / 4 * lanes});
    const std::vector<Expr> row{floor_mod(thread, rows), floor_mod(floor_div(thread, rows), 2) * (4 * lanes)};
    MatrixLoad read{.row = load(name + "s", type, row)};
    for (int word = 0; word < rows / 4; ++word)
      read.targets.push_back(load(name + "r", type, {integer(word * lanes)}, lanes));
    append(body,
           {Declare{name + "s"}, Declare{name + "r"},
            If{less(thread, integer(2 * rows)), {Store{name + "s", row, load(name, type, row, 4 * lanes)}}},
            Barrier{Barrier::Scope::Warp}, read});
  }
  add_array(module, "c", Type::F32, {integer(16), integer(8)}, true);
  module.buffers["sums"] = buffer_in(Space::Private, Type::F32, {2, 2});
  const auto word = [&](const char* buffer, int number) {
    return load(buffer, type, {integer(number * lanes)}, lanes);
  };
  const Expr half = var("half");
  append(body, {unrolled("half", 2, {Store{"sums", {half, integer(0)}, broadcast(real(0, Type::F32), 2)}}),
                MatrixMultiply{.operand_type = type,
                               .upper = f32_at("sums", {integer(0), integer(0)}),
                               .lower = f32_at("sums", {integer(1), integer(0)}),
                               .a = {word("ar", 0), word("ar", 1), word("ar", 2), word("ar", 3)},
                               .b = {word("br", 0), word("br", 1)},
                               .accumulates = boolean(true)},
                unrolled("half", 2,
                         {Store{"c",
                                {half * 8 + floor_div(thread, 4), floor_mod(thread, 4) * 2},
                                f32_at("sums", {half, integer(0)}, 2)}})});
  module.kernels = {{.name = "fragment", .threads = 32, .shared_bytes = 768, .body = std::move(body)}};
  module.host = {Launch{"fragment", integer(1)}};
  return module;
}

/// Each of 64 threads takes a row of 8 elements through pairs in registers, in every way that they can be
/// reached, and through its warp.
inline Module pair_exercise(Type type) {
  const auto [thread, e] = std::array{thread_index(), var("e")};
  Module module = empty_module("pairs");
  module.argument_alignment = 16;
  add_array(module, "x", type, {integer(64), integer(8)}, false);
  add_array(module, "y", type, {integer(3), integer(64), integer(8)}, true);
  module.buffers["paired"] = buffer_in(Space::Private, type, {8});
  module.buffers["single"] = {type, {integer(8)}, Space::Private};
  const auto wide = [&](const Expr& index) { return cast(Type::F32, load("paired", type, {index})); };
  const Expr row = var("row", type, 8);
  const Expr power = call(Function::Exp2Flushed, {cast(Type::F32, lane(row, 3))});
  const Expr has_thread_40 = any_thread(equal(thread, integer(40)));
  const Expr elections = cast(Type::F32, any_thread(elected()));
  const std::vector<Expr> values{shuffle(wide(integer(1)), integer(5)),
                                 cast(Type::F32, shuffle(cast(Type::F64, wide(integer(2))), integer(16))),
                                 call(Function::QuickDivide, {power, real(4, Type::F32)}),
                                 cast(Type::F32, has_thread_40),
                                 cast(Type::F32, warp_index() + block_count()),
                                 elections};
  std::vector<Expr> results{lane(row, 7), real(0, type)};
  for (const Expr& value : values) results.push_back(cast(type, value));
  const auto output = [&](int plane, const Expr& value) {
    return Store{"y", {integer(plane), thread, integer(0)}, value};
  };
  module.kernels = {
      {.name = "pairs",
       .threads = 64,
       .body = {Declare{"paired"}, Declare{"single"}, Let{"row", load("x", type, {thread, integer(0)}, 8)},
                Store{"paired", {integer(0)}, row}, Store{"single", {integer(0)}, row},
                output(0, pack(results)),
                unrolled("e", 7, {Store{"paired", {e}, cast(type, wide(e + 1) + wide(e))}}),
                Store{"paired", {integer(6)}, load("single", type, {integer(2)}, 2)},
                Store{"single", {integer(5)}, load("paired", type, {integer(3)})},
                output(1, load("paired", type, {integer(0)}, 8)),
                output(2, load("single", type, {integer(0)}, 8))}}};
  module.host = {Launch{"pairs", integer(1)}};
  return module;
}

}  // namespace tw
