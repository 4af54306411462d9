// Modules written by hand, so that the printers and the runtime are tested apart from lowering.
#pragma once

#include <numeric>

#include "ir/module.h"
#include "ir/simplify.h"

namespace tw {

using Floats = std::vector<float>;

inline Floats counting(size_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

inline For loop(const std::string& name, const Expr& end, Block body, int64_t step = 1, int64_t unroll = 0) {
  return {
      .name = name, .begin = integer(0), .end = end, .step = step, .unroll = unroll, .body = std::move(body)};
}

inline For unrolled(const std::string& name, int64_t count, Block body) {
  return loop(name, integer(count), std::move(body), 1, count);
}

inline For shared(For loop) {
  loop.sharing = For::Sharing::Static;
  return loop;
}

inline Expr f32_at(const std::string& buffer, std::vector<Expr> subscripts, int lanes = 1) {
  return load(buffer, Type::F32, std::move(subscripts), lanes);
}

inline Expr load_part(const Expr& whole, const Expr& count) {
  ExprNode node = *whole;
  node.op = Op::LoadPart;
  node.operands.push_back(count);
  return Expr(std::move(node));
}

inline Module empty_module(const std::string& name, std::vector<Size> sizes = {}) {
  return {.signature = {.name = name, .sizes = std::move(sizes)},
          .workspace_bytes = integer(0),
          .worker_bytes = integer(0)};
}

inline void add_array(Module& module, const std::string& name, Type type, const std::vector<Expr>& shape,
                      bool written) {
  module.signature.arrays.push_back({name, type, shape, !written, written});
  module.buffers[name] = {.type = type, .shape = shape};
}

/// y[i] = 2 * x[i] on a CPU, under any names.
inline Module doubling(const std::string& function = "twice", const std::string& x = "x",
                       const std::string& i = "i") {
  Module module = empty_module(function, {{"n"}});
  add_array(module, x, Type::F32, {var("n")}, false);
  add_array(module, "y", Type::F32, {var("n")}, true);
  module.host = {
      loop(i, var("n"),
           {Store{"y", {var(i)}, real(2, Type::F32) * f32_at(x, {var(i)}), {}, "double_it", {3, 1}}})};
  return module;
}

/// c = a b by tiles of `rows` by two vectors, with b packed in the workspace and a in each thread's own
/// memory. Its sizes are m, a multiple of `rows`, and n and l, which are free.
inline Module cpu_product(int rows, int lanes) {
  const auto [m, n, l, i0, j0, k, i, j] =
      std::array{var("m"), var("n"), var("l"), var("i0"), var("j0"), var("k"), var("i"), var("j")};
  const int width = 2 * lanes;
  Module module = empty_module("product", {{"m"}, {"n"}, {"l"}});
  module.signature.assumptions = {equal(floor_mod(m, rows), integer(0))};
  add_array(module, "a", Type::F32, {m, l}, false);
  add_array(module, "b", Type::F32, {l, n}, false);
  add_array(module, "c", Type::F32, {m, n}, true);
  module.buffers["bp"] = {Type::F32, {l, integer(width)}, Space::Workspace, integer(0)};
  module.buffers["ap"] = {Type::F32, {l, integer(rows)}, Space::Worker, integer(0)};
  module.buffers["acc"] = {Type::F32, {integer(rows), integer(width)}, Space::Private, {}, lanes};
  module.workspace_bytes = module.worker_bytes = l * 128;

  const auto each_vector = [&](const Store& store) {
    return unrolled("i", rows, {unrolled("j", 2, {store})});
  };
  const Expr column = j * lanes;
  const Expr left = n - j0 - column;
  const Expr sum = f32_at("acc", {i, column}, lanes);
  const Expr term =
      call(Function::Fma, {broadcast(f32_at("ap", {k, i}), lanes), f32_at("bp", {k, column}, lanes), sum});
  const Block tile{Declare{"ap"},
                   loop("k", l, {unrolled("i", rows, {Store{"ap", {k, i}, f32_at("a", {i0 + i, k})}})}),
                   Declare{"acc"},
                   each_vector({"acc", {i, column}, broadcast(real(0, Type::F32), lanes)}),
                   Touch{"c", {i0, j0}},
                   loop("k", l, {each_vector({"acc", {i, column}, term})}, 1, 4),
                   each_vector({"c", {i0 + i, j0 + column}, sum, left})};
  const Store pack{"bp", {k, column}, load_part(f32_at("b", {k, j0 + column}, lanes), left)};
  module.host = {loop(
      "j0", n, {shared(loop("k", l, {unrolled("j", 2, {pack})})), shared(loop("i0", m, tile, rows))}, width)};
  return module;
}

/// For each t below `steps`, y = scale * x + t, by way of shared memory, registers and the workspace.
/// n is a multiple of 4.
inline Module gpu_pipeline() {
  const auto [n, t, first] = std::array{var("n"), var("t"), var("first")};
  const Expr mine = thread_index() * 4;
  Module module = empty_module("pipeline", {{"n"}, {"width", 256}, {"steps"}});
  add_array(module, "x", Type::F32, {n}, false);
  add_array(module, "y", Type::F32, {n}, true);
  module.signature.scalars = {{"scale", Type::F32}};
  module.buffers["middle"] = {Type::F32, {n}, Space::Workspace, integer(0)};
  module.buffers["tile"] = {Type::F32, {integer(2), integer(256)}, Space::Shared, integer(128)};
  module.buffers["part"] = {Type::F32, {integer(4)}, Space::Private};
  module.workspace_bytes = ceil_div(n, 32) * 128;
  module.argument_alignment = 16;

  const Let place{"first", block_index() * 256 + mine};
  const Expr present = select(less(first, n), integer(4), integer(0));
  const Expr scaled =
      call(Function::Fma, {var("scale", Type::F32), f32_at("part", {var("e")}), cast(Type::F32, t)});
  module.kernels = {
      {"stage",
       64,
       64 << 10,
       {"t"},
       {place, Declare{"tile"}, Declare{"part"},
        AsyncCopy{"tile", {integer(1), mine}, f32_at("x", {first}, 4), present}, AsyncCommit{}, AsyncWait{0},
        Barrier{}, Store{"part", {integer(0)}, f32_at("tile", {integer(1), mine}, 4)},
        unrolled("e", 4, {Store{"part", {var("e")}, scaled}}),
        If{less(first, n), {Store{"middle", {first}, f32_at("part", {integer(0)}, 4)}}}}},
      {"finish",
       64,
       0,
       {},
       {place, Touch{"y", {first}},
        If{less(first, n), {Store{"y", {first}, f32_at("middle", {first}, 4)}}}}}};
  module.host = {
      loop("t", var("steps"), {Launch{"stage", ceil_div(n, 256)}, Launch{"finish", ceil_div(n, 256)}})};
  return module;
}

/// Each of 3 blocks of 64 threads folds x into y[0], y[1] and y[2] by Add, Min and Max, directly and, into
/// y[3] to y[5], through shared memory. There is an x and a y for each type that atomics take.
inline Module gpu_atomics() {
  Module module = empty_module("atomics");
  Block start;
  Block updates;
  Block finish;
  int64_t offset = 0;
  for (const Type type : {Type::I32, Type::U32, Type::I64, Type::U64, Type::F32, Type::F64}) {
    const auto named = [&](const char* role) { return role + ("_" + std::string(name_of(type))); };
    add_array(module, named("x"), type, {integer(192)}, false);
    add_array(module, named("y"), type, {integer(6)}, true);
    module.buffers[named("s")] = {type, {integer(3)}, Space::Shared, integer(offset)};
    offset += kBufferAlignment;
    start.emplace_back(Declare{named("s")});
    start.emplace_back(
        If{less(thread_index(), integer(3)), {Store{named("s"), {thread_index()}, constant(0, type)}}});
    const Expr x = load(named("x"), type, {block_index() * 64 + thread_index()});
    int64_t cell = 0;
    for (const Op op : {Op::Add, Op::Min, Op::Max}) {
      const Expr place = integer(cell++);
      for (const char* role : {"y", "s"})
        updates.emplace_back(Store{.buffer = named(role), .subscripts = {place}, .value = x, .atomic = op});
      finish.emplace_back(Store{.buffer = named("y"),
                                .subscripts = {integer(cell + 2)},
                                .value = load(named("s"), type, {place}),
                                .atomic = op});
    }
  }
  start.emplace_back(Barrier{});
  start.insert(start.end(), updates.begin(), updates.end());
  start.emplace_back(Barrier{});
  start.emplace_back(If{equal(thread_index(), integer(0)), finish});
  module.kernels = {{.name = "fold", .threads = 64, .shared_bytes = offset, .body = start}};
  module.host = {Launch{"fold", integer(3)}};
  return module;
}

/// Streams row 0 of an array of each type to row 1 in whole vectors, and in part to rows 2 and 3, as pairs
/// and scalars.
inline Module gpu_streaming() {
  Module module = empty_module("streaming");
  Block body;
  for (const Type type :
       {Type::Bool, Type::I8, Type::F16, Type::BF16, Type::U32, Type::F32, Type::I64, Type::F64}) {
    const std::string name = std::string(name_of(type)) + "_data";
    add_array(module, name, type, {integer(4), integer(1024)}, true);
    int64_t row = 0;
    for (const int lanes : {16 / bytes_of(type), 2, 1}) {
      const Expr column = thread_index() * lanes;
      body.emplace_back(Store{.buffer = name,
                              .subscripts = {integer(++row), column},
                              .value = load(name, type, {integer(0), column}, lanes),
                              .streams = true});
    }
  }
  module.kernels = {{.name = "move", .threads = 64, .body = body}};
  module.host = {Launch{"move", integer(1)}};
  module.argument_alignment = 16;
  return module;
}

}  // namespace tw
