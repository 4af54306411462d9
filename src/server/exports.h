// A variant as a file to take away.
#pragma once

#include "tune/problem.h"

namespace tw::server {

/// With a comment that says what it was made for.
std::string schedule_file(const tune::Problem& problem, const std::string& name, const std::string& schedule);

/// Rebuilds the variant with the Python package. As a program it checks and times it, or if it `runs` nowhere
/// here, prints its source.
std::string python_script(const tune::Problem& problem, const std::string& name, const std::string& schedule,
                          bool runs);

}  // namespace tw::server
