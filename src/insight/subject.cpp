#include "insight/subject.h"

#include "insight/occupancy.h"
#include "measure/inputs.h"
#include "sim/census/translator.h"

namespace tw::insight {

Subject::Subject(Program kernel, const Variant& variant, const Arguments& arguments)
    : kernel_(std::move(kernel)), target_(variant.target), module_(lower(variant)) {
  const auto resident_blocks = [this](const Kernel& persistent) {
    const int64_t blocks =
        target_.gpu.multiprocessors * occupancy_of(persistent, target_.gpu, std::nullopt).blocks;
    return std::max<int64_t>(blocks / persistent.cluster, 1) * persistent.cluster;
  };
  census_ = census::take_census(
      module_,
      {.scalars = arguments.scalars,
       .elements_of = [this, arguments](const std::string& array) { return elements_of(array, arguments); },
       .resident_blocks = resident_blocks});
}

const void* Subject::elements_of(const std::string& array, const Arguments& arguments) {
  const Buffer& buffer = module_.buffers.at(array);
  const ArrayArgument& argument = *kernel_.argument(array);
  const size_t place = &argument - kernel_.signature.arrays.data();
  // A step may have given the array another layout than the caller's.
  if (place < arguments.arrays.size() && arguments.arrays[place] != nullptr && argument.shape == buffer.shape)
    return arguments.arrays[place];
  const auto [entry, is_new] = made_up_.try_emplace(array, array, buffer.type, census::shape_of(buffer));
  if (is_new) fill_input(kernel_, array, {}, entry->second);
  return entry->second.data();
}

int64_t Subject::bytes_in(const std::string& buffer) const {
  const Buffer& found = module_.buffers.at(buffer);
  return bytes_of(buffer, found.type, census::shape_of(found));
}

Level Subject::level_of(const std::string& buffer) const {
  const Space space = module_.buffers.at(buffer).space;
  if (target_.is_gpu)
    return space == Space::Private  ? Level::Registers
           : space == Space::Shared ? Level::Shared
                                    : Level::Global;
  const CpuMachine& cpu = target_.cpu;
  const int64_t bytes = bytes_in(buffer);
  if (space == Space::Private && bytes <= cpu.vector_registers * cpu.vector_bytes) return Level::Registers;
  return bytes <= cpu.l1_bytes ? Level::L1 : bytes <= cpu.l2_bytes ? Level::L2 : Level::Global;
}

Count Subject::runs_of(const census::Access& access) const {
  const census::Scope& scope = census_.scopes[access.scope];
  return {scope.count / static_cast<double>(access.repeats), scope.is_exact};
}

Count Subject::bytes_moved_by(const census::Access& access) const {
  const census::Scope& scope = census_.scopes[access.moving_scope];
  return {scope.count / static_cast<double>(access.repeats) * access.bytes, scope.is_exact};
}

}  // namespace tw::insight
