#include "support/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <set>

#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLongestHeader = 1 << 20;
constexpr bool kHostIsBigEndian = std::endian::native == std::endian::big;

/// Reads the Python dictionary of a header: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      read_value(key);
      keys.insert(key);
      if (!at("}")) expect(",");
    }
    for (const std::string_view key : {"descr", "fortran_order", "shape"}) {
      if (!keys.contains(key)) fail("the .npy header is corrupt: it has no '{}'", key);
    }
    return header_;
  }

 private:
  bool at(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!at(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail("the .npy header is corrupt: `{}` is missing", token);
  }

  std::string_view quoted() {
    const std::string_view quote = at("\"") ? "\"" : "'";
    expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  void read_value(std::string_view key) {
    if (key == "descr") {
      read_type();
    } else if (key == "shape") {
      read_shape();
    } else if (key == "fortran_order") {
      header_.fortran_order = accept("True");
      if (!header_.fortran_order) expect("False");
    } else {
      fail("the .npy header is corrupt: it has an unknown key");
    }
  }

  void read_type() {
    if (at("[")) fail("it holds structured records; save each field as an array of its own");
    const std::string_view whole = quoted();
    std::string_view code = whole;
    header_.big_endian = code.starts_with('>') || (kHostIsBigEndian && !code.starts_with('<'));
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    static const std::set<std::string_view> known{"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                                  "u4", "u8", "f2", "f4", "f8", "V2"};
    if (!known.contains(code)) {
      fail("its type '{}' is not supported: only booleans, integers and real floats of up to 64 bits are",
           whole.substr(0, 16));
    }
    header_.kind = code[0];
    header_.item_bytes = code[1] - '0';
  }

  void read_shape() {
    header_.shape.clear();
    expect("(");
    while (!accept(")")) {
      int64_t length = 0;
      const auto parsed = std::from_chars(rest_.data(), rest_.data() + rest_.size(), length);
      if (parsed.ec != std::errc() || length < 0) {
        fail("the .npy header is corrupt: a length in its shape is no number from 0 to 2^63");
      }
      rest_.remove_prefix(parsed.ptr - rest_.data());
      accept("L");  // Python 2 wrote this
      header_.shape.push_back(length);
      if (header_.shape.size() > kMostAxes) fail("it has more than {} axes", kMostAxes);
      if (!at(")")) expect(",");
    }
  }

  std::string_view rest_;
  NpyHeader header_;
};

std::string shape_as_tuple(const std::vector<int64_t>& shape) {
  std::vector<std::string> lengths;
  lengths.reserve(shape.size());
  for (const int64_t length : shape) lengths.push_back(std::to_string(length));
  return "(" + join(lengths, ", ") + (shape.size() == 1 ? ",)" : ")");
}

size_t data_bytes(const NpyHeader& header) {
  if (contains(header.shape, 0)) return 0;
  int64_t bytes = header.item_bytes;
  for (const int64_t length : header.shape) {
    if (__builtin_mul_overflow(bytes, length, &bytes)) {
      fail("its shape {} is too large to exist", shape_as_tuple(header.shape));
    }
  }
  return bytes;
}

/// Up to `bytes` of them.
std::string next_bytes(InputFile& file, size_t bytes) {
  std::string text(bytes, '\0');
  text.resize(file.read(text.data(), bytes));
  return text;
}

[[noreturn]] void refuse_npy(const InputFile& file, std::string_view reason) {
  fail("cannot read {}: {}", file.path().string(), reason);
}

std::string next_header_bytes(InputFile& file, size_t bytes) {
  std::string text = next_bytes(file, bytes);
  if (text.size() < bytes) refuse_npy(file, "the file is cut short inside its .npy header");
  return text;
}

std::string read_dictionary(InputFile& file) {
  const std::string magic = next_bytes(file, kMagic.size());
  if (magic.empty()) refuse_npy(file, "the file is empty");
  if (magic.starts_with("PK"))
    refuse_npy(file, "this is an .npz archive; save each array with numpy.save instead");
  if (!kMagic.starts_with(magic)) refuse_npy(file, "this is not an .npy file");
  const int version = static_cast<unsigned char>(next_header_bytes(file, 2)[0]);
  if (version < 1 || version > 3)
    refuse_npy(file, fmt::format(".npy format {} is not supported: only 1, 2 and 3 are", version));
  size_t bytes = 0;
  const std::string digits = next_header_bytes(file, version == 1 ? 2 : 4);
  for (size_t i = 0; i < digits.size(); ++i)
    bytes |= size_t{static_cast<unsigned char>(digits[i])} << (8 * i);
  if (bytes > kLongestHeader) refuse_npy(file, "the .npy header is corrupt: it is longer than 1 MiB");
  return next_header_bytes(file, bytes);
}

void require_data(const InputFile& file, const NpyHeader& header, size_t present) {
  if (present >= data_bytes(header)) return;
  refuse_npy(file, fmt::format("the file is cut short: its shape {} needs {} bytes of data, but it has {}",
                               shape_as_tuple(header.shape), data_bytes(header), present));
}

/// Puts each element in its row-major place as it arrives. Returns the bytes that there were.
size_t read_fortran_order(InputFile& file, const NpyHeader& header, std::byte* destination) {
  constexpr size_t kBlockBytes = 1 << 20;
  const std::vector<int64_t>& shape = header.shape;
  const size_t item_bytes = header.item_bytes;
  std::vector<size_t> strides(shape.size(), item_bytes);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];

  std::vector<int64_t> position(shape.size(), 0);
  size_t to = 0;
  size_t done = 0;
  while (true) {
    const std::string block = next_bytes(file, std::min(kBlockBytes, data_bytes(header) - done));
    if (block.empty()) return done;
    done += block.size();
    for (size_t from = 0; from + item_bytes <= block.size(); from += item_bytes) {
      std::memcpy(destination + to, &block[from], item_bytes);
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        to += strides[axis];
        if (++position[axis] < shape[axis]) break;
        to -= strides[axis] * shape[axis];
        position[axis] = 0;
      }
    }
  }
}

}  // namespace

