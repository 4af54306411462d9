#include "insight/ceilings.h"

#include <algorithm>

#include "session/precision.h"

namespace tw::insight {
namespace {

constexpr double kTera = 1e12;

/// In 10^12 a second, at the boost clock. Tensor cores' are dense, with f32 sums.
struct DataSheet {
  std::string_view machine;
  std::string_view card;
  double f32_flops;
  double f64_flops;
  double tensor_flops;  // 0 if no step can use them
  double f64_tensor_flops;
  double bytes;
};

// The cards whose multiprocessors targets/target.cpp counts.
constexpr std::array kDataSheets{
    DataSheet{"sm_75", "T4", 8.1, 0.25, 0, 0, 0.32},
    DataSheet{"sm_80", "A100 SXM 80GB", 19.5, 9.7, 312, 19.5, 2.039},
    DataSheet{"sm_86", "RTX 3090", 35.6, 0.56, 71, 0, 0.936},
    DataSheet{"sm_89", "RTX 4070", 29.1, 0.46, 58.3, 0, 0.504},
    DataSheet{"sm_90a", "H100 SXM", 67, 34, 989, 67, 3.35},
    DataSheet{"gfx90a", "half an MI250X", 23.9, 23.9, 0, 0, 1.638},
    DataSheet{"gfx942", "MI300X", 163.4, 81.7, 0, 0, 5.3},
};

}  // namespace

std::optional<Ceilings> ceilings_of(const Program& kernel, const Target& target,
                                    const std::optional<Peaks>& measured) {
  std::optional<Ceilings> ceilings;
  const auto sheet = std::ranges::find(kDataSheets, target.gpu.name, &DataSheet::machine);
  if (target.is_gpu && sheet != kDataSheets.end()) {
    const auto stated = [&](double value) { return Ceiling{value * kTera, std::string(sheet->card)}; };
    const bool uses_f64 = float_types_of(kernel).contains(Type::F64);
    ceilings = {stated(uses_f64 ? sheet->f64_flops : sheet->f32_flops), stated(sheet->bytes)};
    const double tensor_flops = uses_f64 ? sheet->f64_tensor_flops : sheet->tensor_flops;
    if (tensor_flops > 0) ceilings->tensor_flops = stated(tensor_flops);
  }
  if (!measured) return ceilings;
  return Ceilings{
      {measured->flops}, {measured->bytes_per_second}, ceilings ? ceilings->tensor_flops : std::nullopt};
}

double roofline_seconds(const Counts& work, const Ceilings& ceilings, bool uses_tensor_cores) {
  const Ceiling roof = uses_tensor_cores ? ceilings.tensor_flops.value_or(ceilings.flops) : ceilings.flops;
  return std::max(work.operations.value_or(Count{}).value / roof.value,
                  work.bytes.value / ceilings.bytes_per_second.value);
}

}  // namespace tw::insight
