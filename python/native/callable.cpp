#include "callable.h"

#include <list>

#include "runtime/devices.h"
#include "session/layouts.h"
#include "support/text.h"

namespace tw::python {
namespace {

constexpr size_t kRememberedPatterns = 1024;

/// Explains an error that may come from the types of other arguments than the one that it names.
std::string describe_changes(const Types& types, const Program& untyped) {
  std::vector<std::string> parts;
  for (const auto& [name, type] : types) {
    const ArrayArgument* array = untyped.argument(name);
    if (array != nullptr && array->type != type)
      parts.push_back(fmt::format("`{}` is {}", name, name_of(type)));
  }
  return parts.empty() ? "" : " (in this call " + listing(parts, "and") + ")";
}

/// The Call refers to `strides`.
Call call_of(const Signature& signature, const Operands& operands, std::list<Shape>& strides) {
  Call call;
  for (size_t i = 0; i < operands.arrays.size(); ++i) {
    if (!operands.arrays[i].array) continue;
    const Tensor& tensor = operands.arrays[i].tensor;
    Shape& in_elements = strides.emplace_back();
    for (const int64_t stride : tensor.strides()) in_elements.push_back(stride / bytes_of(tensor.type));
    call.arrays[signature.arrays[i].name] = {tensor.type, tensor.shape(), tensor.data, in_elements};
  }
  for (size_t i = 0; i < operands.sizes.size(); ++i) {
    if (const auto& size = operands.sizes[i]) call.numbers[signature.sizes[i].name] = size->value;
  }
  for (size_t i = 0; i < operands.scalars.size(); ++i) {
    if (const auto& scalar = operands.scalars[i]) call.numbers[signature.scalars[i].name] = scalar->value;
  }
  return call;
}

void make_comparable(const Signature& signature, Operands& operands) {
  for (size_t i = 0; i < operands.arrays.size(); ++i) {
    ArrayOperand& operand = operands.arrays[i];
    if (operand.array && needs_dense_copy(operand, signature.arrays[i]))
      use_dense_copy(operand, signature.arrays[i], operands.stream);
  }
}

nb::handle example_in(const Operands& operands) {
  return operands.first != nullptr ? nb::handle(operands.first->array) : nb::handle(Py_None);
}

nb::object result_at(size_t place, const Operands& operands) {
  const ArrayOperand& operand = operands.arrays[place];
  if (operand.library->is_known()) return operand.array;
  return operand.library->helper().attr("adopt")(operand.array, example_in(operands));
}

}  // namespace

Callable::Callable(std::shared_ptr<const KernelText> text, Choices choices)
    : builds_(std::move(text), std::move(choices)) {
  if (const std::optional<std::string>& target = builds_.choices().target) {
    needs_cuda_ = parse_target(*target).backend == Backend::Cuda;
  }
  const std::map<std::string, NumberOperand>& numbers = builds_.choices().numbers;
  for (const ScalarArgument& scalar : signature().scalars) {
    const auto given = numbers.find(scalar.name);
    default_scalars_.push_back(given == numbers.end() ? std::nullopt : std::optional(given->second));
  }
  for (size_t i = 0; i < signature().arrays.size(); ++i) {
    if (signature().arrays[i].written) outputs_.push_back(i);
  }
}

void Callable::build_ahead() {
  const bool uses_cuda = needs_cuda_ ? *needs_cuda_ : resolve_target().backend == Backend::Cuda;
  if (uses_cuda) require_runnable(resolve_target(builds_.choices().target));
  builds_.build_for({}, uses_cuda ? Device{0} : Device{}, {});
}

template <typename ResultAt>
nb::object Callable::results(const ResultAt& result_at) const {
  if (outputs_.size() == 1) return result_at(outputs_.front());
  nb::list all;
  for (const size_t i : outputs_) all.append(result_at(i));
  return all;
}

nb::object Callable::call(const Keywords& keywords) {
  if (!last_) return call_afresh(keywords);
  std::unique_ptr<Repeat> last = std::move(last_);
  nb::object written;
  if (last->run(keywords))
    written = results([&](size_t i) { return nb::borrow(last->array_at(i, keywords)); });
  last_ = std::move(last);
  if (written) return written;
  return call_afresh(keywords);
}

nb::object Callable::call_afresh(const Keywords& keywords) {
  if (idle_.empty()) idle_.push_back(std::make_unique<Operands>(signature()));
  // After an error they are just destroyed.
  std::unique_ptr<Operands> operands = std::move(idle_.back());
  idle_.pop_back();
  std::ranges::fill(operands->sizes, std::nullopt);
  std::ranges::copy(default_scalars_, operands->scalars.begin());
  sort_arguments(keywords, signature(), *operands);
  const std::shared_ptr<Prepared> prepared = run(*operands);
  if (!last_) last_ = std::make_unique<Repeat>();
  last_->remember(keywords, *operands, prepared->signature(), prepared->binding, *prepared->build);
  nb::object written = results([&](size_t i) { return result_at(i, *operands); });
  for (ArrayOperand& operand : operands->arrays) operand.clear();
  idle_.push_back(std::move(operands));
  return written;
}

std::tuple<SizeValues, Types, Device> Callable::settle(const Keywords& keywords) {
  Operands operands(signature());
  operands.scalars = default_scalars_;
  sort_arguments(keywords, signature(), operands);
  read_arrays(signature(), std::nullopt, std::nullopt, operands);
  make_comparable(signature(), operands);
  std::list<Shape> strides;
  Call call = call_of(signature(), operands, strides);
  for (auto& [name, array] : call.arrays) array.data = nullptr;  // one array may stand for several
  for (const ScalarArgument& scalar : signature().scalars) call.numbers.try_emplace(scalar.name, int64_t{0});
  const Types types = types_of(operands, builds_);

  const nb::gil_scoped_release released;
  SizeValues sizes = bind_shapes(builds_.with_types(types).program.signature, call).sizes;
  for (const Size& size : signature().sizes) {
    if (size.fixed) sizes.erase(size.name);
  }
  return {sizes, types, operands.device};
}

std::shared_ptr<Callable::Prepared> Callable::run(Operands& operands) {
  read_arrays(signature(), needs_cuda_, builds_.choices().target, operands);
  join_streams(operands);
  make_comparable(signature(), operands);
  find_pattern(signature(), operands);
  std::shared_ptr<Prepared> prepared = prepare(operands);
  // A library makes its copies in its own stream.
  if (complete_arrays(operands, *prepared)) join_streams(operands);
  fill_arguments(operands, *prepared);
  {
    const nb::gil_scoped_release released;
    prepared->build->run(operands.arguments, operands.stream, operands.must_wait);
  }
  for (const size_t i : outputs_) {
    if (operands.arrays[i].copy) copy_back(operands.arrays[i], operands.stream);
  }
  return prepared;
}

std::shared_ptr<Callable::Prepared> Callable::prepare(const Operands& operands) {
  if (const auto found = recent_.find(operands.pattern); found != recent_.end()) return found->second;

  std::list<Shape> strides;
  const Call call = call_of(signature(), operands, strides);
  const Types types = types_of(operands, builds_);
  const auto prepared = std::make_shared<Prepared>();
  {
    const nb::gil_scoped_release released;
    prepared->typed = &builds_.with_types(types);
    try {
      prepared->binding = bind_call(prepared->signature(), call);
    } catch (const Error& error) {
      fail("{}{}", error.what(), describe_changes(types, builds_.program()));
    }
    const std::vector<ArrayArgument>& arrays = prepared->signature().arrays;
    for (size_t i = 0; i < arrays.size(); ++i) {
      const auto given = call.arrays.find(arrays[i].name);
      if (given != call.arrays.end() && !lies_as_declared(arrays[i], given->second, prepared->binding.sizes))
        prepared->misfits.push_back(i);
    }
    prepared->build = &builds_.build_for(types, operands.device, prepared->binding.sizes);
  }
  if (recent_.size() >= kRememberedPatterns) recent_.clear();
  return recent_[operands.pattern] = prepared;
}

// Gives each array its argument's layout, and makes those that are missing. True if any is a copy.
bool Callable::complete_arrays(Operands& operands, const Prepared& prepared) {
  const Signature& signature = prepared.signature();
  for (const size_t i : prepared.misfits) {
    ArrayOperand& operand = operands.arrays[i];
    use_copy(operand, signature.arrays[i],
             make_array(*operand.library, signature, i, prepared.binding, operands.device, true),
             operands.stream);
  }
  check_strided_overlaps(signature, operands.arrays);

  bool has_copies = false;
  for (size_t i = 0; i < operands.arrays.size(); ++i) {
    ArrayOperand& operand = operands.arrays[i];
    if (operand.array && !operand.copy) continue;
    const Library& library = operand.array ? *operand.library : library_of(example_in(operands));
    // Memory of our own belongs to no stream.
    operands.must_wait = operands.must_wait || !library.is_known();
    has_copies = has_copies || operand.copy;
    if (operand.array) continue;
    operand.array = make_array(library, signature, i, prepared.binding, operands.device,
                               !prepared.typed->is_overwritten[i]);
    operand.is_made = true;
    read_array(operand, signature.arrays[i], operands.stream);
  }
  return has_copies;
}

// The values are copied, since another thread may rebind while this call runs.
void Callable::fill_arguments(Operands& operands, Prepared& prepared) {
  operands.views.clear();
  for (const ArrayOperand& operand : operands.arrays)
    operands.views.push_back({operand.tensor.type, operand.tensor.shape(), operand.tensor.data});
  ensure(rebind_arrays(prepared.signature(), operands.views, prepared.binding),
         "a call does not fit its own pattern");
  operands.arguments = prepared.binding.arguments;
  for (size_t i = 0; i < operands.scalars.size(); ++i) {
    const ScalarArgument& scalar = prepared.signature().scalars[i];
    operands.arguments.scalars[i] =
        convert_number(scalar.name, operands.scalars[i].value().value, scalar.type);
  }
}

}  // namespace tw::python
