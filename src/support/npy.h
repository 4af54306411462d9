// NumPy's .npy format, versions 1 to 3, for arrays of plain numbers (numpy.lib.format describes it).
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tw {

struct NpyHeader {
  char kind = 'f';  // NumPy's letter: 'b' for bool, 'i', 'u', 'f', or 'V' for a type that it does not know
  int item_bytes = 4;
  std::vector<int64_t> shape;
  bool big_endian = false;
  bool fortran_order = false;
};

/// A view into the contents of a file.
struct NpyFile {
  NpyHeader header;
  std::string_view data;  // exactly as long as the header says
};

/// Throws an Error, which does not name the file, if the contents are short, corrupt or not plain numbers.
NpyFile parse_npy(std::string_view contents);

/// Writes the elements row-major and in this machine's byte order.
void unpack_npy(const NpyFile& file, std::byte* destination);

/// What precedes the elements in a file.
std::string format_npy_header(const NpyHeader& header);

}  // namespace tw
