#include "tensor.h"

#include "analysis/solver.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::python {
namespace {

/// The bytes of a tensor, as the solver sees them: `address`, for any values of its variables within
/// `bounds`.
struct Footprint {
  Expr address;
  std::vector<Expr> bounds;
  Expr position;  // in a dense copy
};

Footprint footprint_of(const Tensor& tensor, const std::string& prefix, const void* origin) {
  Footprint footprint{
      .address = integer(reinterpret_cast<intptr_t>(tensor.data) - reinterpret_cast<intptr_t>(origin)),
      .position = integer(0)};
  const auto add_axis = [&](int64_t length, int64_t stride) {
    const Expr subscript = var(prefix + std::to_string(footprint.bounds.size()));
    footprint.address = footprint.address + subscript * stride;
    footprint.position = footprint.position * length + subscript;
    append(footprint.bounds, {less_equal(integer(0), subscript), less(subscript, integer(length))});
  };
  for (size_t axis = 0; axis < tensor.rank; ++axis) add_axis(tensor.shape()[axis], tensor.strides()[axis]);
  add_axis(bytes_of(tensor.type), 1);
  return footprint;
}

/// The first byte, and the one after the last.
std::pair<intptr_t, intptr_t> span_of(const Tensor& tensor) {
  auto first = reinterpret_cast<intptr_t>(tensor.data);
  intptr_t last = first;
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    const int64_t reach = (tensor.shape()[axis] - 1) * tensor.strides()[axis];
    (reach < 0 ? first : last) += reach;
  }
  return {first, last + bytes_of(tensor.type)};
}

/// Whether each stride steps over all that the smaller ones reach, as in any slice or transpose.
bool has_nested_axes(const Tensor& tensor) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape()[axis] > 1) axes.emplace_back(std::abs(tensor.strides()[axis]), tensor.shape()[axis]);
  }
  std::ranges::sort(axes);
  int64_t reach = bytes_of(tensor.type);
  for (const auto& [stride, length] : axes) {
    if (stride < reach) return false;
    reach += stride * (length - 1);
  }
  return true;
}

}  // namespace

void Tensor::set_rank(size_t axes) {
  if (axes > kMostAxes) fail("it has {} axes, and the limit is {}", axes, kMostAxes);
  rank = axes;
}

void Tensor::set_dense_strides() {
  int64_t stride = bytes_of(type);
  for (size_t axis = rank; axis-- > 0; stride *= shape()[axis]) byte_strides.at(axis) = stride;
}

bool Tensor::is_empty() const {
  return contains(shape(), 0);
}

bool Tensor::is_aligned() const {
  auto bits = reinterpret_cast<intptr_t>(data);
  for (size_t axis = 0; axis < rank; ++axis) bits |= shape()[axis] > 1 ? strides()[axis] : 0;
  return (bits & (bytes_of(type) - 1)) == 0 || is_empty();
}

bool Tensor::is_dense() const {
  int64_t stride = bytes_of(type);
  bool is_dense = (reinterpret_cast<intptr_t>(data) & (stride - 1)) == 0;
  for (size_t axis = rank; axis-- > 0; stride *= shape()[axis])
    is_dense = is_dense && (shape()[axis] == 1 || strides()[axis] == stride);
  return is_dense || is_empty();
}

bool overlap(const Tensor& a, const Tensor& b) {
  if (a.is_empty() || b.is_empty() || (&a == &b && has_nested_axes(a))) return false;
  if (span_of(a).second <= span_of(b).first || span_of(b).second <= span_of(a).first) return false;
  const Footprint first = footprint_of(a, "a", a.data);
  const Footprint second = footprint_of(b, "b", a.data);
  std::vector<Expr> conditions = concat(first.bounds, second.bounds);
  conditions.push_back(equal(first.address, second.address));
  if (&a == &b) conditions.push_back(less(first.position, second.position));
  return is_satisfiable(conditions);
}

nb::dlpack::dtype dlpack_type(Type type) {
  using nb::dlpack::dtype_code;
  dtype_code code = is_unsigned(type) ? dtype_code::UInt : dtype_code::Int;
  if (is_float(type)) code = type == Type::BF16 ? dtype_code::Bfloat : dtype_code::Float;
  if (type == Type::Bool) code = dtype_code::Bool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * bytes_of(type)), 1};
}

}  // namespace tw::python
