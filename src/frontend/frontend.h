// Kernel text to loop tree. docs/language.md gives the language.
#pragma once

#include "ir/program.h"

namespace tw {

struct ParsedKernel {
  Program program;
  /// The inputs and scalars with no declared type: other data would give another program.
  std::vector<std::string> untyped_inputs;
  /// Each is a whole message, with its place.
  std::vector<std::string> warnings;
};

/// `input_types` are the types of the data at hand, for outputs too. They count where no type is declared; an
/// input with neither is f32 (i32 where only an integer makes sense). The program is named after the stem of
/// `source.name`.
/// Throws an Error that points into the source.
ParsedKernel parse_kernel(const Source& source, const std::map<std::string, Type>& input_types = {});

}  // namespace tw
