// What is tuned, in a form that can be sent to another process.
#pragma once

#include "session/call.h"
#include "session/variant.h"
#include "store/records.h"

namespace tw::tune {

struct Problem {
  std::string file_name;
  std::string text;
  std::map<std::string, Type> types;          // as `parse_kernel` takes them
  std::map<std::string, Number> numbers;      // every size and scalar
  std::map<std::string, std::string> inputs;  // .npy files, by absolute path; other inputs are made up
  Precision precision = Precision::Default;
  std::string target;  // as --target spells it
  int threads = 1;
  std::string runner;  // as --runner spells it; empty for the target's own
};

/// The kernel with its sizes fixed, and no schedule.
Program program_of(const Problem& problem);
/// As this machine has it.
Target target_of(const Problem& problem);

/// The arguments of a call, with null for the arrays that are to be made up.
class BoundInputs {
 public:
  BoundInputs(const Problem& problem, const Program& program);

  [[nodiscard]] const Binding& binding() const { return binding_; }

 private:
  std::map<std::string, HostArray> arrays_;
  Binding binding_;
};

store::Kernel kernel_record(const Problem& problem);
store::Setting setting_record(const Problem& problem, const Target& target);

/// In the cache, and named after the kernel. Throws an Error if there is no cache.
std::filesystem::path default_study_file(const Problem& problem);

}  // namespace tw::tune
