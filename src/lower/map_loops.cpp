// Gives each mark the meaning that it has on this target, so that any schedule runs on any machine.
//
// On a CPU, one chain of loops in each nest is parallel and the rest are sequential. On a GPU, every
// statement ends up in a kernel: under a Grid chain (one block an iteration; Parallel loops further in are
// left for its threads), or under a Parallel chain (one thread an iteration). Loops around kernels run on the
// host.
#include "analysis/conflicts.h"
#include "lower/kernels.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

Loop& last_of_chain(Loop& first) {
  Loop* loop = &first;
  for (size_t length = chain_of(first).size(); length > 1; --length) loop = loop->body.front().loop();
  return *loop;
}

// A reduced loop is independent only if it has one iteration. Shared out, it would join a chain that the
// reduction's initial value then cuts in two.
void keep_reductions_sequential(Program& program) {
  for_each_loop(program.body, [](Loop& loop) {
    const auto reduces = [&](const Site& site) { return contains(site.statement->reduced, loop.name); };
    if (is_shared_out(loop) && std::ranges::any_of(sites_in(loop.body), reduces))
      loop.marks.mapping = Mapping::Sequential;
  });
}

void map_for_cpu(Program& program) {
  for_each_loop(program.body, [](Loop& loop) {
    loop.marks.mapping = is_shared_out(loop) ? Mapping::Parallel : Mapping::Sequential;
  });
  for_each_kernel(program.body, [](Loop& first, const Nest&) {
    for_each_loop(last_of_chain(first).body, [](Loop& loop) { loop.marks.mapping = Mapping::Sequential; });
  });
}

// Inside a block, threads are given out once in each nest.
void map_inside_block(Body& body, bool threads_taken) {
  for (Node& node : body) {
    Loop* loop = node.loop();
    if (loop == nullptr) continue;
    if (!is_shared_out(*loop)) {
      map_inside_block(loop->body, threads_taken || is_thread(*loop));
    } else if (threads_taken || has_loop(loop->body, is_thread)) {
      loop->marks.mapping = Mapping::Sequential;
      map_inside_block(loop->body, threads_taken);
    } else {
      loop->marks.mapping = Mapping::Parallel;
      map_inside_block(last_of_chain(*loop).body, true);
    }
  }
}

void map_kernel(const Program& program, Loop& first) {
  const auto owns_shared = [&](const Loop& loop) {
    return std::ranges::any_of(loop.locals, [&](const std::string& local) {
      return program.temporaries.at(local).memory == Memory::Shared;
    });
  };
  Loop& last = last_of_chain(first);
  const bool needs_block = owns_shared(last) || has_loop(last.body, [&](const Loop& loop) {
                             return loop.marks.mapping != Mapping::Sequential || owns_shared(loop);
                           });
  map_inside_block(last.body, false);
  for (Loop* loop = &first; needs_block; loop = loop->body.front().loop()) {
    loop->marks.mapping = Mapping::Grid;
    if (loop == &last) break;
  }
}

// The host cannot read arrays, so a loop whose bounds do stays on the device, with all that it holds.
bool launches_kernels(const Node& node) {
  const Loop* loop = node.loop();
  if (loop == nullptr || is_thread(*loop) || !loads_in(less(loop->begin, loop->end)).empty()) return false;
  return is_shared_out(*loop) || std::ranges::any_of(loop->body, launches_kernels);
}

// Temporaries of `owned` that only the new kernel uses become its own, so that they can be registers.
void adopt_temporaries(const std::map<std::string, size_t>& users, Loop& kernel,
                       std::vector<std::string>& owned) {
  const std::vector<Site> sites = sites_in(kernel.body);
  std::erase_if(owned, [&](const std::string& name) {
    const size_t here = accesses_to(name, sites).size();
    if (here == 0 || here != users.at(name)) return false;
    kernel.locals.push_back(name);
    return true;
  });
}

// Threads cannot keep their parts of a reduction from one kernel to the next.
void unbind_terms(Loop& host_loop) {
  for_each_loop(host_loop.body, [&](Loop& loop) {
    const auto spans_both = [&](const Site& site) {
      return contains(site.statement->reduced, loop.name) &&
             contains(site.statement->reduced, host_loop.name);
    };
    if (is_thread(loop) && std::ranges::any_of(sites_in(loop.body), spans_both)) loop.marks = {};
  });
}

void map_host(const Program& program, Body& body, std::vector<std::string>& owned,
              const std::string& unit_name) {
  std::map<std::string, size_t> users;
  if (!std::ranges::all_of(body, launches_kernels)) {
    for (const std::string& name : owned) users[name] = accesses_to(name, sites_in(body)).size();
  }
  Body mapped;
  for (auto node = body.begin(); node != body.end();) {
    if (launches_kernels(*node)) {
      Loop& loop = *node->loop();
      if (is_shared_out(loop)) {
        map_kernel(program, loop);
      } else {
        unbind_terms(loop);
        loop.marks = {};
        map_host(program, loop.body, loop.locals, unit_name);
      }
      mapped.push_back(std::move(*node++));
      continue;
    }
    Loop kernel{
        .name = unit_name, .begin = integer(0), .end = integer(1), .marks = {.mapping = Mapping::Grid}};
    while (node != body.end() && !launches_kernels(*node)) kernel.body.push_back(std::move(*node++));
    map_inside_block(kernel.body, false);
    adopt_temporaries(users, kernel, owned);
    mapped.emplace_back(std::move(kernel));
  }
  body = std::move(mapped);
}

// Whether it may move through memory as the loop counts.
bool may_be_wide(const Program& program, const Access& access, const Loop& loop) {
  const std::string& array = access.cell->name;
  const Memory memory =
      program.argument(array) != nullptr ? Memory::Heap : program.temporaries.at(array).memory;
  return mentions(access.cell, loop.name) && memory != Memory::Register;
}

void map_for_gpu(Program& program, const GpuMachine& machine) {
  for_each_loop(program.body, [&](Loop& loop) {
    // A GPU's vectors are for loads and stores, which have a greatest width.
    int widest = 1;
    for (const Site& site : loop.marks.lanes > 1 ? sites_in(loop.body) : std::vector<Site>{}) {
      for (const Access& access : accesses_of(site)) {
        if (may_be_wide(program, access, loop)) widest = std::max(widest, bytes_of(access.cell->type));
      }
    }
    loop.marks.lanes = is_thread(loop) ? 1 : std::min(loop.marks.lanes, machine.vector_bytes / widest);
  });
  std::vector<std::string> unowned;
  for (const auto& [name, temporary] : program.temporaries) unowned.push_back(name);
  for_each_loop(program.body, [&](Loop& loop) {
    std::erase_if(unowned, [&](const std::string& name) { return contains(loop.locals, name); });
  });
  map_host(program, program.body, unowned, fresh_name("block", names_in(program)));
}

}  // namespace

void map_loops(Context& context) {
  keep_reductions_sequential(context.program);
  if (context.target.is_gpu) {
    map_for_gpu(context.program, context.target.gpu);
  } else {
    map_for_cpu(context.program);
  }
}

}  // namespace tw::lowering
