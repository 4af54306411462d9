// What a kernel takes and gives, and the values of one call.
#pragma once

#include <variant>

#include "ir/expr.h"

namespace tw {

/// An integer parameter that bounds, shapes and subscripts may use. It has type Index and may be negative.
struct Size {
  std::string name;
  std::optional<int64_t> fixed;  // once specialised: no expression mentions it any more
};

/// Sizes lie within plus and minus this, which leaves 32-bit loop counters room for a tile's overhang.
constexpr int64_t kLargestSize = (int64_t{1} << 31) - (int64_t{1} << 24);

struct ScalarArgument {
  std::string name;
  Type type = Type::F32;
};

/// An array as its caller sees it, where that is not how it is stored. Both are over sizes.
struct View {
  std::vector<Expr> shape;
  std::vector<Expr> strides;  // in elements
  /// The axes in the order of storage. That has one more, at the end, if no stride is 1.
  std::vector<size_t> order;
};

/// Dense and row-major as the program indexes it. A length that comes out negative counts as 0.
struct ArrayArgument {
  std::string name;
  Type type = Type::F32;
  std::vector<Expr> shape;  // over sizes
  bool read = false;
  bool written = false;  // elements that the kernel does not write keep their values
  std::optional<View> view;
};

struct Signature {
  std::string name;  // an identifier
  std::vector<Size> sizes;
  std::vector<ScalarArgument> scalars;
  std::vector<ArrayArgument> arrays;
  std::vector<Expr> assumptions;  // over sizes; checked at every call
};

/// Integers and Bool hold int64_t (u64 as its bit pattern), floats hold double.
using ScalarValue = std::variant<int64_t, double>;

/// In the order of the Signature's lists, fixed sizes included. Written arrays overlap no other.
struct Arguments {
  std::vector<int64_t> sizes;
  std::vector<ScalarValue> scalars;
  std::vector<void*> arrays;
};

}  // namespace tw
