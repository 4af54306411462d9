// A scheduled program, built for a target and ready to call.
#pragma once

#include "lower/lower.h"

namespace tw {

/// A CUDA stream's handle; null is the default stream. Other back ends ignore it.
using StreamHandle = void*;

class Executable {
 public:
  virtual ~Executable() = default;

  /// The arrays are in the target's memory: the device's for CUDA, where the call only enqueues work, and the
  /// host's otherwise. The caller has checked the arguments. Allocates only if the scratch memory has to
  /// grow.
  virtual void run(const Arguments& arguments, StreamHandle stream) = 0;
};

/// Lowers, prints, compiles (or finds in the cache) and loads.
std::unique_ptr<Executable> build(const Program& program, const Target& target,
                                  const LowerOptions& options = {});

/// The same for a module that is lowered already, on any back end but the interpreter. A call whose arrays
/// break Module::argument_alignment is an Error; `build` makes other variants for those.
std::unique_ptr<Executable> build_module(Module module, const Target& target);

}  // namespace tw
