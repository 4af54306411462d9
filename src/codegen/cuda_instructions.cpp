// CudaPrinter: barriers, signals and asynchronous copies. The PTX ISA has a section under each one's name.
#include "codegen/cuda_printer.h"
#include "ir/simplify.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

using enum SourceMark::Kind;

struct EngineForm {
  std::string_view name;
  std::string_view commit;
  std::string_view wait;
};

// In the order of the enumeration.
constexpr EngineForm kEngines[] = {
    {"copy_async", "cp.async.commit_group", "cp.async.wait_group"},
    {"tensor_store", "cp.async.bulk.commit_group", "cp.async.bulk.wait_group.read"},
    {"wgmma", "wgmma.commit_group.sync.aligned", "wgmma.wait_group.sync.aligned"},
};

PtxCall commit_call(const AsyncCommit& commit) {
  const EngineForm& form = kEngines[static_cast<size_t>(commit.engine)];
  return {fmt::format("tw_{}_commit", form.name), fmt::format("{};", form.commit)};
}

PtxCall wait_call(const AsyncWait& wait) {
  const EngineForm& form = kEngines[static_cast<size_t>(wait.engine)];
  return {fmt::format("tw_{}_wait_{}", form.name, wait.pending),
          fmt::format("{} {};", form.wait, wait.pending)};
}

PtxCall fence_call(const Fence& fence) {
  switch (fence.kind) {
    case Fence::Kind::Proxy: return {"tw_proxy_fence", "fence.proxy.async.shared::cta;"};
    case Fence::Kind::Signals: return {"tw_signal_fence", "fence.mbarrier_init.release.cluster;"};
    case Fence::Kind::Kernels:
      return {"tw_wait_for_earlier_kernels", "griddepcontrol.wait; griddepcontrol.launch_dependents;"};
    case Fence::Kind::Matrix: return {"tw_wgmma_fence", "wgmma.fence.sync.aligned;"};
  }
  bug("a fence has an unknown kind");
}

PtxCall budget_call(const SetRegisters& budget) {
  return {fmt::format("tw_{}_registers_to_{}", budget.grows ? "raise" : "lower", budget.count),
          fmt::format("setmaxnreg.{}.sync.aligned.u32 {};", budget.grows ? "inc" : "dec", budget.count)};
}

// Not .aligned, since the threads of a warp may come from different branches. Releasing stores to the whole
// cluster is a fence across the GPU, which only data that one block stores for another needs.
PtxCall cluster_barrier_call(bool passes_data) {
  if (passes_data) return {"tw_sync_cluster_and_memory", "barrier.cluster.arrive; barrier.cluster.wait;"};
  return {"tw_sync_cluster", "fence.acq_rel.cta; barrier.cluster.arrive.relaxed; barrier.cluster.wait;"};
}

}  // namespace

Lines CudaPrinter::machine_instruction(const Instruction& instruction) {
  return std::visit(
      Overloaded{
          [&](const AsyncCopy& copy) { return print_ptx(copy_call(copy), copy.statement, copy.origin); },
          [&](const AsyncCommit& commit) { return print_ptx(commit_call(commit)); },
          [&](const AsyncWait& wait) { return concat(print_ptx(wait_call(wait)), pins(wait.registers)); },
          [&](const Fence& fence) { return concat(pins(fence.registers), print_ptx(fence_call(fence))); },
          [&](const SignalInit& init) {
            return print_ptx(
                {"tw_signal_init",
                 "mbarrier.init.shared::cta.b64 [%0], %1;",
                 {signal_operand(init.signal), int_operand("arrivals", integer(init.arrivals))}});
          },
          [&](const SignalArrive& arrive) { return print_ptx(arrive_call(arrive)); },
          [&](const SignalHold& hold) {
            return print_ptx({"tw_signal_hold",
                              "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];",
                              {signal_operand(hold.signal)}});
          },
          [&](const SignalWait& wait) {
            return print_ptx(
                {"tw_signal_wait",
                 "{.reg .pred done; again:\n"
                 "mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again;}",
                 {shared_operand("signal", Read, wait.signal), int_operand("parity", wait.parity)}});
          },
          [&](const TensorLoad& copy) { return print_ptx(tensor_call(copy), copy.statement, copy.origin); },
          [&](const TensorStore& copy) { return print_ptx(tensor_call(copy), copy.statement, copy.origin); },
          [&](const MatrixLoad& read) { return print_ptx(matrix_call(read), read.statement, read.origin); },
          [&](const MatrixMultiply& product) {
            return print_ptx(matrix_call(product), product.statement, product.origin);
          },
          [&](const SetRegisters& budget) { return print_ptx(budget_call(budget)); },
          [&](const Touch& touch) { return print_touch(touch); },
          [&](const auto& /*portable*/) { return GpuPrinter::machine_instruction(instruction); }},
      instruction.content);
}

