// Attention on a file of batches. The mathematics is ordinary kernel text, which gets an ordinary schedule.
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "cli/json.h"
#include "frontend/frontend.h"
#include "runtime/gpu.h"
#include "session/chunks.h"
#include "support/algorithm.h"

namespace tw::cli {
namespace {

constexpr const char* kMathematics = R"(
domain {[b,i,j,f,e]: 0<=b<B and 0<=i,j<N and 0<=f,e<d}
arg q, k, v, o: f32
<> s[b,i,j] = sum(f, q[b,i,f]*k[b,j,f]) / sqrt(d)
<> top[b,i] = max(j, s[b,i,j])
<> p[b,i,j] = exp(s[b,i,j] - top[b,i])
<> total[b,i] = sum(j, p[b,i,j])
o[b,i,e] = sum(j, p[b,i,j] / total[b,i] * v[b,j,e])
)";

/// Of each array in a chunk: enough to keep a large GPU busy, and little enough to be pinned quickly.
constexpr int64_t kChunkBytes = 8 << 20;

/// While it lives, a signal that ends the process first removes the unfinished file.
class RemovedOnSignal {
 public:
  explicit RemovedOnSignal(const OutputFile& file) {
    draft = file.draft().c_str();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      if (std::signal(signal, remove_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
    }
  }
  RemovedOnSignal(const RemovedOnSignal&) = delete;
  RemovedOnSignal& operator=(const RemovedOnSignal&) = delete;
  ~RemovedOnSignal() { draft = ""; }

 private:
  static void remove_and_end(int signal) {
    ::unlink(draft);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline std::atomic<const char*> draft = "";
};

void write_whole(const std::filesystem::path& path, int64_t bytes,
                 const std::function<void(OutputFile&)>& fill) {
  OutputFile file(path);
  const RemovedOnSignal guard(file);
  std::error_code unknown;
  const uintmax_t room = std::filesystem::space(file.draft(), unknown).available;
  if (!unknown && room > 0 && static_cast<uintmax_t>(bytes) > room) {
    fail("{} would take {}, but its disk has {} free", path.string(),
         describe_bytes(static_cast<double>(bytes)), describe_bytes(static_cast<double>(room)));
  }
  fill(file);
  file.commit();
}

Program program_for(const AttentionSizes& sizes, int64_t batches, Precision precision) {
  Program program = parse_kernel({"attention", kMathematics}).program;
  program.precision = precision;
  return specialize(program, {{"B", batches}, {"N", sizes.length}, {"d", sizes.features}});
}

/// As even as can be, so that one build serves all the chunks and the last needs little padding.
int64_t batches_per_chunk(const AttentionInput& input) {
  const int64_t batches = input.sizes().batches;
  return ceil_div(batches, ceil_div(batches, std::max<int64_t>(1, kChunkBytes / input.matrix_bytes())));
}

Chunks chunks_of(const Program& program, int64_t per_chunk, AttentionInput& input, OutputFile& output) {
  const int64_t batches = input.sizes().batches;
  const int64_t matrix_bytes = input.matrix_bytes();
  const auto place_of = [&](const char* name) {
    return program.argument(name) - program.signature.arrays.data();
  };
  const auto batches_in = [=](int64_t chunk) { return std::min(per_chunk, batches - chunk * per_chunk); };
  const auto load = [=, &input, places = std::array{place_of("q"), place_of("k"), place_of("v")}](
                        int64_t chunk, const std::vector<void*>& arrays) {
    for (int64_t batch = 0; batch < per_chunk; ++batch) {
      for (const ptrdiff_t place : places) {
        char* const matrix = static_cast<char*>(arrays[place]) + batch * matrix_bytes;
        if (batch < batches_in(chunk)) {
          input.read_matrix(matrix);
        } else {
          std::memset(matrix, 0, matrix_bytes);
        }
      }
    }
  };
  const auto save = [=, &output, place = place_of("o")](int64_t chunk, const std::vector<void*>& arrays) {
    output.write(
        {static_cast<const char*>(arrays[place]), static_cast<size_t>(batches_in(chunk) * matrix_bytes)});
  };
  return {ceil_div(batches, per_chunk), load, save};
}

/// Returns the precision that it used.
Precision compute(const Job& job, const Options& options, AttentionInput& input, OutputFile& output) {
  const int64_t per_chunk = batches_per_chunk(input);
  Job chunk{.program = program_for(input.sizes(), per_chunk, job.program.precision), .target = job.target};
  const std::string& schedule = options.schedules.front();
  chunk.schedules.emplace(schedule, choose_schedule(schedule));
  const Variant variant = schedule_job(chunk, options);
  if (std::ranges::any_of(variant.plan.program.signature.arrays,
                          [](const ArrayArgument& array) { return array.view.has_value(); }))
    fail("{} changes the layout of an argument, which the file's format fixes", schedule);
  const std::unique_ptr<Executable> executable = build(variant);
  const Signature& signature = chunk.program.signature;
  const DeviceScope device(job.target);
  run_chunks(*executable, signature, bind_shapes(signature, {}), runs_on_device(job.target),
             chunks_of(chunk.program, per_chunk, input, output));
  return chunk.precision_used;
}

Job run_on_file(const Options& options, const std::filesystem::path& output_path) {
  AttentionInput input(options.input_file);
  const AttentionSizes& sizes = input.sizes();
  std::error_code error;
  if (is_regular_file(output_path, error) && equivalent(options.input_file, output_path, error)) {
    fail("the output {} would replace the input", output_path.string());
  }
  Job job{.target = target_of(options)};
  require_runnable(job.target);
  const Precision usual = job.target.is_gpu ? Precision::Split : Precision::Default;
  job.program = program_for(sizes, sizes.batches, options.precision.value_or(usual));
  write_whole(output_path, sizes.is_empty() ? 0 : sizes.batches * input.matrix_bytes(),
              [&](OutputFile& output) {
                if (!sizes.is_empty()) job.precision_used = compute(job, options, input, output);
                input.finish();
              });
  return job;
}

/// A report would spoil data that go to the standard output.
bool is_standard_output(const std::filesystem::path& path) {
  struct stat file {};
  struct stat standard {};
  return ::stat(path.c_str(), &file) == 0 && ::fstat(STDOUT_FILENO, &standard) == 0 &&
         file.st_dev == standard.st_dev && file.st_ino == standard.st_ino;
}

}  // namespace

int attention_command(const Options& options) {
  const bool is_quiet = is_standard_output(options.output_file.value_or(options.input_file));
  std::string report;
  if (const std::optional<AttentionSizes>& sizes = options.generated) {
    const int64_t bytes = input_bytes_of(*sizes);
    write_whole(options.input_file, bytes, [&](OutputFile& file) { write_attention_input(file, *sizes); });
    report = options.json ? generated_json(options.input_file, *sizes)
                          : fmt::format("wrote {} bytes to {}, for {}\n", bytes, options.input_file.string(),
                                        to_string(*sizes));
  }
  if (options.output_file) {
    const Job job = run_on_file(options, *options.output_file);
    if (job.precision_used == Precision::Tf32) warn("with tf32 the error may be far above 1e-4");
    report = options.json ? attention_json(job, options, *options.output_file)
                          : report + "ran " + describe_run(job) + "\n";
  }
  if (!is_quiet) print(report);
  return kSuccess;
}

}  // namespace tw::cli
