#include "cli/attention_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <limits>
#include <span>
#include <utility>

#include "measure/inputs.h"
#include "support/error.h"

namespace tw::cli {
namespace {

using Header = std::array<int32_t, 3>;
/// Holds the size of any file that a header can describe.
__extension__ using Huge = __int128;

static_assert(std::endian::native == std::endian::little);
constexpr int64_t kHeaderBytes = sizeof(Header);
constexpr int64_t kElementBytes = sizeof(float);
constexpr int64_t kBlockBytes = 1 << 20;
constexpr float kLargestValue = 3;

Huge exact_bytes_of(const AttentionSizes& sizes) {
  return kHeaderBytes + Huge{3} * kElementBytes * sizes.batches * sizes.length * sizes.features;
}

}  // namespace

std::optional<AttentionSizes> parse_attention_sizes(std::string_view text) {
  Header numbers{};
  for (int32_t& number : numbers) {
    const bool is_last = &number == &numbers.back();
    const size_t length = is_last ? text.size() : text.find(',');
    if (length == std::string_view::npos) return std::nullopt;
    const std::string_view digits = text.substr(0, length);
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size() || number < 0) return std::nullopt;
    text.remove_prefix(is_last ? length : length + 1);
  }
  return AttentionSizes{numbers[0], numbers[1], numbers[2]};
}

std::string to_string(const AttentionSizes& sizes) {
  return fmt::format("B = {}, N = {} and d = {}", sizes.batches, sizes.length, sizes.features);
}

int64_t input_bytes_of(const AttentionSizes& sizes) {
  const Huge bytes = exact_bytes_of(sizes);
  if (bytes > std::numeric_limits<int64_t>::max()) {
    fail("{} need {} bytes, which is more than a file can hold", to_string(sizes), bytes);
  }
  return static_cast<int64_t>(bytes);
}

void write_attention_input(OutputFile& file, const AttentionSizes& sizes) {
  const Header header{sizes.batches, sizes.length, sizes.features};
  file.write({reinterpret_cast<const char*>(header.data()), sizeof header});
  HostArray block("a block of random values", Type::F32, {kBlockBytes / kElementBytes});
  for (int64_t left = input_bytes_of(sizes) - kHeaderBytes; left > 0; left -= kBlockBytes) {
    fill_random(block, left);
    for (float& value : std::span(reinterpret_cast<float*>(block.data()), block.elements()))
      value *= kLargestValue;
    file.write(
        {reinterpret_cast<const char*>(block.data()), static_cast<size_t>(std::min(left, kBlockBytes))});
  }
}

AttentionInput::AttentionInput(std::filesystem::path path) : file_(std::move(path)) {
  Header header{};
  if (file_.read(header.data(), sizeof header) < sizeof header) {
    fail("{} should start with a header of {} bytes (B, N and d), but it has only {} bytes",
         file_.path().string(), kHeaderBytes, file_.position());
  }
  sizes_ = {header[0], header[1], header[2]};
  if (std::ranges::min(header) < 0) {
    fail("the header of {} says {}, but no size may be negative", file_.path().string(), to_string(sizes_));
  }
  if (const std::optional<int64_t> size = file_.size()) {
    if (*size != exact_bytes_of(sizes_)) fail_with_size(*size);
  } else {
    input_bytes_of(sizes_);
  }
}

int64_t AttentionInput::matrix_bytes() const {
  return kElementBytes * sizes_.length * sizes_.features;
}

void AttentionInput::read_matrix(void* destination) {
  if (std::cmp_less(file_.read(destination, matrix_bytes()), matrix_bytes()))
    fail_with_size(file_.position());
}

void AttentionInput::finish() {
  if (char next = 0; file_.read(&next, 1) == 0) return;
  // A pipe may never end, so it is not read on.
  fail("the header of {} says {}, so it should have {} bytes, but it has more", file_.path().string(),
       to_string(sizes_), exact_bytes_of(sizes_));
}

void AttentionInput::fail_with_size(int64_t actual) const {
  fail("the header of {} says {}, so it should have {} bytes, but it has {}", file_.path().string(),
       to_string(sizes_), exact_bytes_of(sizes_), actual);
}

}  // namespace tw::cli
