// The roofs of a roofline: measured where the machine is here, else from the data sheet of a typical card.
#pragma once

#include "analysis/counts.h"
#include "measure/peaks.h"

namespace tw::insight {

struct Ceiling {
  double value = 0;
  std::string data_sheet;  // the card that it is of; empty if the value was measured
};

struct Ceilings {
  Ceiling flops;  // of multiply-adds in the kernel's widest float type
  Ceiling bytes_per_second;
  std::optional<Ceiling> tensor_flops;  // of dense 16-bit or f64 products; always from a data sheet
};

/// Nothing for a machine that has neither measured peaks nor a data sheet.
std::optional<Ceilings> ceilings_of(const Program& kernel, const Target& target,
                                    const std::optional<Peaks>& measured);

/// The time of a variant that reaches the roof. One whose arrays stay in the caches can beat it.
double roofline_seconds(const Counts& work, const Ceilings& ceilings, bool uses_tensor_cores);

}  // namespace tw::insight