Lines CudaPrinter::print_ptx(const PtxCall& call, const std::string& statement, Position origin) {
  define_function(call.name, call.signature(), call.body());
  return {line(call.invocation().text + ";", statement, origin)};
}

Code CudaPrinter::shared_address(const Code& pointer) {
  define_function("tw_shared_address", "unsigned tw_shared_address(const void* cell)",
                  "return (unsigned)__cvta_generic_to_shared(cell);");
  return invocation("tw_shared_address", {pointer});
}

PtxOperand CudaPrinter::shared_operand(const std::string& name, SourceMark::Kind kind, const Expr& cell) {
  return {(kind == Write ? "void* " : "const void* ") + name, pointer_to(kind, cell),
          fmt::format(R"("r"({}))", shared_address({name}).text)};
}

PtxOperand CudaPrinter::signal_operand(const Expr& cell) {
  return shared_operand("signal", Write, cell);
}

PtxOperand CudaPrinter::int_operand(std::string_view name, const Expr& value) {
  return ptx_operand("int", name, "r", print(value));
}

Lines CudaPrinter::print_barrier(const Barrier& barrier) {
  ensure(barrier.waits || barrier.scope == Barrier::Scope::Named, "only a named barrier can be passed by");
  switch (barrier.scope) {
    case Barrier::Scope::Block: return {{"__syncthreads();"}};
    case Barrier::Scope::Warp: return {{"__syncwarp();"}};
    case Barrier::Scope::Cluster:
      return print_ptx(cluster_barrier_call(barrier.shows_remote_stores || !traffic_.passed.empty()));
    case Barrier::Scope::Named: break;
  }
  const std::string_view action = barrier.waits ? "sync" : "arrive";
  return print_ptx(
      {fmt::format("tw_barrier_{}", action),
       fmt::format("barrier.{} %0, %1;", action),  // unlike `bar`, right for a warp that has diverged

       {int_operand("number", barrier.number), int_operand("threads", integer(barrier.threads))}});
}

Lines CudaPrinter::print_touch(const Touch& touch) {
  const Space space = module_.buffers.at(touch.buffer).space;
  if (space == Space::Private || space == Space::Shared) return {};
  const Code pointer = prefix("&", access(Read, touch.buffer, touch.subscripts));
  return print_ptx(
      {.name = "tw_prefetch",
       .text = "prefetch.global.L2 [%0];",
       .operands = {{"const void* address", pointer, R"("l"(__cvta_generic_to_global(address)))"}},
       .orders_memory = false});
}

// A gather's address has divisions in the part that stays fixed in the loop around it. The CUDA compiler
// mixes that part with the one that moves, and works much of it out again for each copy, unless both are
// opaque.
Code CudaPrinter::copy_source(const Expr& cell) {
  std::vector<Expr> fixed;
  std::vector<Expr> moving;
  bool is_gather = false;
  for (const Expr& subscript : cell->operands) {
    LinearForm all = linear_form(subscript);
    LinearForm part;
    for (const auto& term : all.terms) {
      if (mentions(term.first, rolled_loop())) part.terms.insert(term);
    }
    all.add(part, -1);
    is_gather = is_gather ||
                std::ranges::any_of(all.terms, [](const auto& term) { return term.first->op != Op::Var; });
    fixed.push_back(all.expr());
    moving.push_back(part.expr());
  }
  const Expr distance = flat_index(cell->name, moving);
  if (!is_gather || !linear_form(distance).hides(rolled_loop())) return pointer_to(Read, cell);
  define_function(
      "tw_displaced", "const void* tw_displaced(const void* start, long long bytes)",
      "asm(\"\" : \"+l\"(start));\nasm(\"\" : \"+l\"(bytes));\nreturn (const char*)start + bytes;");
  return invocation("tw_displaced", {pointer_to(Read, load(cell->name, cell->type, fixed)),
                                     print_wide(simplify(distance * bytes_of(cell->type)))});
}

