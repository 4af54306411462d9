#include "codegen/c_helpers.h"

namespace tw::codegen {
namespace {

constexpr std::string_view kUpdate = "void $NAME($T* cell, $T value)";

// The end of a parallel loop orders these with whatever reads the cell, so they can be relaxed.
constexpr Helper kAtomicHelpers[] = {
    {"peek", kWords | kFloats, "$T $NAME($T* cell)", R"($T seen;
__atomic_load(cell, &seen, __ATOMIC_RELAXED);
return seen;)"},
    // It compares bits, so a NaN equals itself. A failure updates `seen`.
    {"replace", kWords | kFloats, "bool $NAME($T* cell, $T* seen, $T value)",
     "return __atomic_compare_exchange(cell, seen, &value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);"},
    {"atomic_add", kWords, kUpdate, "__atomic_fetch_add(cell, value, __ATOMIC_RELAXED);"},
    {"atomic_add", kFloats, kUpdate, R"($T seen = @peek(cell);
while (!@replace(cell, &seen, seen + value)) continue;)"},
    // Most values change nothing, and then the cell's line stays shared.
    {"atomic_min", kWords | kFloats, kUpdate, R"($T seen = @peek(cell);
while (@min(seen, value) != seen && !@replace(cell, &seen, value)) continue;)"},
    {"atomic_max", kWords | kFloats, kUpdate, R"($T seen = @peek(cell);
while (@max(seen, value) != seen && !@replace(cell, &seen, value)) continue;)"},
};

}  // namespace

std::span<const Helper> atomic_helpers() {
  return kAtomicHelpers;
}

}  // namespace tw::codegen
