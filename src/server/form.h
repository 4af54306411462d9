// A kernel as the page's form holds it. Its fields are the parts of a .tw file, less the keywords:
//
//   domain        {[i]: 0<=i<n}          domain {[i]: 0<=i<n}
//   types         x: f64                 arg x: f64
//   instructions  y[i] = 2*x[i]          y[i] = 2*x[i]
//
// The front end sees the file, and its messages are led back to the field, line and column.
#pragma once

#include "tune/problem.h"

namespace tw::server {

struct KernelForm {
  std::string name, domain, instructions, types, sizes, target, precision;
};

struct Mistake {
  std::string field;
  Position where;  // its column counts UTF-16 units, as a browser does
  std::string message;
  bool is_warning = false;
};

struct FormCheck {
  std::vector<Mistake> mistakes;
  /// If the kernel parses.
  std::optional<Signature> signature;
  /// If all mistakes are warnings.
  std::optional<tune::Problem> problem;
};

class FormRefused : public Error {
 public:
  explicit FormRefused(std::vector<Mistake> found);

  std::vector<Mistake> mistakes;
};

/// `base` gives what no field does: the threads, and the types that data gave to a kernel of the same text.
FormCheck check_form(const KernelForm& form, const tune::Problem& base);

/// A file that would change its meaning by being taken apart goes into `instructions` whole.
KernelForm form_of(const tune::Problem& problem);

}  // namespace tw::server
