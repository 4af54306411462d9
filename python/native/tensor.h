// Where the elements of one of Python's arrays lie. Filling one allocates nothing.
#pragma once

#include <nanobind/ndarray.h>

#include <array>
#include <optional>
#include <span>

#include "device.h"
#include "ir/type.h"
#include "runtime/executable.h"

namespace tw::python {

namespace nb = nanobind;

/// Valid while the array lives and is not resized.
struct Tensor {
  static constexpr size_t kMostAxes = 32;

  void* data = nullptr;
  Type type = Type::F32;
  Device device;
  bool is_read_only = false;
  std::optional<StreamHandle> stream;  // that its work goes to, if the array itself names one
  nb::ndarray<nb::ro> loan;            // of an array that was exported by __dlpack__ or as a buffer
  size_t rank = 0;
  std::array<int64_t, kMostAxes> lengths{};
  std::array<int64_t, kMostAxes> byte_strides{};

  /// Throws an Error past the limit.
  void set_rank(size_t axes);
  /// From the type and the shape.
  void set_dense_strides();
  [[nodiscard]] std::span<const int64_t> shape() const { return {lengths.data(), rank}; }
  /// In bytes.
  [[nodiscard]] std::span<const int64_t> strides() const { return {byte_strides.data(), rank}; }

  [[nodiscard]] bool is_empty() const;
  /// Whether each element's address is a multiple of its size.
  [[nodiscard]] bool is_aligned() const;
  /// Aligned, row-major and without gaps.
  [[nodiscard]] bool is_dense() const;
};

/// Whether they share a byte; of one and the same, whether two of its elements do. Exact, so that two columns
/// of one matrix may be an input and an output.
bool overlap(const Tensor& a, const Tensor& b);

nb::dlpack::dtype dlpack_type(Type type);

}  // namespace tw::python
