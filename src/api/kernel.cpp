#include "analysis/solver.h"
#include "api/bridge.h"
#include "frontend/frontend.h"
#include "ir/layout.h"
#include "session/call.h"
#include "session/checked.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tilewright {

using detail::Access;
using detail::guarded;

struct Schedule::State {
  tw::ScheduleChoice choice;
};

struct Kernel::State {
  tw::Program program;
  std::vector<std::string> warnings;
};

struct Variant::State {
  tw::Program kernel;  // unscheduled, with the interface that the steps give it
  tw::Variant variant;
  Device device;
};

namespace {

using ScheduleKind = tw::ScheduleChoice::Kind;

void check_types(const Kernel& kernel, const Types& types) {
  std::map<std::string, Type> actual;
  std::vector<std::string> names;
  for (const Parameter& parameter : kernel.parameters()) {
    if (parameter.kind == Parameter::Kind::Size) continue;
    actual[parameter.name] = parameter.type;
    names.push_back(parameter.name);
  }
  for (const auto& [name, type] : types) {
    if (!actual.contains(name)) {
      tw::fail("the kernel has no array or scalar `{}`; it has {}.{}", name, tw::listing(names, "and"),
               tw::did_you_mean(name, names));
    }
    if (actual[name] != type)
      tw::fail("`{}` is given the type {}, but the kernel makes it {}", name, name_of(type),
               name_of(actual[name]));
  }
}

Kernel kernel_from(const tw::Source& source, const Types& types) {
  std::map<std::string, tw::Type> inner_types;
  for (const auto& [name, type] : types) inner_types[name] = detail::inner(type);
  tw::ParsedKernel parsed = tw::parse_kernel(source, inner_types);
  const auto kernel = Access::make<Kernel>(std::move(parsed.program), std::move(parsed.warnings));
  check_types(kernel, types);
  return kernel;
}

/// Throws unless each name is that of a size, and its value is one that the size may have.
void check_sizes(const tw::Signature& signature, const Sizes& sizes) {
  const tw::SizeValues known = tw::given_sizes(signature, {sizes.begin(), sizes.end()});
  for (const auto& [name, value] : sizes) {
    if (!known.contains(name)) tw::fail("`{}` is a scalar, not a size: give it to each call", name);
  }
}

}  // namespace

Kernel load(const std::filesystem::path& file, const Types& types) {
  return guarded([&] { return kernel_from(tw::read_source(file), types); });
}

Kernel parse(std::string_view text, const Types& types, const std::string& name) {
  return guarded([&] { return kernel_from({name, text}, types); });
}

Schedule Schedule::automatic() {
  return Access::make<Schedule>(tw::ScheduleChoice{.kind = ScheduleKind::Auto});
}

Schedule Schedule::recipe(std::map<std::string, int64_t> knobs) {
  return Access::make<Schedule>(tw::ScheduleChoice{.kind = ScheduleKind::Recipe, .knobs = std::move(knobs)});
}

Schedule Schedule::none() {
  return Access::make<Schedule>(tw::ScheduleChoice{.kind = ScheduleKind::None});
}

Schedule Schedule::parse(std::string_view steps) {
  return Access::make<Schedule>(tw::ScheduleChoice{ScheduleKind::Written, tw::Source("schedule", steps)});
}

Schedule Schedule::load(const std::filesystem::path& file) {
  return guarded([&] {
    return Access::make<Schedule>(tw::ScheduleChoice{ScheduleKind::Written, tw::read_source(file)});
  });
}

std::string Kernel::name() const {
  return state_->program.signature.name;
}

std::vector<Parameter> Kernel::parameters() const {
  const tw::Signature& signature = state_->program.signature;
  std::vector<Parameter> all;
  for (const tw::ArrayArgument& array : signature.arrays) {
    all.push_back(
        {array.name, Parameter::Kind::Array, detail::outer(array.type), {}, array.read, array.written});
    for (const tw::Expr& length : seen_shape(array)) all.back().shape.push_back(to_string(length));
  }
  for (const tw::ScalarArgument& scalar : signature.scalars)
    all.push_back({scalar.name, Parameter::Kind::Scalar, detail::outer(scalar.type)});
  for (const tw::Size& size : signature.sizes) {
    if (!size.fixed) all.push_back({size.name, Parameter::Kind::Size, Type::I64});
  }
  return all;
}

std::vector<std::string> Kernel::warnings() const {
  return state_->warnings;
}

Kernel Kernel::with_sizes(const Sizes& sizes) const {
  return guarded([&] {
    const tw::Signature& signature = state_->program.signature;
    check_sizes(signature, sizes);
    tw::Program program = specialize(state_->program, sizes);
    if (!tw::is_satisfiable(program.signature.assumptions)) {
      tw::fail("the kernel assumes {}, which no values of the other sizes meet with those given",
               to_string(tw::conjunction(signature.assumptions)));
    }
    return Access::make<Kernel>(std::move(program), state_->warnings);
  });
}

Kernel Kernel::with_precision(Precision precision) const {
  tw::Program program = state_->program;
  program.precision = precision == Precision::Split  ? tw::Precision::Split
                      : precision == Precision::Tf32 ? tw::Precision::Tf32
                                                     : tw::Precision::Default;
  return Access::make<Kernel>(std::move(program), state_->warnings);
}

Variant Kernel::schedule(const Device& device, const Schedule& schedule, const Sizes& likely_sizes) const {
  return guarded([&] {
    check_sizes(state_->program.signature, likely_sizes);
    const tw::ScheduleChoice& choice = Access::state(schedule).choice;
    tw::Program kernel = with_interface_of(state_->program, choice);
    tw::Variant variant = make_variant(kernel, detail::target_of(device), choice, likely_sizes);
    return Access::make<Variant>(std::move(kernel), std::move(variant), device);
  });
}

Variant Variant::then(std::string_view steps) const {
  return guarded([&] {
    const tw::Variant& before = state_->variant;
    const tw::Source source("steps", steps);
    const tw::Schedule more = parse_schedule(source);
    tw::Variant after = tw::make_variant({.schedule = tw::concat(before.plan.schedule, more),
                                          .program = apply_schedule(before.plan.program, more, &source)},
                                         before.target);
    tw::Program kernel = with_interface_of(state_->kernel, {ScheduleKind::Written, source});
    if (before.inspector) add_checks(after, kernel);
    return Access::make<Variant>(std::move(kernel), std::move(after), state_->device);
  });
}

Variant Variant::checked() const {
  return guarded([&] {
    tw::Variant variant = state_->variant;
    add_checks(variant, state_->kernel);
    return Access::make<Variant>(state_->kernel, std::move(variant), state_->device);
  });
}

std::string Variant::steps() const {
  return to_string(state_->variant.plan);
}

std::string Variant::tree() const {
  return to_string(state_->variant.plan.program);
}

std::string Variant::source() const {
  return guarded([&] { return source_of(state_->variant); });
}

CompiledKernel Variant::compile() const {
  return guarded([&] { return detail::compile(state_->variant, state_->device); });
}

}  // namespace tilewright
