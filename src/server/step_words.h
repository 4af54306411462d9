// The steps in words for someone who knows none of their names.
#pragma once

#include <string>

namespace tw::server {

struct StepWords {
  std::string title;
  std::string explanation;
  int rank = 0;  // the everyday steps come first
};

/// A step that has no words of its own here gets its name, and its summary from the table of steps.
StepWords words_for(const std::string& step);

}  // namespace tw::server
