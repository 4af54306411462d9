// Made-up data for a kernel's arguments.
#pragma once

#include "ir/program.h"
#include "session/host_array.h"

namespace tw {

struct DataStyle {
  /// Floats lie between 1/16 and 1, for logarithms and roots, instead of between -1 and 1.
  bool is_positive = false;
  /// The share of an axis that subscripts from data may reach; less than 1 leaves room for offsets.
  double reach = 1;
  /// Each gives other values.
  uint64_t edition = 0;
};

/// Fills an input of `program`, whose sizes are fixed. Integers that end up in a subscript fit its axis.
/// Those that bound a loop also ascend, as row pointers do. The same arguments give the same data.
void fill_input(const Program& program, const std::string& name, const DataStyle& style, HostArray& array);

/// Uniform between -1 and 1.
void fill_random(HostArray& array, uint64_t seed);

/// The byte that marks memory as not yet written. As any float it is a NaN, and no integer is likely to be
/// it.
constexpr uint8_t poison_of(Type type) {
  return is_float(type) ? 0xFF : 0xA5;
}

}  // namespace tw