// Only a 16-byte copy may pass by the L1 cache (.cg). All or nothing is said by a predicate, which the
// instruction takes at no cost; any other part is said in bytes.
PtxCall CudaPrinter::copy_call(const AsyncCopy& copy) {
  const int element_bytes = bytes_of(copy.source->type);
  const int bytes = element_bytes * copy.source->lanes;
  const Expr& count = copy.lane_count;
  PtxCall call{fmt::format("tw_copy_async_{}", bytes),
               fmt::format("cp.async.{}.shared.global [%0], [%1], {}", bytes == 16 ? "cg" : "ca", bytes),
               {shared_operand("to", Write, load(copy.buffer, copy.source->type, copy.subscripts)),
                {"const void* from", bytes == 16 ? copy_source(copy.source) : pointer_to(Read, copy.source),
                 R"("l"(__cvta_generic_to_global(from)))"}}};
  if (!count) {
    call.text += ";";
  } else if (count->op == Op::Select && is_integer(count[1], copy.source->lanes) && is_integer(count[2], 0)) {
    call.name += "_or_zero";
    call.text = "{.reg .pred zero; setp.eq.s32 zero, %2, 0; " + call.text + ", zero;}";
    call.operands.push_back(int_operand("wanted", count[0]));
  } else {
    call.name += "_part";
    call.text += ", %2;";
    call.operands.push_back(int_operand("bytes", simplify(count * element_bytes)));
  }
  return call;
}

// A remote arrival keeps the default scope: with .release.cluster, each is a fence across the GPU.
PtxCall CudaPrinter::arrive_call(const SignalArrive& arrive) {
  ensure(!arrive.rank || arrive.bytes == 0, "a block expects bytes only on its own signals");
  const PtxOperand signal = signal_operand(arrive.signal);
  if (arrive.rank) {
    return {"tw_signal_arrive_at",
            "{.reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;\n"
            "mbarrier.arrive.shared::cluster.b64 _, [remote];}",
            {signal, int_operand("rank", arrive.rank)}};
  }
  if (arrive.bytes == 0) return {"tw_signal_arrive", "mbarrier.arrive.shared::cta.b64 _, [%0];", {signal}};
  return {"tw_signal_expect",
          "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;",
          {signal, int_operand("bytes", integer(arrive.bytes))}};
}

PtxOperand CudaPrinter::map_operand(const std::string& map) {
  return {fmt::format("const {}& map", map_type()), {names_[map]}, R"("l"(&map))"};
}

std::vector<PtxOperand> CudaPrinter::box_operands(SourceMark::Kind kind, const std::string& map,
                                                  const std::vector<Expr>& coordinates) {
  mark(kind, map_named(*kernel_, map).buffer);
  std::vector<PtxOperand> operands{map_operand(map)};
  for (size_t i = 0; i < coordinates.size(); ++i)
    operands.push_back(int_operand(fmt::format("x{}", i), coordinates[i]));
  return operands;
}

PtxCall CudaPrinter::tensor_call(const TensorLoad& copy) {
  const size_t rank = copy.coordinates.size();
  PtxCall call{.name = fmt::format("tw_tensor_{}_{}d", copy.ranks ? "multicast" : "load", rank)};
  call.operands = {shared_operand("to", Write, copy.target)};
  append(call.operands, box_operands(Read, copy.map, copy.coordinates));
  call.operands.push_back(signal_operand(copy.signal));
  if (copy.ranks) call.operands.push_back({"int ranks", print(copy.ranks), R"("h"((unsigned short)ranks))"});
  call.text = fmt::format(
      "cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes{}\n[%0], [%1, {}], "
      "[%{}]{};",
      rank, copy.ranks ? ".multicast::cluster" : "", ptx_vector(2, rank), rank + 2,
      copy.ranks ? fmt::format(", %{}", rank + 3) : "");
  return call;
}

PtxCall CudaPrinter::tensor_call(const TensorStore& copy) {
  const size_t rank = copy.coordinates.size();
  PtxCall call{fmt::format("tw_tensor_store_{}d", rank),
               fmt::format("cp.async.bulk.tensor.{}d.global.shared::cta.bulk_group [%0, {}], [%{}];", rank,
                           ptx_vector(1, rank), rank + 1),
               box_operands(Write, copy.map, copy.coordinates)};
  call.operands.push_back(shared_operand("from", Read, copy.source));
  return call;
}

/// Otherwise the first copy through each map would wait for the map itself.
Lines CudaPrinter::map_prefetches(const Kernel& kernel) {
  Lines calls;
  for (const TensorMap& map : kernel.maps) {
    append(calls, print_ptx({.name = "tw_prefetch_map",
                             .text = "prefetch.tensormap [%0];",
                             .operands = {map_operand(map.name)},
                             .orders_memory = false}));
  }
  return calls.empty() ? calls : braced({{"if (threadIdx.x == 0)"}}, calls);
}

std::string CudaPrinter::map_type() {
  define_type("tw_tensor_map", "struct alignas(64) tw_tensor_map { unsigned long long opaque[16]; };");
  return "tw_tensor_map";
}

}  // namespace tw::codegen
