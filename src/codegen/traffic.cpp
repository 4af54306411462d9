#include "codegen/traffic.h"

#include <algorithm>

#include "support/error.h"

namespace tw::codegen {

Traffic traffic_of(const Module& module, const Kernel& kernel) {
  Traffic traffic;
  std::set<std::string> read;
  bool synchronizes = false;
  visit(kernel.body, [&](const Instruction& instruction) {
    for (const Expr& expr : expressions_of(instruction)) {
      for (const Expr& access : loads_in(expr)) read.insert(access->name);
    }
    if (const auto* copy = instruction.as<TensorLoad>()) read.insert(map_named(kernel, copy->map).buffer);
    if (const auto* copy = instruction.as<TensorStore>())
      traffic.written.insert(map_named(kernel, copy->map).buffer);
    if (const auto* store = instruction.as<Store>()) {
      traffic.written.insert(store->buffer);
      if (store->atomic) read.insert(store->buffer);
    }
    if (instruction.as<Barrier>() != nullptr || instruction.as<SignalWait>() != nullptr) synchronizes = true;
  });
  std::erase_if(traffic.written, [&](const std::string& name) {
    const Space space = module.buffers.at(name).space;
    return space == Space::Private || space == Space::Shared;
  });
  for (const std::string& name : traffic.written) {
    if (synchronizes && read.contains(name)) traffic.passed.insert(name);
  }
  return traffic;
}

const TensorMap& map_named(const Kernel& kernel, const std::string& name) {
  const auto found = std::ranges::find(kernel.maps, name, &TensorMap::name);
  ensure(found != kernel.maps.end(), "a tensor copy names a map of its kernel");
  return *found;
}

}  // namespace tw::codegen
