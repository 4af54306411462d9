// The input of `tilewright attention`: B, N and d as int32, then for each batch its Q, K and V, each N by d
// f32 and row-major. Everything is little-endian.
#pragma once

#include "support/files.h"
#include "support/input_file.h"

namespace tw::cli {

struct AttentionSizes {
  int32_t batches = 0;
  int32_t length = 0;
  int32_t features = 0;

  [[nodiscard]] bool is_empty() const { return batches == 0 || length == 0 || features == 0; }
};

/// Reads "B,N,d". Empty unless they are three numbers from 0 to 2^31 - 1.
std::optional<AttentionSizes> parse_attention_sizes(std::string_view text);

/// "B = 2, N = 128 and d = 32".
std::string to_string(const AttentionSizes& sizes);

/// Throws an Error if no file could be so large.
int64_t input_bytes_of(const AttentionSizes& sizes);

/// Uniform between -3 and 3, and the same every time.
void write_attention_input(OutputFile& file, const AttentionSizes& sizes);

/// Every Error names the file, and a wrong size comes with the right one. That of a regular file is checked
/// at once, and that of a pipe as it is read.
class AttentionInput {
 public:
  explicit AttentionInput(std::filesystem::path path);

  [[nodiscard]] const AttentionSizes& sizes() const { return sizes_; }
  /// Of one Q, K or V. The sizes are not empty.
  [[nodiscard]] int64_t matrix_bytes() const;
  void read_matrix(void* destination);
  /// Checks that nothing follows the last matrix.
  void finish();

 private:
  [[noreturn]] void fail_with_size(int64_t actual) const;

  InputFile file_;
  AttentionSizes sizes_;
};

}  // namespace tw::cli
