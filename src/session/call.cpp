#include "session/call.h"

#include "ir/layout.h"
#include "session/sizes.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

std::vector<std::string> number_names(const Signature& signature) {
  return concat(names_of(signature.sizes), names_of(signature.scalars));
}

[[noreturn]] void fail_unknown(std::string_view kind, const std::string& name,
                               const std::vector<std::string>& known) {
  fail("the kernel has no {} `{}`; it has {}.{}", kind, name, known.empty() ? "none" : listing(known, "and"),
       did_you_mean(name, known));
}

void check_array(const Signature& signature, const std::string& name, const ArrayView& view) {
  const auto array = std::ranges::find(signature.arrays, name, &ArrayArgument::name);
  if (array == signature.arrays.end()) {
    if (contains(number_names(signature), name)) fail("`{}` is a single number, not an array", name);
    fail_unknown("array", name, names_of(signature.arrays));
  }
  if (view.type != array->type) {
    fail("`{}` has type {}, but the kernel needs {}", name, name_of(view.type), name_of(array->type));
  }
  const std::vector<Expr>& shape = seen_shape(*array);
  if (view.shape.size() != shape.size()) {
    fail("`{}` has shape {}, of rank {}, but the kernel needs rank {}: {}", name, describe_shape(view.shape),
         view.shape.size(), shape.size(), describe_shape(shape));
  }
}

void check_overlaps(const Signature& signature, const Binding& binding) {
  const std::vector<void*>& arrays = binding.arguments.arrays;
  const auto start = [&](size_t i) { return reinterpret_cast<uintptr_t>(arrays[i]); };
  const auto end = [&](size_t i) {
    return start(i) + (arrays[i] == nullptr || signature.arrays[i].view ? 0 : binding.bytes[i]);
  };
  for (size_t written = 0; written < arrays.size(); ++written) {
    if (!signature.arrays[written].written) continue;
    for (size_t other = 0; other < arrays.size(); ++other) {
      if (other != written && std::max(start(written), start(other)) < std::min(end(written), end(other))) {
        fail("`{}` is written, so it may not share memory with `{}`", signature.arrays[written].name,
             signature.arrays[other].name);
      }
    }
  }
}

}  // namespace

SizeValues given_sizes(const Signature& signature, const std::map<std::string, Number>& numbers) {
  SizeValues sizes;
  for (const auto& [name, number] : numbers) {
    const auto size = std::ranges::find(signature.sizes, name, &Size::name);
    const auto scalar = std::ranges::find(signature.scalars, name, &ScalarArgument::name);
    if (size != signature.sizes.end()) {
      const int64_t value = sizes[name] = std::get<int64_t>(convert_number(name, number, Type::Index));
      if (size->fixed && *size->fixed != value) {
        fail("{} = {}, but the kernel was compiled for {} = {}", name, value, name, *size->fixed);
      }
    } else if (scalar != signature.scalars.end()) {
      convert_number(name, number, scalar->type);
    } else if (contains(names_of(signature.arrays), name)) {
      fail("`{}` is an array, not a single number", name);
    } else {
      fail_unknown("size or scalar", name, number_names(signature));
    }
  }
  return sizes;
}

Binding bind_shapes(const Signature& signature, const Call& call) {
  for (const auto& [name, view] : call.arrays) check_array(signature, name, view);
  SizeValues given = given_sizes(signature, call.numbers);
  for (const Size& size : signature.sizes) {
    if (size.fixed) given[size.name] = *size.fixed;
  }

  Binding binding{.sizes = solve_sizes(signature, call.arrays, std::move(given))};
  for (const Size& size : signature.sizes) binding.arguments.sizes.push_back(binding.sizes.at(size.name));
  for (const ScalarArgument& scalar : signature.scalars) {
    const auto found = call.numbers.find(scalar.name);
    if (found == call.numbers.end()) {
      throw MissingNumber(fmt::format("the scalar `{}` is not given", scalar.name), {scalar.name});
    }
    binding.arguments.scalars.push_back(convert_number(scalar.name, found->second, scalar.type));
  }
  for (const ArrayArgument& array : signature.arrays) {
    const auto found = call.arrays.find(array.name);
    binding.arguments.arrays.push_back(found == call.arrays.end() ? nullptr : found->second.data);
    binding.shapes.push_back(shape_at(array.shape, binding.sizes));
    binding.seen_shapes.push_back(shape_at(seen_shape(array), binding.sizes));
    binding.bytes.push_back(bytes_of(array.name, array.type, binding.shapes.back()));
  }
  check_overlaps(signature, binding);
  return binding;
}

Binding bind_call(const Signature& signature, const Call& call) {
  // A misspelt name comes first, since it also explains the input that is then missing.
  for (const auto& [name, view] : call.arrays) check_array(signature, name, view);
  given_sizes(signature, call.numbers);
  for (const ArrayArgument& array : signature.arrays) {
    if (array.read && !call.arrays.contains(array.name)) {
      fail("the input `{}` is not given: the kernel reads it as {}{}", array.name, name_of(array.type),
           describe_shape(seen_shape(array)));
    }
  }
  return bind_shapes(signature, call);
}

bool rebind_arrays(const Signature& signature, std::span<const ArrayView> arrays, Binding& binding) {
  if (arrays.size() != signature.arrays.size()) return false;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].type != signature.arrays[i].type) return false;
    if (!std::ranges::equal(arrays[i].shape, binding.seen_shapes[i])) return false;
  }
  for (size_t i = 0; i < arrays.size(); ++i) binding.arguments.arrays[i] = arrays[i].data;
  check_overlaps(signature, binding);
  return true;
}

std::map<std::string, HostArray> allocate_missing_arrays(const Signature& signature, Binding& binding) {
  std::map<std::string, HostArray> made;
  double total_bytes = 0;
  for (size_t i = 0; i < signature.arrays.size(); ++i) {
    total_bytes += static_cast<double>(binding.bytes[i]);
    if (binding.arguments.arrays[i] != nullptr) continue;
    const ArrayArgument& array = signature.arrays[i];
    binding.arguments.arrays[i] =
        made.try_emplace(array.name, array.name, array.type, binding.shapes[i]).first->second.data();
  }
  require_host_memory(total_bytes, "the arrays together");
  return made;
}

}  // namespace tw
