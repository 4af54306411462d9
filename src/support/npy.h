// NumPy's .npy format, versions 1 to 3, for arrays of plain numbers (numpy.lib.format describes it).
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "support/input_file.h"

namespace tw {

/// NumPy's own limit, and so that of a kernel's arrays.
constexpr size_t kMostAxes = 64;

struct NpyHeader {
  char kind = 'f';  // NumPy's letter: 'b' for bool, 'i', 'u', 'f', or 'V' for a type that it does not know
  int item_bytes = 4;
  std::vector<int64_t> shape;
  bool big_endian = false;
  bool fortran_order = false;
};

/// Throws an Error that names the file, if it is short, corrupt or not of plain numbers.
NpyHeader read_npy_header(InputFile& file);

/// Reads on after the header, with no second copy in memory. The elements come out row-major, and in this
/// machine's byte order.
void read_npy_elements(InputFile& file, const NpyHeader& header, std::byte* destination);

/// What precedes the elements in a file.
std::string format_npy_header(const NpyHeader& header);

}  // namespace tw
