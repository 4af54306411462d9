// Binds a call, whose arguments come by name, to a kernel's Signature.
//
// Sizes that the call leaves out are solved from the arrays' shapes. With a: [n + 2, m] and b: [2*m + r],
// shapes [12, 3] and [11] give n = 10, m = 3 and then r = 5. Every mistake is an Error in the user's names.
#pragma once

#include "ir/signature.h"
#include "session/host_array.h"
#include "session/number.h"
#include "support/error.h"

namespace tw {

using SizeValues = std::map<std::string, int64_t>;

/// Lets each face of the compiler add how its users give a size or scalar.
class MissingNumber : public Error {
 public:
  MissingNumber(const std::string& message, std::vector<std::string> missing)
      : Error(message), names(std::move(missing)) {}

  std::vector<std::string> names;
};

struct Call {
  /// Every array that the kernel reads, and any of those that it only writes.
  std::map<std::string, ArrayView> arrays;
  /// Sizes and scalars.
  std::map<std::string, Number> numbers;
};

struct Binding {
  /// Arrays that the call left out are null.
  Arguments arguments;
  SizeValues sizes;
  /// Of each array as it is stored, in the Signature's order.
  std::vector<Shape> shapes;
  std::vector<int64_t> bytes;
  /// As the caller sees them, which differs for an argument with a layout.
  std::vector<Shape> seen_shapes;
};

/// Of one of a Signature's lists.
template <typename Argument>
std::vector<std::string> names_of(const std::vector<Argument>& arguments) {
  std::vector<std::string> names;
  names.reserve(arguments.size());
  for (const Argument& argument : arguments) names.push_back(argument.name);
  return names;
}

/// Checks names, types, shapes, ranges, assumptions, and that no written array overlaps another.
/// Arguments with a layout may interleave, and may have to be copied: the caller sees to both, with
/// layouts.h.
Binding bind_call(const Signature& signature, const Call& call);

/// As `bind_call`, for a caller that will make up the data: arrays that are read may be left out too.
Binding bind_shapes(const Signature& signature, const Call& call);

/// The quick way for a repeated call with the same sizes, which neither solves nor allocates. `arrays` are
/// all of them, in the Signature's order. If each has the type and shape that `binding` has, points the
/// arguments at them and returns true; otherwise the call needs `bind_call`. Throws if they overlap.
bool rebind_arrays(const Signature& signature, std::span<const ArrayView> arrays, Binding& binding);

/// Makes a zero-filled array for each one that the call left out, and points the arguments at it.
std::map<std::string, HostArray> allocate_missing_arrays(const Signature& signature, Binding& binding);

/// The sizes among `numbers`. Throws if a name is no size or scalar, or a value does not fit.
SizeValues given_sizes(const Signature& signature, const std::map<std::string, Number>& numbers);

}  // namespace tw
