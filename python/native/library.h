// Reads the arrays of one class, and finds their stream, in the quickest way that their library has.
//
//   NumPy     the fields of the object
//   PyTorch   DLPack's C exchange API, or the functions behind it
//   CuPy      a few attributes
//   others    __dlpack__, __cuda_array_interface__ or the buffer protocol, by way of Python
//
// The rest (making and copying arrays) is left to a helper in tilewright/_libraries.py.
#pragma once

#include "support/error.h"
#include "tensor.h"

namespace tw::python {

class Library {
 public:
  explicit Library(nb::object helper) : helper_(std::move(helper)) {}
  virtual ~Library() = default;

  /// False if it is no array, or has a type or byte order that kernels do not have. If the array's own stream
  /// cannot be known, the work that produces it is ordered before `consumer`.
  /// Throws the library's error, or an Error that speaks of the array as "it".
  bool read(nb::handle array, Tensor& tensor, StreamHandle consumer = nullptr) const;

  /// Where the caller's work on a CUDA tensor goes, if that is known. The default stream is null.
  [[nodiscard]] virtual std::optional<StreamHandle> current_stream(const Tensor& tensor) const;

  /// One object serves all the classes of a library.
  [[nodiscard]] nb::handle helper() const { return helper_; }
  /// Whether the helper makes and copies the library's own arrays, in the order of its stream.
  [[nodiscard]] virtual bool is_known() const { return true; }

 private:
  virtual bool fill(nb::handle array, Tensor& tensor, StreamHandle consumer) const;

  nb::object helper_;
};

/// Of any object. It lives for good.
const Library& library_of(nb::handle array);

/// A DLPack device that kernels cannot reach.
class ForeignDevice : public Error {
 public:
  using Error::Error;
};

}  // namespace tw::python
