// The model's constants by name, each with where its usual value comes from.
#pragma once

#include <span>

#include "queues/simulate/scenario.h"

namespace tw::queues::simulate {

struct ConstantRow {
  std::string_view name;  // of its flag, without the dashes in front
  double Constants::*member;
  Vendor vendor;
  std::string_view meaning;
  std::string_view source;

  /// Its name in JSON: time_slice for --time-slice.
  [[nodiscard]] std::string field() const;
};

/// Every usual value is an assumption, and none is fitted to a measurement of several processes.
std::span<const ConstantRow> constant_rows();

}  // namespace tw::queues::simulate
