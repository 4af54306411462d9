#include "session/checked.h"

#include <algorithm>

#include "ir/tree.h"
#include "lower/check_subscripts.h"
#include "runtime/devices.h"
#include "runtime/gpu.h"
#include "support/error.h"

namespace tw {
namespace {

std::unique_ptr<Executable> build_with_record(const Variant& variant) {
  if (variant.target.backend != Backend::Interp) return build_module(lower(variant), variant.target);
  return build(join_checked(variant.inspector.value(), variant.plan.program), variant.target);
}

class Checked final : public Executable {
 public:
  explicit Checked(const Variant& variant)
      : inspector_(variant.inspector.value()),
        target_(variant.target),
        executable_(build_with_record(variant)) {}

  void run(const Arguments& arguments, StreamHandle stream) override {
    std::vector<int64_t> record(inspector_.record().shape.front()->integer);
    const size_t bytes = record.size() * sizeof(int64_t);
    const DeviceScope device(target_);
    std::optional<DeviceBuffer> on_device;
    if (runs_on_device(target_)) on_device.emplace(bytes);
    Arguments with_record = arguments;
    with_record.arrays.push_back(on_device ? on_device->data() : record.data());
    executable_->run(with_record, stream);
    if (on_device) copy_to_host(record.data(), on_device->data(), bytes, stream);

    std::map<std::string, int64_t> sizes;
    for (const Size& size : inspector_.program.signature.sizes)
      sizes.emplace(size.name, arguments.sizes[sizes.size()]);
    const std::string fault = describe_fault(inspector_, record, sizes);
    if (!fault.empty()) throw Error(fault);
  }

 private:
  Inspector inspector_;
  Target target_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace

void add_checks(Variant& variant, const Program& kernel) {
  variant.inspector = make_inspector(kernel, names_in(variant.plan.program));
}

bool needs_checks(const Variant& variant, const Program& kernel) {
  if (variant.target.backend != Backend::Interp && variant.target.backend != Backend::Sim) {
    return !kernel.temporaries.empty() &&
           std::ranges::count(make_inspector(kernel).checks, Check::Kind::Unwritten, &Check::kind) > 0;
  }
  const auto is_new = [&](const auto& entry) { return !kernel.temporaries.contains(entry.first); };
  return std::ranges::any_of(variant.plan.program.temporaries, is_new) &&
         !make_inspector(kernel).checks.empty();
}

std::unique_ptr<Executable> build_checked(Variant variant) {
  require_runnable(variant.target);
  variant.options.aligned_arguments = false;  // so that one build serves every call
  return std::make_unique<Checked>(variant);
}

}  // namespace tw
