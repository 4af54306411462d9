#include "sim/memory.h"

#include <bit>
#include <numeric>
#include <utility>

#include "ir/simplify.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::sim {
namespace {

int smallest_element(const Module& module, Space space) {
  int bytes = bytes_of(Type::F64);
  for (const auto& [name, buffer] : module.buffers) {
    if (buffer.space == space) bytes = std::min(bytes, bytes_of(buffer.type));
  }
  return bytes;
}

int64_t bytes_in(const Region& region) {
  if (contains(region.shape, 0)) return 0;
  int64_t bytes = region.element_bytes;
  for (const int64_t length : region.shape) bytes *= length;
  return bytes;
}

std::vector<int64_t> row_major_strides(const Region& region) {
  std::vector<int64_t> strides(region.shape.size());
  int64_t stride = region.bytes == 0 ? 0 : region.element_bytes;
  for (size_t axis = strides.size(); axis-- > 0; stride *= region.shape[axis]) strides[axis] = stride;
  return strides;
}

/// The bytes of its elements, counted from the one with subscripts 0.
Span reach_of(const Region& region) {
  if (region.bytes == 0) return {};
  Span reach{0, region.element_bytes};
  for (size_t axis = 0; axis < region.shape.size(); ++axis)
    (region.strides[axis] < 0 ? reach.begin : reach.end) += (region.shape[axis] - 1) * region.strides[axis];
  return reach;
}

template <typename Items>
void make_room(Items& items, int64_t count, const Memory& memory) {
  try {
    items.resize(count);
  } catch (const std::exception&) {  // bad_alloc or length_error
    fail("There is not enough memory to simulate the {} bytes of {}.", memory.size, memory.name);
  }
}

void watch_races(Memory& memory) {
  memory.is_watched = true;
  const int64_t cells = memory.size >> memory.cell_shift;
  make_room(memory.writes, cells, memory);
  if (memory.is_per_block) {
    make_room(memory.piece_reads, memory.size / kPieceBytes, memory);
  } else {
    make_room(memory.reads, cells, memory);
  }
}

}  // namespace

void Memory::watch_updates() {
  if (updates.empty()) make_room(updates, std::ssize(writes), *this);
}

std::string Region::element(const std::vector<int64_t>& subscripts) const {
  std::vector<Expr> constants;
  for (const int64_t subscript : subscripts) constants.push_back(integer(subscript));
  return to_string(name, constants);
}

std::string Region::element_at(int64_t address) const {
  if (memory->is_per_block) address %= memory->block_stride;
  int64_t rest = address - offset - reach_of(*this).begin;
  if (thread_stride != 0) rest %= thread_stride;
  std::vector<size_t> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater(), [&](size_t axis) { return std::abs(strides[axis]); });
  std::vector<int64_t> subscripts(shape.size());
  for (const size_t axis : axes) {
    if (strides[axis] == 0) continue;
    const int64_t steps = std::min(rest / std::abs(strides[axis]), shape[axis] - 1);
    rest -= steps * std::abs(strides[axis]);
    subscripts[axis] = strides[axis] > 0 ? steps : shape[axis] - 1 - steps;
  }
  return element(subscripts);
}

