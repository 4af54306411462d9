// PTX instructions as small functions, so that a kernel reads as one call a line:
//
//   static __device__ __forceinline__ void tw_signal_arrive(const void* signal) {
//     asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(tw_shared_address(signal)) : "memory");
//   }
//
// Whatever PTX wants as a constant is part of the function's name, so one name always has one text.
#pragma once

#include "codegen/code.h"

namespace tw::codegen {

/// A parameter of the function, an operand of its `asm`, or usually both.
struct PtxOperand {
  std::string parameter;  // "int parity"
  Code argument;
  std::string binding;  // "r"(parity)
};

struct PtxCall {
  std::string name;
  /// As in any `asm`, it numbers the results first and then the inputs. A line break is only for the reader.
  std::string text;
  std::vector<PtxOperand> operands;
  /// Whether the compiler must keep loads and stores on their own side of it.
  bool orders_memory = true;

  [[nodiscard]] std::string signature() const;
  [[nodiscard]] std::string body() const;
  [[nodiscard]] Code invocation() const;
};

/// A parameter that is bound as it is.
PtxOperand ptx_operand(std::string_view type, std::string_view name, std::string_view constraint,
                       Code argument);

/// "{%2, %3, %4}", from the operand number `first` on.
std::string ptx_vector(size_t first, size_t count);

}  // namespace tw::codegen
