#include "session/strided_copy.h"

#include <cstring>
#include <mutex>
#include <numeric>

#include "frontend/frontend.h"
#include "ir/tree.h"
#include "support/error.h"

namespace tw {
namespace {

/// The strides count words.
struct CopyAxis {
  int64_t length = 1;
  int64_t to_stride = 0;
  int64_t from_stride = 0;
};

/// In words: the widest pieces of the elements that are aligned on both sides.
struct WordCopy {
  std::byte* to = nullptr;
  std::byte* from = nullptr;
  int64_t word_bytes = 1;
  std::vector<CopyAxis> axes;
};

WordCopy in_words(StridedMemory to, StridedMemory from, std::span<const int64_t> shape, int element_bytes) {
  int64_t word = element_bytes;
  for (const StridedMemory& memory : {to, from}) {
    word = std::gcd(word, reinterpret_cast<intptr_t>(memory.first));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] > 1) word = std::gcd(word, memory.strides[axis]);
    }
  }
  WordCopy copy{static_cast<std::byte*>(to.first), static_cast<std::byte*>(from.first), word};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1)
      copy.axes.push_back({shape[axis], to.strides[axis] / word, from.strides[axis] / word});
  }
  if (word < element_bytes || copy.axes.empty()) copy.axes.push_back({element_bytes / word, 1, 1});
  // Neighbouring threads then write neighbouring words.
  std::ranges::sort(copy.axes, std::greater(), [](const CopyAxis& axis) { return std::abs(axis.to_stride); });
  return copy;
}

void copy_on_host(std::byte* to, const std::byte* from, std::span<const CopyAxis> axes, int64_t word_bytes) {
  if (axes.empty()) {
    std::memcpy(to, from, word_bytes);
    return;
  }
  for (int64_t i = 0; i < axes.front().length; ++i) {
    copy_on_host(to + i * axes.front().to_stride * word_bytes,
                 from + i * axes.front().from_stride * word_bytes, axes.subspan(1), word_bytes);
  }
}

Program copying_program(size_t rank, int64_t word_bytes) {
  std::string text = fmt::format("arg to, from: u{}\n", 8 * word_bytes);
  std::string to = "to_start";
  std::string from = "from_start";
  for (size_t axis = 0; axis < rank; ++axis) {
    text += fmt::format("domain {{[i{0}]: 0 <= i{0} < n{0}}}\n", axis);
    to += fmt::format(" + i{0}*to{0}", axis);
    from += fmt::format(" + i{0}*from{0}", axis);
  }
  Program program =
      parse_kernel({"strided_copy", fmt::format("{}to[{}] = from[{}]", text, to, from)}).program;
  // No step can prove this for unknown strides, but the caller vouches for it.
  for_each_loop(program.body, [](Loop& loop) { loop.marks.mapping = Mapping::Parallel; });
  return program;
}

struct Copier {
  Signature signature;
  std::unique_ptr<Executable> executable;
};

const Copier& copier_for(const WordCopy& copy, const Target& target) {
  static std::mutex mutex;
  // Never destroyed, since the driver may be gone by then.
  static auto& copiers = *new std::map<std::tuple<std::string, size_t, int64_t>, Copier>;
  const std::lock_guard lock(mutex);
  Copier& copier = copiers[{to_string(target), copy.axes.size(), copy.word_bytes}];
  if (!copier.executable) {
    const Program program = copying_program(copy.axes.size(), copy.word_bytes);
    copier = {program.signature, build(program, target)};
  }
  return copier;
}

void launch_copy(const WordCopy& copy, const Target& target, StreamHandle stream) {
  std::map<std::string, int64_t> sizes{
      {"to_start", 0}, {"from_start", 0}, {"to_length", 1}, {"from_length", 1}};
  for (size_t number = 0; number < copy.axes.size(); ++number) {
    const CopyAxis& axis = copy.axes[number];
    sizes[fmt::format("n{}", number)] = axis.length;
    for (const auto& [side, stride] :
         {std::pair<std::string, int64_t>{"to", axis.to_stride}, {"from", axis.from_stride}}) {
      const int64_t reach = (axis.length - 1) * stride;
      sizes[side + std::to_string(number)] = reach == 0 ? 0 : stride;
      sizes[side + "_start"] += std::max<int64_t>(-reach, 0);
      sizes[side + "_length"] += std::abs(reach);
    }
  }
  if (std::max(sizes["to_length"], sizes["from_length"]) > kLargestSize) {
    WordCopy half = copy;
    CopyAxis& widest = *std::ranges::max_element(half.axes, {}, [](const CopyAxis& axis) {
      return (axis.length - 1) * std::max(std::abs(axis.to_stride), std::abs(axis.from_stride));
    });
    const int64_t rest = widest.length / 2;
    widest.length -= rest;
    launch_copy(half, target, stream);
    half.to += widest.length * widest.to_stride * copy.word_bytes;
    half.from += widest.length * widest.from_stride * copy.word_bytes;
    widest.length = rest;
    launch_copy(half, target, stream);
    return;
  }

  const Copier& copier = copier_for(copy, target);
  Arguments arguments;
  for (const Size& size : copier.signature.sizes) arguments.sizes.push_back(sizes.at(size.name));
  for (const ArrayArgument& array : copier.signature.arrays) {
    arguments.arrays.push_back((array.written ? copy.to : copy.from) -
                               sizes.at(array.name + "_start") * copy.word_bytes);
  }
  copier.executable->run(arguments, stream);
}

}  // namespace

void copy_strided(StridedMemory to, StridedMemory from, std::span<const int64_t> shape, int element_bytes,
                  const Target& target, StreamHandle stream) {
  if (std::ranges::count(shape, 0) > 0) return;
  const WordCopy copy = in_words(to, from, shape, element_bytes);
  if (target.backend == Backend::Cpu) {
    copy_on_host(copy.to, copy.from, copy.axes, copy.word_bytes);
  } else {
    launch_copy(copy, target, stream);
  }
}

}  // namespace tw
