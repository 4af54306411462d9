// The policies that the model compares, and what each is worth in the real driver.
#pragma once

#include "queues/simulate/scenario.h"

namespace tw::queues::simulate {

enum class Standing : uint8_t {
  Stock,
  Available,    // a user can turn it on
  NoEffect,     // it has been proposed, and changes nothing in the real driver
  Hypothetical  // this GPU cannot do it
};

/// "stock", "available", "no_effect" or "hypothetical".
std::string_view name_of(Standing standing);

struct Policy {
  std::string name;
  Standing standing = Standing::Stock;
  Rules rules;
  std::string reason;  // what it does, or why it does nothing
};

/// The stock one comes first.
std::vector<Policy> policies_for(const GpuModel& gpu);
/// The stock one, and then those named. Throws an Error for a name that this GPU's list lacks.
std::vector<Policy> policies_named(const GpuModel& gpu, const std::vector<std::string>& names);

}  // namespace tw::queues::simulate
