// Shorthands for tests that start from kernel text.
#pragma once

#include <gtest/gtest.h>

#include "frontend/frontend.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {

using DataTypes = std::map<std::string, Type>;

inline const std::string kLine = "domain {[i]: 0<=i<n}\n";
inline const std::string kGrid = "domain {[i,j]: 0<=i<m and 0<=j<n}\n";

inline Program program_of(const std::string& text, const DataTypes& types = {}) {
  Program program = parse_kernel({"k.tw", text}, types).program;
  verify(program);
  return program;
}

/// Starts with a line break, as the raw strings that it is compared with do.
inline std::string tree_of(const std::string& text) {
  return "\n" + to_string(program_of(text));
}

/// "f32 x[n], f32 y[n]".
inline std::string arrays_of(const std::string& text, const DataTypes& types = {}) {
  std::vector<std::string> arrays;
  for (const ArrayArgument& array : program_of(text, types).signature.arrays) {
    arrays.push_back(fmt::format("{} {}", name_of(array.type), to_string(array.name, array.shape)));
  }
  return join(arrays, ", ");
}

inline testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

/// The message, or "accepted".
inline std::string refusal_of(const std::string& text, const DataTypes& types = {}) {
  try {
    program_of(text, types);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace tw
