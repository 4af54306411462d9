// Blocks run one after another. In a block, each thread in turn runs until it has to wait for the others.
#include "sim/simulator.h"

#include "sim/monitor.h"

namespace tw {
namespace sim {
namespace {

using Kind = Code::Kind;

class Machine {
 public:
  Machine(const Module& module, const Arguments& arguments)
      : bytecode_(assemble(module)), monitor_(module, bytecode_, arguments) {
    host_.storage.assign(bytecode_.constants.rbegin(), bytecode_.constants.rend());
    for (const int64_t size : arguments.sizes) host_.storage.push_back({size});
    for (size_t i = 0; i < arguments.scalars.size(); ++i) {
      host_.storage.push_back(value_of(arguments.scalars[i], module.signature.scalars[i].type));
    }
    host_.storage.resize(bytecode_.constants.size() + bytecode_.register_count);
    host_.registers = host_.storage.data() + bytecode_.constants.size();
    monitor_.declare_all(host_);
  }

  void run() {
    for (;;) {
      const Code& stop = resume(host_, bytecode_.host);
      if (stop.kind == Kind::Exit) return;
      ensure(stop.kind == Kind::Spawn, "only a kernel has barriers");
      const Value* registers = host_.registers;
      launch(bytecode_.routines[stop.item], registers[stop.a].integer, registers[stop.b].integer,
             registers[stop.c].integer);
    }
  }

 private:
  void launch(const Routine& routine, int64_t begin, int64_t end, int64_t step) {
    monitor_.start_launch(routine, begin, step);
    std::vector<Thread> threads(routine.threads());
    for (int index = 0; index < routine.threads(); ++index) {
      Thread& thread = threads[index];
      thread.index = index;
      thread.storage = host_.storage;
      thread.registers = thread.storage.data() + bytecode_.constants.size();
      if (routine.kernel != nullptr) thread.registers[routine.thread_index] = {index};
    }
    for (int64_t block = begin; block < end; block += step) run_block(routine, block, threads);
    monitor_.end_launch();
  }

  void run_block(const Routine& routine, int64_t block, std::vector<Thread>& threads) {
    monitor_.start_block(threads, host_);
    for (Thread& thread : threads) {
      thread.next_code = 0;
      thread.registers[routine.block_index] = {block};
    }
    for (;;) {
      const Code& stop = resume(threads.front(), routine);
      for (size_t i = 1; i < threads.size(); ++i) {
        const Code& other = resume(threads[i], routine);
        if (&other == &stop) continue;
        monitor_.raise(SimulationFault::Kind::Deadlock,
                       fmt::format("in block {}, thread 0 {}, but thread {} {}.", block, describe(stop), i,
                                   describe(other)));
      }
      if (stop.kind == Kind::Exit) break;
      monitor_.pass_barrier();
    }
    monitor_.end_block(threads);
  }

  static std::string describe(const Code& stop) {
    return stop.kind == Kind::Exit ? "has finished" : fmt::format("waits at barrier {}", stop.item);
  }

  /// Runs the thread up to a code that involves other threads, and returns that.
  const Code& resume(Thread& thread, const Routine& routine) {
    const Code* const start = routine.code.data();
    Value* const registers = thread.registers;
    for (const Code* next = start + thread.next_code;;) {
      const Code& code = *next++;
      switch (code.kind) {
        case Kind::Apply:
          registers[code.result] = code.operation(registers[code.a], registers[code.b], registers[code.c]);
          break;
        case Kind::Move: registers[code.result] = registers[code.a]; break;
        case Kind::Jump: next = start + code.item; break;
        case Kind::JumpUnless:
          if (registers[code.a].integer == 0) next = start + code.item;
          break;
        case Kind::Enter:
          if (registers[code.a].integer >= registers[code.b].integer) next = start + code.item;
          break;
        case Kind::Repeat:
          registers[code.a].integer += registers[code.c].integer;
          if (registers[code.a].integer < registers[code.b].integer) next = start + code.item;
          break;
        case Kind::Load: monitor_.load(thread, code.item); break;
        case Kind::Store: monitor_.store(thread, code.item); break;
        case Kind::Copy: monitor_.start_copy(thread, code.item); break;
        case Kind::Commit: ++thread.open_group; break;
        case Kind::Wait: monitor_.wait_for_copies(thread, code.item); break;
        case Kind::Declare: monitor_.declare(thread, code.item); break;
        case Kind::Barrier:
        case Kind::Spawn:
        case Kind::Exit: thread.next_code = static_cast<int>(next - start); return code;
      }
    }
  }

  Bytecode bytecode_;
  Monitor monitor_;
  Thread host_;
};

}  // namespace
}  // namespace sim

void simulate(const Module& module, const Arguments& arguments) {
  const Signature& signature = module.signature;
  ensure(arguments.sizes.size() == signature.sizes.size() &&
             arguments.scalars.size() == signature.scalars.size() &&
             arguments.arrays.size() == signature.arrays.size(),
         "the arguments do not match the signature");
  sim::Machine(module, arguments).run();
}

}  // namespace tw
