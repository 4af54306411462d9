#include "server/examples.h"

#include "server/numbers.h"
#include "support/trimmed.h"

namespace tw::server {
namespace {

struct ExampleSizes {
  const char* file;
  const char* title;
  const char* for_cpu;
  const char* for_gpu;
};

// On a CPU, the naive kernels take a few tenths of a second at most.
constexpr auto kExampleSizes = std::to_array<ExampleSizes>({
    {"matmul.tw", "Matrix product", "m=512 n=512 l=512", "m=2048 n=2048 l=2048"},
    {"dense_layer.tw", "Dense layer", "m=512 n=512 l=512", "m=2048 n=2048 l=2048"},
    {"batched_matmul.tw", "Batched product", "batch=16 m=192 n=192 l=192", "batch=64 m=512 n=512 l=512"},
    {"attention.tw", "Attention", "B=1 H=4 N=512 M=512 D=64", "B=2 H=16 N=1024 M=1024 D=64"},
    {"convolution.tw", "Convolution", "B=2 C=64 F=64 H=32 W=32", "B=16 C=128 F=128 H=32 W=32"},
    {"softmax.tw", "Softmax", "m=2048 n=1024", "m=8192 n=2048"},
    {"layer_norm.tw", "Layer norm", "m=2048 n=1024", "m=8192 n=2048"},
    {"stencil.tw", "Stencil", "m=2048 n=2048", "m=4096 n=4096"},
    {"histogram.tw", "Histogram", "bins=256 n=4194304", "bins=256 n=16777216"},
    {"csr.tw", "Sparse product", "m=65536 n=65536 entries=1048576", "m=262144 n=262144 entries=8388608"},
});

/// The comment that a file starts with.
std::string summary_of(std::string_view text) {
  return text.starts_with('#') ? std::string(trimmed(text.substr(1, text.find('\n') - 1))) : "";
}

}  // namespace

std::vector<Example> examples_for(const Target& target) {
  static const std::map<std::string, std::string> files{
#include "example_files.inc"
  };
  std::vector<Example> examples;
  for (const ExampleSizes& sizes : kExampleSizes) {
    const std::string& text = files.at(sizes.file);
    examples.push_back({sizes.title,
                        summary_of(text),
                        {.file_name = sizes.file,
                         .text = text,
                         .numbers = parse_numbers(target.is_gpu ? sizes.for_gpu : sizes.for_cpu)}});
  }
  return examples;
}

}  // namespace tw::server
