// Modules written by hand that use only what every GPU has.
#pragma once

#include <algorithm>

#include "codegen/modules.h"

namespace tw {

/// gpu_pipeline(), with a plain copy in place of cp.async.
inline Module portable_pipeline() {
  Module module = gpu_pipeline();
  Kernel& stage = module.kernels.front();
  stage.shared_bytes = 4 << 10;
  const auto is_copy = [](const Instruction& instruction) { return instruction.as<AsyncCopy>() != nullptr; };
  const auto place = std::ranges::find_if(stage.body, is_copy);
  const AsyncCopy copy = *place->as<AsyncCopy>();
  *place = Store{copy.buffer, copy.subscripts,
                 select(less(integer(0), copy.lane_count), copy.source, broadcast(real(0, Type::F32), 4))};
  stage.body.erase(place + 1, place + 3);  // the commit and the wait
  return module;
}

/// The same, with scalars whose names mean something to some dialect.
inline Module pipeline_with_awkward_names() {
  Module module = portable_pipeline();
  module.signature.name = "dot";
  Expr sum = real(0, Type::F32);
  for (const char* name :
       {"kernel", "local", "global",     "constant",    "half",         "float4",    "uchar",   "uint8",
        "dot",    "step",  "min",        "barrier",     "get_local_id", "queue",     "program", "shared",
        "thread", "M_PI",  "CL_SUCCESS", "cl_khr_fp64", "hipSuccess",   "image2d_t", "expf",    "stream"}) {
    module.signature.scalars.push_back({name, Type::F32});
    sum = sum + var(name, Type::F32);
  }
  const Expr first = var("first");
  module.kernels.back().body.emplace_back(
      If{less(first, var("n")), {Store{"y", {first}, f32_at("y", {first}) + sum}}});
  return module;
}

/// Vectors of each type pass through lanes, a private array and shared memory on their way to rows 1 and 2.
inline Module gpu_vector_moves() {
  Module module = empty_module("moves");
  Block body;
  int64_t offset = 0;
  for (const Type type :
       {Type::Bool, Type::I8, Type::F16, Type::BF16, Type::U32, Type::F32, Type::I64, Type::F64}) {
    const int lanes = 16 / bytes_of(type);
    const std::string name = std::string(name_of(type)) + "_data";
    add_array(module, name, type, {integer(3), integer(1024)}, true);
    module.buffers[name + "_own"] = {type, {integer(lanes)}, Space::Private};
    module.buffers[name + "_tile"] = {type, {integer(64), integer(lanes)}, Space::Shared, integer(offset)};
    offset += 1024;
    const Expr column = thread_index() * lanes;
    const Expr held = var(name + "_vector", type, lanes);
    const Expr zero = integer(0);
    const Expr is_even = equal(floor_mod(thread_index(), 2), zero);
    const Block moves{
        Declare{name + "_own"},
        Declare{name + "_tile"},
        Store{name + "_own", {zero}, load(name, type, {zero, column}, lanes)},
        Store{name + "_tile", {integer(63) - thread_index(), zero}, load(name + "_own", type, {zero}, lanes)},
        Barrier{},
        Let{held->name, load(name + "_tile", type, {thread_index(), zero}, lanes)},
        Store{name, {integer(1), column}, select(is_even, held, broadcast(constant(1, type), lanes))},
        Store{name,
              {integer(2), column},
              pack({lane(held, lanes - 1), select(is_even, lane(held, 0), constant(0, type))})}};
    body.insert(body.end(), moves.begin(), moves.end());
  }
  module.kernels = {{.name = "move", .threads = 64, .shared_bytes = offset, .body = body}};
  module.host = {Launch{"move", integer(1)}};
  module.argument_alignment = 16;
  return module;
}

}  // namespace tw
