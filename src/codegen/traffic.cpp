#include "codegen/traffic.h"

#include <algorithm>

#include "support/error.h"

namespace tw::codegen {
namespace {

constexpr size_t kMostArgumentsAlwaysPassed = 64;

std::set<std::string> names_used_by(const Module& module, const Kernel& kernel) {
  std::set<std::string> names;
  const auto add_names = [&](const Expr& expr) {
    visit(expr, [&](const Expr& node) { names.insert(node->name); });
  };
  visit(kernel.body, [&](const Instruction& instruction) {
    std::ranges::for_each(expressions_of(instruction), add_names);
    if (const auto* store = instruction.as<Store>()) names.insert(store->buffer);
    if (const auto* touch = instruction.as<Touch>()) names.insert(touch->buffer);
  });
  for (const std::string& name : std::set(names)) {
    const auto buffer = module.buffers.find(name);
    if (buffer == module.buffers.end()) continue;
    std::ranges::for_each(buffer->second.shape, add_names);
    std::ranges::for_each(buffer->second.strides, add_names);
    if (buffer->second.offset) add_names(buffer->second.offset);
  }
  return names;
}

}  // namespace

PassedArguments arguments_passed_to(const Module& module, const Kernel& kernel) {
  const Signature& signature = module.signature;
  const bool are_many = signature.arrays.size() + signature.scalars.size() + signature.sizes.size() >
                        kMostArgumentsAlwaysPassed;
  const std::set<std::string> used = are_many ? names_used_by(module, kernel) : std::set<std::string>{};
  const auto places_in = [&](const auto& arguments) {
    std::vector<size_t> places;
    for (size_t place = 0; place < arguments.size(); ++place) {
      if (!are_many || used.contains(arguments[place].name)) places.push_back(place);
    }
    return places;
  };
  PassedArguments passed{places_in(signature.arrays), places_in(signature.scalars),
                         places_in(signature.sizes)};
  std::erase_if(passed.sizes, [&](size_t place) { return signature.sizes[place].fixed.has_value(); });
  return passed;
}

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
    if (const auto* atomic = instruction.as<simt::Atomic>()) traffic.written.insert(atomic->cell->name);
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
