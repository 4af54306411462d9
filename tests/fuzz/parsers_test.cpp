// Damaged kernels, schedules and .npy files. Each is either refused with an Error that says where, or gives
// something sound. Any other exception, and of course a crash, is a fault.
#include "codegen/codegen.h"
#include "common/conformance.h"
#include "common/corpus.h"
#include "fuzz/mutations.h"
#include "lower/lower.h"
#include "recipes/plan.h"
#include "support/npy.h"

namespace tw {
namespace {

std::vector<std::string> kernel_seeds() {
  std::vector<std::string> seeds;
  for (const std::string& name : conformance_cases()) {
    seeds.push_back(conformance::kernel_text(
        conformance::Json::parse(read_file(conformance::folder() / (name + ".json")))));
  }
  for (const CorpusKernel& kernel : corpus()) seeds.push_back(kernel.text);
  return seeds;
}

bool is_refused_at(const std::string& file, const std::function<void()>& read) {
  try {
    read();
    return false;
  } catch (const Error& error) {
    ensure(std::string_view(error.what()).starts_with(file + ":"),
           std::string("no place is named: ") + error.what());
    return true;
  }
}

TEST(Parsers, OfKernels) {
  mutate_each(1500, kernel_seeds(), [](size_t, const std::string& text) {
    Program program;
    if (is_refused_at("k.tw", [&] { program = parse_kernel({"k.tw", text}).program; })) return false;
    verify(program);
    const Target target = parse_target(text.size() % 2 == 0 ? "cpu:avx2" : "cuda:sm_80");
    try {
      emit_source(lower(plan(program, target).program, target), target);
    } catch (const Error& error) {
      // The recipes take any valid kernel, unless its numbers are enormous.
      const std::string_view reason = error.what();
      if (reason.find("overflows") == reason.npos && reason.find("too large") == reason.npos) throw;
    }
    return true;
  });
}

TEST(Parsers, OfSchedules) {
  std::vector<Program> kernels;
  std::vector<std::string> seeds;
  for (const char* example : {"dense_layer", "softmax", "stencil", "csr", "histogram"}) {
    const Program kernel =
        parse_kernel({"k.tw", read_file(source_tree() / "examples" / (example + std::string(".tw")))})
            .program;
    for (const char* target : {"cpu:avx2", "cuda:sm_80"}) {
      const Schedule schedule = plan(kernel, parse_target(target)).schedule;
      if (schedule.empty()) continue;
      kernels.push_back(kernel);
      seeds.push_back(to_string(schedule));
    }
  }
  mutate_each(300, seeds, [&](size_t index, const std::string& text) {
    return !is_refused_at("k.sched", [&] {
      const Source source("k.sched", text);
      verify(apply_schedule(kernels[index], parse_schedule(source), &source));
    });
  });
}

TEST(Parsers, OfNpyFiles) {
  const std::vector<std::string> seeds{
      format_npy_header({.shape = {2, 3}}) + std::string(24, 'a'),
      format_npy_header(
          {.kind = 'i', .item_bytes = 8, .shape = {2, 1, 3}, .big_endian = true, .fortran_order = true}) +
          std::string(48, 'b'),
      format_npy_header({.kind = 'b', .item_bytes = 1, .shape = {0, 5}, .fortran_order = true}),
      format_npy_header({.item_bytes = 2}) + "cc"};
  const TemporaryDirectory directory;
  const std::filesystem::path path = directory.path() / "a.npy";
  mutate_each(3000, seeds, [&](size_t index, std::string bytes) {
    // Otherwise nearly every change would be caught by the header's length.
    const size_t header_end = bytes.rfind('\n');
    if (index % 2 == 1 && header_end != std::string::npos && header_end > 9) {
      bytes[8] = static_cast<char>(header_end - 9);
      bytes[9] = static_cast<char>((header_end - 9) >> 8);
    }
    write_file(path, bytes);
    try {
      InputFile file(path);
      const NpyHeader header = read_npy_header(file);
      size_t size = header.item_bytes;
      for (const int64_t length : header.shape) size *= length;
      ensure(size <= bytes.size(), "the data are not as long as the header says");
      std::vector<std::byte> elements(size + 1, std::byte{7});
      read_npy_elements(file, header, elements.data());
      ensure(elements.back() == std::byte{7}, "reading writes past the end");
      return true;
    } catch (const Error& error) {
      if (!std::string_view(error.what()).starts_with("cannot read " + path.string())) throw;
      return false;
    }
  });
}

}  // namespace
}  // namespace tw
