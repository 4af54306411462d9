#include "builds.h"

#include <algorithm>
#include <array>

#include "runtime/devices.h"
#include "runtime/gpu.h"
#include "runtime/host_arrays.h"
#include "session/checked.h"

namespace tw::python {
namespace {

struct Magnitude {
  int64_t below;
  int64_t typical;
};

// Closest together where the best tiles of a matrix product change.
constexpr std::array<Magnitude, 6> kMagnitudes{
    {{64, 32}, {512, 256}, {2048, 1024}, {1 << 14, 4096}, {1 << 19, 1 << 16}, {kLargestSize + 1, 1 << 23}}};

SizeHints hints_for(const SizeValues& sizes) {
  SizeHints hints;
  for (const auto& [name, value] : sizes) {
    hints[name] = std::ranges::upper_bound(kMagnitudes, value, {}, &Magnitude::below)->typical;
  }
  return hints;
}

SizeValues short_values_of(const std::set<std::string>& names, const SizeValues& sizes) {
  constexpr int64_t kLongest = 256;
  SizeValues values;
  for (const std::string& name : names) {
    if (sizes.contains(name) && sizes.at(name) <= kLongest) values[name] = sizes.at(name);
  }
  return values;
}

}  // namespace

std::string Device::name() const {
  return is_cuda() ? fmt::format("CUDA device {}", ordinal) : "the CPU";
}

Build::Build(const Variant& variant, Device device) : device_(device), executable_(build(variant)) {
  if (!device.is_cuda())
    executable_ = on_host_arrays(std::move(executable_), variant.plan.program.signature, variant.target);
}

void Build::run(const Arguments& arguments, StreamHandle stream, bool wait) {
  std::optional<DeviceScope> scope;
  if (device_.is_cuda()) scope.emplace(device_.ordinal);
  executable_->run(arguments, stream);
  if (wait && device_.is_cuda()) synchronize(stream);
}

Builds::Builds(Source source, Choices choices)
    : source_(std::move(source)), choices_(std::move(choices)), parsed_(parse_kernel(source_)) {
  parsed_.program = with_interface_of(std::move(parsed_.program), choices_.schedule);
}

const Program& Builds::program_for(const Types& types) {
  Types changed;
  const Signature& signature = parsed_.program.signature;
  const auto note = [&](const auto& argument) {
    const auto found = types.find(argument.name);
    if (found != types.end() && found->second != argument.type) changed.insert(*found);
  };
  std::ranges::for_each(signature.arrays, note);
  std::ranges::for_each(signature.scalars, note);

  const std::lock_guard lock(mutex_);
  if (!programs_.contains(changed)) {
    Program program = specialize(with_interface_of(parse_kernel(source_, types).program, choices_.schedule),
                                 choices_.sizes);
    program.precision = choices_.precision;
    programs_.emplace(changed, std::move(program));
  }
  return programs_.at(changed);
}

Build& Builds::build_for(const Types& types, Device device, const SizeValues& sizes) {
  const Program& program = program_for(types);
  const SizeHints hints = choices_.follows_sizes ? hints_for(sizes) : SizeHints{};
  const std::lock_guard lock(mutex_);
  SizeValues fixed = short_values_of(sizes_to_fix_[&program], sizes);
  if (const auto known = by_hints_.find({&program, device.ordinal, fixed, hints}); known != by_hints_.end())
    return *known->second;

  std::optional<DeviceScope> scope;
  if (device.is_cuda()) scope.emplace(device.ordinal);
  const Target target =
      resolve_target(choices_.target.value_or(device.is_cuda() ? "cuda" : "cpu"), choices_.threads);
  Variant variant = make_variant(specialize(program, fixed), target, choices_.schedule, hints);
  if (choices_.follows_sizes && !short_values_of(variant.plan.sizes_to_fix, sizes).empty()) {
    sizes_to_fix_[&program].merge(variant.plan.sizes_to_fix);
    fixed = short_values_of(sizes_to_fix_[&program], sizes);
    variant = make_variant(specialize(program, fixed), target, choices_.schedule, hints);
  }
  if (choices_.is_checked) add_checks(variant, specialize(program, fixed));
  std::string steps;
  for (const Step& step : variant.plan.schedule) steps += to_string(step) + "\n";
  Build& build =
      by_schedule_.try_emplace({&program, device.ordinal, fixed, steps}, variant, device).first->second;
  by_hints_[{&program, device.ordinal, fixed, hints}] = &build;
  return build;
}

size_t Builds::count() {
  const std::lock_guard lock(mutex_);
  return by_schedule_.size();
}

}  // namespace tw::python
