#include "builds.h"

#include <algorithm>
#include <array>

#include "runtime/cuda_driver.h"
#include "runtime/devices.h"
#include "runtime/gpu.h"
#include "runtime/host_arrays.h"
#include "session/checked.h"
#include "session/coverage.h"
#include "support/algorithm.h"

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

/// Asking is cheaper than switching, and does not open a device as `cuda::current_context` would.
bool is_current(cuda::Handle context) {
  cuda::Handle current = nullptr;
  return cuda::driver().get_context(&current) == 0 && current == context;
}

}  // namespace

Build::Build(const Variant& variant, Device device) : device_(device), executable_(build(variant)) {
  if (device.is_cuda()) {
    context_ = cuda::primary_context(device.ordinal);
  } else {
    executable_ = on_host_arrays(std::move(executable_), variant.plan.program.signature, variant.target);
  }
}

void Build::run(const Arguments& arguments, StreamHandle stream, bool wait) {
  std::optional<DeviceScope> scope;
  if (device_.is_cuda() && !is_current(context_)) scope.emplace(device_.ordinal);
  executable_->run(arguments, stream);
  if (wait && device_.is_cuda()) synchronize(stream);
}

Builds::Builds(std::shared_ptr<const KernelText> text, Choices choices)
    : text_(std::move(text)), choices_(std::move(choices)), program_(as_chosen(text_->parsed.program)) {}

Program Builds::as_chosen(Program program) const {
  program = with_interface_of(std::move(program), choices_.schedule);
  program.precision = choices_.precision;
  std::map<std::string, Number> numbers;
  for (const auto& [name, number] : choices_.numbers) {
    // The type of a scalar, and so its range, may depend on the call.
    const bool is_settled =
        !contains(text_->parsed.untyped_inputs, name) || program.argument(name) != nullptr;
    if (is_settled || contains(names_of(program.signature.sizes), name)) numbers[name] = number.value;
  }
  const SizeValues sizes = given_sizes(program.signature, numbers);
  return specialize(std::move(program), sizes);
}

const Builds::Typed& Builds::with_types(const Types& types) {
  Types changed;
  const auto note = [&](const auto& argument) {
    const auto found = types.find(argument.name);
    if (found != types.end() && found->second != argument.type) changed.insert(*found);
  };
  std::ranges::for_each(program_.signature.arrays, note);
  std::ranges::for_each(program_.signature.scalars, note);

  const std::lock_guard lock(mutex_);
  if (!programs_.contains(changed)) {
    Typed typed{changed.empty() ? program_ : as_chosen(parse_kernel(text_->source, types).program)};
    for (const ArrayArgument& array : typed.program.signature.arrays)
      typed.is_overwritten.push_back(overwrites_all_of(typed.program, array));
    programs_.emplace(changed, std::move(typed));
  }
  return programs_.at(changed);
}

Variant Builds::variant() const {
  Variant variant =
      make_variant(program_, resolve_target(choices_.target, choices_.threads), choices_.schedule);
  if (choices_.is_checked) add_checks(variant, program_);
  return variant;
}

Build& Builds::build_for(const Types& types, Device device, const SizeValues& sizes) {
  const Program& program = with_types(types).program;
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
