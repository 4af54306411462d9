// The helpers that only simt kernels call. CUDA C++ Programming Guide, "Atomic Functions".
#include "codegen/simt_printer.h"

namespace tw::codegen {
namespace {

constexpr std::string_view kFetch = "$T $NAME($T* cell, $T value)";
constexpr Types kUnsigned32 = types(Type::U32);
constexpr Types kUnsigned64 = types(Type::U64);

// For what CUDA has no function for. `next` is made from `old.number`; if it is the same, nothing is swapped.
#define TW_SWAPPING_LOOP(next)                                       \
  "union { $T number; $U bits; } old = {*(volatile $T*)cell}, next;" \
  "\nfor (;;) {\n  next.number = " next                              \
  ";\n  if (next.bits == old.bits) return old.number;"               \
  "\n  const $U found = atomicCAS(($U*)cell, old.bits, next.bits);"  \
  "\n  if (found == old.bits) return old.number;\n  old.bits = found;\n}"

constexpr Helper kSimtHelpers[] = {
    {"fetch_add", kFloats, kFetch, "return atomicAdd(cell, value);"},
    {"fetch_add", kIntegers, kFetch, "return atomicAdd(($U*)cell, ($U)value);"},
    {"fetch_min", kIntegers, kFetch, "return atomicMin(cell, value);"},
    {"fetch_max", kIntegers, kFetch, "return atomicMax(cell, value);"},
    {"fetch_min", kFloats, kFetch, TW_SWAPPING_LOOP("value < old.number ? value : old.number")},
    {"fetch_max", kFloats, kFetch, TW_SWAPPING_LOOP("value > old.number ? value : old.number")},
    {"fetch_nan_min", kFloats, kFetch,
     TW_SWAPPING_LOOP("value < old.number || old.number != old.number ? value : old.number")},
    {"fetch_nan_max", kFloats, kFetch,
     TW_SWAPPING_LOOP("value > old.number || old.number != old.number ? value : old.number")},
    {"fetch_and", kIntegers, kFetch, "return atomicAnd(($U*)cell, ($U)value);"},
    {"fetch_or", kIntegers, kFetch, "return atomicOr(($U*)cell, ($U)value);"},
    {"fetch_xor", kIntegers, kFetch, "return atomicXor(($U*)cell, ($U)value);"},
    {"fetch_increment", kUnsigned32, kFetch, "return atomicInc(cell, value);"},
    {"fetch_decrement", kUnsigned32, kFetch, "return atomicDec(cell, value);"},
    {"fetch_increment", kUnsigned64, kFetch, TW_SWAPPING_LOOP("old.number >= value ? 0 : old.number + 1")},
    {"fetch_decrement", kUnsigned64, kFetch,
     TW_SWAPPING_LOOP("old.number == 0 || old.number > value ? value : old.number - 1")},
    {"fetch_exchange", kIntegers | kFloats, kFetch, R"(union { $T number; $U bits; } both = {value};
both.bits = atomicExch(($U*)cell, both.bits);
return both.number;)"},
    {"fetch_compare_exchange", kIntegers, "$T $NAME($T* cell, $T expected, $T value)",
     "return atomicCAS(($U*)cell, ($U)expected, ($U)value);"},

    {"pop_count", kUnsigned32, "$T $NAME($T a)", "return __popc(a);"},
    {"pop_count", kUnsigned64, "$T $NAME($T a)", "return __popcll(a);"},
    {"leading_zeros", kUnsigned32, "$T $NAME($T a)", "return __clz(a);"},
    {"leading_zeros", kUnsigned64, "$T $NAME($T a)", "return __clzll(a);"},
    {"reverse_bits", kUnsigned32, "$T $NAME($T a)", "return __brev(a);"},
    {"reverse_bits", kUnsigned64, "$T $NAME($T a)", "return __brevll(a);"},

    {"sync_grid", kUnsigned32, "void $NAME()",
     R"(// The blocks' shares add up to 2^31, so the last flips the top bit and leaves the rest as it was.
asm volatile("barrier.sync 0;" ::: "memory");
if (threadIdx.x + threadIdx.y + threadIdx.z == 0) {
  const unsigned others = gridDim.x * gridDim.y * gridDim.z - 1;
  const unsigned share = blockIdx.x + blockIdx.y + blockIdx.z == 0 ? 0x80000000 - others : 1;
  __threadfence();
  const unsigned before = atomicAdd(&tw_grid_arrivals, share);
  while ((before ^ *(volatile unsigned*)&tw_grid_arrivals) < 0x80000000) {}
  __threadfence();
}
asm volatile("barrier.sync 0;" ::: "memory");)"},
};

#undef TW_SWAPPING_LOOP

}  // namespace

std::span<const Helper> simt_helpers() {
  return kSimtHelpers;
}

}  // namespace tw::codegen
