#include "session/host_array.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <fstream>

#include "ir/value.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/files.h"
#include "support/npy.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr size_t kAlignment = 128;
constexpr size_t kHugePageBytes = 2 << 20;

double host_memory_bytes() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    double limit = 0;
    if (std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

char numpy_kind(Type type) {
  if (type == Type::Bool) return 'b';
  if (type == Type::BF16) return 'V';
  if (is_float(type)) return 'f';
  return is_unsigned(type) ? 'u' : 'i';
}

Type type_of(const NpyHeader& header) {
  for (int number = 0; number < static_cast<int>(Type::Index); ++number) {
    const auto type = static_cast<Type>(number);
    if (numpy_kind(type) == header.kind && bytes_of(type) == header.item_bytes) return type;
  }
  bug("the .npy parser accepted a type that we lack");
}

}  // namespace

std::string describe_shape(std::span<const int64_t> shape) {
  std::vector<std::string> lengths;
  for (const int64_t length : shape) lengths.push_back(std::to_string(length));
  return "[" + join(lengths, ", ") + "]";
}

std::string describe_bytes(double bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, kUnits[unit]);
}

int64_t bytes_of(const std::string& name, Type type, std::span<const int64_t> shape) {
  if (contains(shape, 0)) return 0;
  int64_t bytes = bytes_of(type);
  for (const int64_t length : shape) {
    if (__builtin_mul_overflow(bytes, length, &bytes)) {
      fail("`{}` would have shape {}, which is too large for any memory", name, describe_shape(shape));
    }
  }
  return bytes;
}

void require_host_memory(double bytes, const std::string& what) {
  static const double limit = host_memory_bytes();
  if (bytes > limit) {
    fail("{} would take {} of memory, but this machine has {}", what, describe_bytes(bytes),
         describe_bytes(limit));
  }
}

HostArray::HostArray(const std::string& name, Type type, Shape shape)
    : type_(type),
      shape_(std::move(shape)),
      bytes_(bytes_of(name, type_, shape_)),
      allocation_(nullptr, std::free) {
  const std::string what = fmt::format("`{}`, of shape {},", name, describe_shape(shape_));
  require_host_memory(static_cast<double>(bytes_), what);
  // Large arrays ask for huge pages, as NumPy's do. calloc leaves pages untouched until they are used.
  const bool is_large = static_cast<size_t>(bytes_) >= 2 * kHugePageBytes;
  const size_t alignment = is_large ? kHugePageBytes : kAlignment;
  size_t room = bytes_ + alignment;
  allocation_.reset(std::calloc(room, 1));
  void* start = allocation_.get();
  if (start == nullptr) {
    fail("{} would take {}, and there is not that much memory free", what,
         describe_bytes(static_cast<double>(bytes_)));
  }
  data_ = static_cast<std::byte*>(std::align(alignment, bytes_, start, room));
  if (is_large) madvise(data_, bytes_, MADV_HUGEPAGE);
}

HostArray converted(const std::string& name, const HostArray& array, Type type) {
  HostArray result(name, type, array.shape());
  const int64_t elements = array.elements();
  for (int64_t i = 0; i < elements; ++i) {
    store_element(type, result.data(), i,
                  convert(load_element(array.type(), array.data(), i), array.type(), type));
  }
  return result;
}

HostArray read_npy(const std::filesystem::path& path) {
  InputFile file(path);
  const NpyHeader header = read_npy_header(file);
  HostArray array(path.string(), type_of(header), header.shape);
  read_npy_elements(file, header, array.data());
  return array;
}

void write_npy(const std::filesystem::path& path, const HostArray& array) {
  OutputFile file(path);
  file.write(format_npy_header({.kind = numpy_kind(array.type()),
                                .item_bytes = bytes_of(array.type()),
                                .shape = array.shape(),
                                .big_endian = std::endian::native == std::endian::big}));
  file.write({reinterpret_cast<const char*>(array.data()), static_cast<size_t>(array.bytes())});
  file.commit();
}

}  // namespace tw
