// For each access of a variant, one typical request: the elements that its lanes touch, and what that costs.
#pragma once

#include "insight/memory_rules.h"
#include "insight/subject.h"

namespace tw::insight {

enum class Grade : uint8_t { Good, Fair, Poor, Neutral };

struct Judgement {
  Grade grade = Grade::Neutral;
  std::string summary;  // a few words
  std::string explanation;
};

struct AccessPattern {
  bool is_write = false;
  std::string name;
  std::string statement;
  std::vector<int> lines;  // of `emit_source`'s text
  std::string text;        // "a[i,k]"
  Level level = Level::Global;
  census::Means means = census::Means::Plain;
  int element_bytes = 0;
  std::vector<int64_t> shape;
  Count count;
  bool depends_on_data = false;

  census::Request request;
  std::string instance;           // "block 0, warp 0, k0 = 0"
  std::optional<int64_t> stride;  // in elements from lane to lane, unless it varies
  std::optional<Sectors> sectors;
  std::optional<Banks> banks;
  Judgement judgement;
};

/// In the order of the code. A statement's accesses to one array in registers come as one. The result refers
/// to `subject`.
std::vector<AccessPattern> access_patterns_of(const Subject& subject);

}  // namespace tw::insight