NpyHeader read_npy_header(InputFile& file) {
  const std::string dictionary = read_dictionary(file);
  NpyHeader header;
  try {
    header = HeaderParser(dictionary).parse();
    data_bytes(header);
  } catch (const Error& error) {
    refuse_npy(file, error.what());
  }
  // More arrays may follow in the same file; numpy.load also reads only the first.
  if (const std::optional<int64_t> size = file.size()) require_data(file, header, *size - file.position());
  return header;
}

void read_npy_elements(InputFile& file, const NpyHeader& header, std::byte* destination) {
  const size_t bytes = data_bytes(header);
  require_data(
      file, header,
      header.fortran_order ? read_fortran_order(file, header, destination) : file.read(destination, bytes));
  std::byte* const end = destination + bytes;
  if (header.big_endian != kHostIsBigEndian) {
    const int step = header.item_bytes;
    for (std::byte* item = destination; item < end; item += step) std::reverse(item, item + step);
  }
  if (header.kind == 'b') {
    // NumPy takes any other byte than 0 for true, while generated code expects 1.
    std::replace_if(
        destination, end, [](std::byte item) { return item != std::byte{0}; }, std::byte{1});
  }
}

std::string format_npy_header(const NpyHeader& header) {
  const char byte_order = header.big_endian ? '>' : '<';
  std::string text = fmt::format("{{'descr': '{}{}{}', 'fortran_order': {}, 'shape': {}, }}",
                                 header.item_bytes == 1 ? '|' : byte_order, header.kind, header.item_bytes,
                                 header.fortran_order ? "True" : "False", shape_as_tuple(header.shape));
  constexpr int64_t kPrefixBytes = 10;
  constexpr int64_t kDataAlignment = 64;
  text.resize(round_up(kPrefixBytes + std::ssize(text) + 1, kDataAlignment) - kPrefixBytes, ' ');
  text.back() = '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size()),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + version_and_length + text;
}

}  // namespace tw
