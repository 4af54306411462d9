// Recognises a copy between a whole buffer and a box of a larger array, which is what TMA can do.
//
//   for i1 in 0..128, k1 in 0..64:  s[i1,k1] = a[h,128*i0 + i1,64*k0 + k1] where 128*i0 + i1 < m
//
// has the origin [h,128*i0,64*k0]. Its conditions have to say no more than where the array ends.
#pragma once

#include "ir/tree.h"

namespace tw {

struct BoxCopy {
  bool is_fill = true;  // from the array to the buffer
  std::string array;
  std::vector<Expr> origin;   // for each axis of the array
  std::vector<Expr> extents;  // likewise, over sizes: from there on, nothing is copied
  std::vector<size_t> axes;   // for each axis of the buffer, that of the array; the last ones go together
};

/// The copy that fills `buffer` or writes it back. Empty unless there is exactly one, in a nest of its own
/// directly inside the loop that owns the buffer.
std::optional<Site> copy_of(const Program& program, const std::string& buffer);

/// The box, or why the copy is none, as a clause. Zeros that pad a fill count as its conditions.
std::variant<BoxCopy, std::string> as_box_copy(const Program& program, const Site& copy,
                                               const std::string& buffer);

}  // namespace tw
