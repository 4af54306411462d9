#include "session/layouts.h"

#include <cstring>

#include "ir/layout.h"
#include "ir/simplify.h"
#include "session/sizes.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// How far past the least stride to look for one that the assumptions allow, as with `lda mod 8 = 0`.
constexpr int64_t kMostSlack = 4096;

Expr with_sizes(const Expr& expr, const SizeValues& sizes) {
  Substitution values;
  for (const auto& [name, value] : sizes) values[name] = integer(value);
  return simplify(substitute(expr, values));
}

bool breaks_assumption(const Signature& signature, const SizeValues& sizes) {
  return is_integer(with_sizes(conjunction(signature.assumptions), sizes), 0);
}

void follow_strides(const Signature& signature, const ArrayArgument& argument, const ArrayView& array,
                    SizeValues& sizes) {
  const View& view = argument.view.value();
  SizeValues tried = sizes;
  for (auto axis = view.order.rbegin(); axis != view.order.rend(); ++axis) {
    const LinearForm form = linear_form(with_sizes(view.strides[*axis], tried));
    if (array.shape[*axis] < 2 || form.terms.size() != 1) continue;
    const auto& [unknown, coefficient] = *form.terms.begin();
    const int64_t value = (array.strides[*axis] - form.offset) / coefficient;
    if (unknown->op == Op::Var && std::abs(value) <= kLargestSize) tried[unknown->name] = value;
  }
  if (lies_as_declared(argument, array, tried) && !breaks_assumption(signature, tried))
    sizes = std::move(tried);
}

void choose_least(const Signature& signature, const std::string& size, SizeValues& sizes) {
  int64_t least = 1;
  for (const Expr& assumption : signature.assumptions) {
    const std::optional<LinearForm> slack = slack_of(with_sizes(assumption, sizes));
    if (slack && slack->terms.size() == 1 && slack->coefficient(size) > 0)
      least = std::max(least, ceil_div(-slack->offset, slack->coefficient(size)));
  }
  for (sizes[size] = least; sizes[size] < least + kMostSlack; ++sizes[size]) {
    if (!breaks_assumption(signature, sizes)) return;
  }
  sizes[size] = least;
}

// Calls `visitor` with each element's place in row-major order, and its place in the storage.
template <typename Visitor>
void for_each_element(const Shape& shape, const Shape& strides, const Visitor& visitor) {
  if (contains(shape, 0)) return;
  Shape subscripts(shape.size());
  for (int64_t dense = 0, stored = 0;; ++dense) {
    visitor(dense, stored);
    size_t axis = shape.size();
    for (; axis > 0 && ++subscripts[axis - 1] == shape[axis - 1]; --axis) {
      stored -= (shape[axis - 1] - 1) * strides[axis - 1];
      subscripts[axis - 1] = 0;
    }
    if (axis == 0) return;
    stored += strides[axis - 1];
  }
}

void rearrange(const ArrayArgument& argument, const SizeValues& sizes, bool to_storage, HostArray& array) {
  const View& view = argument.view.value();
  HostArray result(argument.name, array.type(), shape_at(to_storage ? argument.shape : view.shape, sizes));
  const int64_t bytes = bytes_of(array.type());
  for_each_element(shape_at(view.shape, sizes), shape_at(view.strides, sizes),
                   [&](int64_t dense, int64_t stored) {
                     std::memcpy(result.data() + (to_storage ? stored : dense) * bytes,
                                 array.data() + (to_storage ? dense : stored) * bytes, bytes);
                   });
  array = std::move(result);
}

}  // namespace

void settle_strides(const Signature& signature, const std::map<std::string, ArrayView>& arrays,
                    SizeValues& sizes) {
  std::set<std::string> free;
  for (const ArrayArgument& argument : signature.arrays) {
    if (!argument.view) continue;
    const auto given = arrays.find(argument.name);
    if (given != arrays.end() && !given->second.strides.empty())
      follow_strides(signature, argument, given->second, sizes);
    for (const Expr& stride : argument.view->strides) free.merge(variables_in(stride));
  }
  for (const std::string& size : free) {
    const auto has_it = [&](const ArrayArgument& argument) {
      return std::ranges::any_of(seen_shape(argument),
                                 [&](const Expr& length) { return mentions(length, size); });
    };
    if (!sizes.contains(size) && std::ranges::none_of(signature.arrays, has_it))
      choose_least(signature, size, sizes);
  }
}

bool lies_as_declared(const ArrayArgument& argument, const ArrayView& array, const SizeValues& sizes) {
  if (!argument.view || contains(array.shape, 0)) return true;
  int64_t dense_stride = 1;
  for (size_t axis = array.shape.size(); axis-- > 0; dense_stride *= array.shape[axis]) {
    const int64_t stride = array.strides.empty() ? dense_stride : array.strides[axis];
    if (array.shape[axis] > 1 && !is_integer(with_sizes(argument.view->strides[axis], sizes), stride))
      return false;
  }
  return true;
}

void store_as_declared(const Signature& signature, std::map<std::string, HostArray>& arrays,
                       Binding& binding) {
  for (size_t i = 0; i < signature.arrays.size(); ++i) {
    const ArrayArgument& argument = signature.arrays[i];
    if (!argument.view || !arrays.contains(argument.name)) continue;
    rearrange(argument, binding.sizes, true, arrays.at(argument.name));
    binding.arguments.arrays[i] = arrays.at(argument.name).data();
  }
}

void restore_row_major(const Signature& signature, std::map<std::string, HostArray>& arrays,
                       const Binding& binding) {
  for (const ArrayArgument& argument : signature.arrays) {
    if (argument.view && argument.written)
      rearrange(argument, binding.sizes, false, arrays.at(argument.name));
  }
}

}  // namespace tw
