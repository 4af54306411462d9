// Arrays that we own, in host memory, and their .npy files.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/type.h"

namespace tw {

using Shape = std::vector<int64_t>;

/// An array that someone else owns, shape included, in any memory.
struct ArrayView {
  Type type = Type::F32;
  std::span<const int64_t> shape;
  void* data = nullptr;
  /// In elements; empty if it is dense and row-major. They count only for an argument with a layout.
  std::span<const int64_t> strides;
};

/// "[3, 4]".
std::string describe_shape(std::span<const int64_t> shape);
/// "1.5 GiB".
std::string describe_bytes(double bytes);

/// Throws an Error, which calls the array `name`, if the count overflows.
int64_t bytes_of(const std::string& name, Type type, std::span<const int64_t> shape);

/// Throws an Error, "`what` would take ...", if this machine, or our share of it, has less memory than that.
void require_host_memory(double bytes, const std::string& what);

/// Zero-filled at first, and aligned for any vector.
class HostArray {
 public:
  /// `name` is for the Error if there is no room.
  HostArray(const std::string& name, Type type, Shape shape);

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int64_t bytes() const { return bytes_; }
  [[nodiscard]] int64_t elements() const { return bytes_ / bytes_of(type_); }
  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] ArrayView view() const { return {type_, shape_, data_}; }

 private:
  Type type_;
  Shape shape_;
  int64_t bytes_;
  std::unique_ptr<void, void (*)(void*)> allocation_;
  std::byte* data_ = nullptr;
};

/// Each element is converted as by a cast in a kernel: a float goes to the nearest, ties to even.
HostArray converted(const std::string& name, const HostArray& array, Type type);

/// bf16 is stored as ml_dtypes does it, as two-byte items of no known type. Errors name the file.
HostArray read_npy(const std::filesystem::path& path);
/// The file appears whole or not at all.
void write_npy(const std::filesystem::path& path, const HostArray& array);

}  // namespace tw
