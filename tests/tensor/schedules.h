// Pieces of hand-written schedules for tensor cores.
#pragma once

#include "common/expectations.h"
#include "tensor/products.h"

namespace tw {

inline const std::string kProduct = kProductDomain + "arg a, b: bf16\nc[i,j] = sum(k, a[i,k]*b[k,j])\n";
inline const std::string kF32Product = kProductDomain + "c[i,j] = sum(k, a[i,k]*b[k,j])\n";

inline const std::string kMaskedProduct =
    kProductDomain + "arg keep: bool\nc[i,j] = sum(k, a[i,k]*b[k,j]) if keep[i] else 0";

inline std::string tiled(int rows, int columns, int depth) {
  return fmt::format("split i {}; split j {}; split k {}; reorder i0 j0 k0 i1 j1 k1; ", rows, columns, depth);
}

inline const std::string kSums = "stage c at j0 as sums[i1,j1] register; ";

inline std::string operands(int a_swizzle, int b_swizzle) {
  return fmt::format("stage a at k0 as sa shared swizzle={}; stage b at k0 as sb shared swizzle={}; ",
                     a_swizzle, b_swizzle);
}

/// All but the marks. Each operand has the widest swizzle that its rows fill.
inline std::string staged(int rows, int columns, int depth) {
  return tiled(rows, columns, depth) + kSums + operands(std::min(2 * depth, 128), std::min(2 * columns, 128));
}

inline const std::string kSmall = staged(64, 16, 16);
inline const std::string kSmallAtom = "tensorize c wgmma.m64n16k16; ";
inline const std::string kTmaRings = "tma sa sb; ring sa sb 2; ";

/// The first product's result is an operand of the second, as in attention.
inline const std::string kTwoProducts = R"(
domain {[g,t]: 0<=g<m and 0<=t<n}
domain {[i,j,k,r,x,y]: 0<=i,x<128 and 0<=j,y,k,r<16}
arg a, b, v: bf16
<> s[g,t,x,y] = sum(k, a[g,x,k]*b[t,y,k])
<bf16> w[g,t,x,y] = maximum(s[g,t,x,y], 0)
o[g,i,r] = sum((t,j), w[g,t,i,j]*v[t,j,r]))";

inline const std::string kBothStaged = R"(
reorder o.t i r j; fuse t; fission x; stage o at g as sums[i,r] register
stage a at g as sa shared swizzle=32; stage b at t as sb shared swizzle=32; stage v at t as sv shared swizzle=32
grid g; tensorize s wgmma.m64n16k16 row_warps=8; tensorize o wgmma.m64n16k16 row_warps=8
)";
inline const std::string kBothOnTensorCores = kBothStaged + "tma sa sb sv; ring sb sv 2; ";

/// A kernel with its sizes fixed, scheduled by hand.
struct ByHand {
  Program kernel;
  Program program;

  ByHand(const std::string& text, const std::string& schedule, const Sizes& sizes)
      : kernel(specialize(kernel_from(text), sizes_of(kernel_from(text), sizes))),
        program(apply_schedule(kernel, schedule_from(schedule))),
        sizes_(sizes_of(kernel, sizes)) {}

  [[nodiscard]] Module lowered(const std::string& target = "sim:sm_90a") const {
    return lower_verified(program, parse_target(target));
  }
  [[nodiscard]] Sample sample() const { return {kernel, sizes_}; }

  [[nodiscard]] testing::AssertionResult is_right_on(const Targets& targets) const {
    const Outcome outcome = try_out(program, {}, {sample()}, targets);
    const std::string problem = outcome.fault + join(outcome.misfits, "\n");
    return testing::AssertionResult(problem.empty()) << problem;
  }

 private:
  Sizes sizes_;
};

}  // namespace tw
