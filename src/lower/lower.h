// Loop tree to thread-level IR. lower.cpp lists the passes.
#pragma once

#include "ir/module.h"
#include "ir/program.h"
#include "targets/target.h"

namespace tw {

struct LowerOptions {
  /// Whether a*b + c may round once. False for an empty schedule.
  bool fuse_multiply_add = true;
  /// Whether a GPU's array arguments start at multiples of its widest load.
  bool aligned_arguments = true;
  /// If they do not: whether they start at multiples of 4 bytes, which is what cp.async needs.
  bool word_aligned_arguments = false;
};

/// Told the name of each pass and its result, which is either a loop tree or a module.
using LowerObserver = std::function<void(std::string_view pass, const Program*, const Module*)>;

/// Throws an Error if the schedule, though legal, does not fit the target (too much shared memory, say).
Module lower(Program program, const Target& target, const LowerOptions& options = {},
             const LowerObserver& observer = nullptr);

}  // namespace tw
