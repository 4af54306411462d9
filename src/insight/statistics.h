// What a variant does in one call, as its generated code spells it. docs/statistics.md explains each figure.
#pragma once

#include "insight/ceilings.h"
#include "insight/occupancy.h"
#include "insight/subject.h"

namespace tw::insight {

struct OperationCount {
  std::string name;
  Type type = Type::F32;
  Count count;
};

/// In bytes.
struct Traffic {
  Level level = Level::Global;
  Count read;
  Count written;
};

struct ArrayTraffic {
  std::string name;
  int64_t bytes = 0;  // its size
  Traffic traffic;
};

struct KernelStatistics {
  std::string name;
  Count launches;
  Count blocks;  // of an average launch
  int threads = 0;
  int64_t shared_bytes = 0;
  Count barriers;  // that an average thread meets
  Count signal_waits;
  std::optional<int> registers;
  std::optional<int64_t> spilled_bytes;
  Occupancy occupancy;
  double waves = 0;

  /// Averages over a sample of each access's requests.
  std::optional<double> load_sectors;
  std::optional<double> store_sectors;
  std::optional<double> conflict_share;  // of the passes of shared memory
};

struct RooflinePoint {
  /// Neither work that a variant adds, on padding say, nor work that it skips behind a mask.
  double operations = 0;
  double intensity = 0;       // those for each byte of arguments and workspace asked for
  double best_intensity = 0;  // if each argument moved once
  bool uses_tensor_cores = false;
  std::optional<Ceilings> ceilings;
};

struct Statistics {
  Target target;
  Count needed_operations;  // by the kernel as it is written
  Count needed_bytes;
  Count flops;
  std::vector<OperationCount> operations;  // the most frequent first
  std::vector<Traffic> levels;             // the slowest first
  std::vector<ArrayTraffic> arrays;        // likewise
  std::vector<KernelStatistics> kernels;
  RooflinePoint roofline;
  std::vector<std::string> notes;
};

/// Runs nothing. For CUDA it compiles the kernels, if there is an NVRTC, to learn their registers.
Statistics statistics_of(const Subject& subject, const std::optional<Peaks>& measured = std::nullopt);

/// Its part about a GPU's kernels. Adds to `notes` what it could not find out.
std::vector<KernelStatistics> kernel_statistics_of(const Subject& subject, std::vector<std::string>& notes);

}  // namespace tw::insight