Memories::Memories(const Module& module, const Arguments& arguments, const Bytecode& bytecode) {
  for (size_t i = 0; i < arguments.sizes.size(); ++i)
    sizes_[module.signature.sizes[i].name] = arguments.sizes[i];
  const auto amount = [&](const Expr& expr) { return expr ? std::max<int64_t>(evaluate(expr), 0) : 0; };

  int threads = 1;
  int blocks = 1;
  int64_t shared_bytes = 0;
  for (const Kernel& kernel : module.kernels) {
    threads = std::max(threads, kernel.threads * kernel.cluster);
    blocks = std::max(blocks, kernel.cluster);
    shared_bytes = std::max(shared_bytes, round_up(kernel.shared_bytes, kSharedAlignment));
  }
  Memory* workspace =
      allocate("the workspace", amount(module.workspace_bytes), smallest_element(module, Space::Workspace));
  watch_races(*workspace);
  Memory* worker =
      allocate("a worker's memory", amount(module.worker_bytes), smallest_element(module, Space::Worker));
  shared_bytes = std::max(shared_bytes, kSharedAlignment);
  shared_ = allocate("shared memory", shared_bytes * blocks, smallest_element(module, Space::Shared));
  shared_->is_per_block = true;
  shared_->block_stride = shared_bytes;
  watch_races(*shared_);

  for (const auto& [name, buffer] : module.buffers) {
    Region& region = regions_.emplace_back(Region{name, &buffer, bytes_of(buffer.type)});
    for (const Expr& length : buffer.shape) region.shape.push_back(amount(length));
    region.bytes = bytes_in(region);
    if (buffer.strides.empty()) region.strides = row_major_strides(region);
    for (const Expr& stride : buffer.strides)
      region.strides.push_back(evaluate(stride) * region.element_bytes);
    region.offset = amount(buffer.offset);
    ensure(region.offset % region.element_bytes == 0, "the offset of " + name + " splits an element");
    switch (buffer.space) {
      case Space::Argument: region.memory = borrow(region, module, arguments); break;
      case Space::Workspace: region.memory = workspace; break;
      case Space::Worker: region.memory = worker; break;
      case Space::Shared: region.memory = shared_; break;
      case Space::Private:
        region.thread_stride = region.bytes;
        region.memory = allocate(name, region.bytes * threads, region.element_bytes);
        if (bytecode.contended.contains(name)) watch_races(*region.memory);
        region.memory->is_lent = bytecode.lent.contains(name);
        if (region.memory->is_lent) region.memory->loans.resize(region.memory->written_in.size());
        break;
    }
  }
  if (module.is_simt) join_arguments();
  for (Memory& memory : memories_) {
    if (memory.is_callers && memory.is_watched) watch_races(memory);
  }
  static const Buffer kBytes{.type = Type::U8, .space = Space::Shared};
  regions_.push_back({"shared memory", &kBytes, 1, {shared_bytes}, shared_bytes, shared_, 0, 0, {1}});
}

int64_t Memories::evaluate(const Expr& expr) const {
  return tw::evaluate(expr, sizes_);
}

Memory* Memories::allocate(std::string name, int64_t size, int cell_bytes) {
  Memory& memory = memories_.emplace_back(Memory{.name = std::move(name), .size = size});
  memory.cell_shift = std::countr_zero(static_cast<unsigned>(cell_bytes));
  make_room(memory.storage, size, memory);
  make_room(memory.written_in, size / cell_bytes, memory);
  memory.data = memory.storage.data();
  return &memory;
}

Memory* Memories::borrow(const Region& region, const Module& module, const Arguments& arguments) {
  const std::vector<ArrayArgument>& arrays = module.signature.arrays;
  const auto argument = std::find_if(arrays.begin(), arrays.end(),
                                     [&](const ArrayArgument& array) { return array.name == region.name; });
  ensure(argument != arrays.end(), region.name + " is not in the signature");
  Memory& memory = memories_.emplace_back(
      Memory{.name = region.name,
             .data = static_cast<std::byte*>(arguments.arrays[argument - arrays.begin()]),
             .size = region.bytes,
             .alignment = std::max(module.argument_alignment, region.element_bytes),
             .is_callers = true,
             .is_watched = argument->written,
             .cell_shift = std::countr_zero(static_cast<unsigned>(region.element_bytes))});
  return &memory;
}

void Memories::join_arguments() {
  std::vector<Region*> arguments;
  for (Region& region : regions_) {
    if (!region.memory->is_callers) continue;
    const Span reach = reach_of(region);
    region.offset = -reach.begin;
    region.memory->data += reach.begin;
    region.memory->size = reach.end - reach.begin;
    arguments.push_back(&region);
  }
  const auto start_of = [](const Region* region) { return reinterpret_cast<intptr_t>(region->memory->data); };
  std::ranges::sort(arguments, {}, start_of);
  for (size_t i = 1; i < arguments.size(); ++i) {
    Memory& joint = *arguments[i - 1]->memory;
    Memory& own = *arguments[i]->memory;
    const int64_t distance = start_of(arguments[i]) - start_of(arguments[i - 1]);
    if (distance >= joint.size) continue;
    joint.size = std::max(joint.size, distance + own.size);
    joint.cell_shift = std::min(joint.cell_shift, own.cell_shift);
    joint.is_watched = std::exchange(own.is_watched, false) || joint.is_watched;
    arguments[i]->offset += distance;
    arguments[i]->memory = &joint;
  }
}

}  // namespace tw::sim
