// The sizes and scalars at which a kernel is studied.
#pragma once

#include "tune/problem.h"

namespace tw::server {

using Numbers = std::map<std::string, Number>;

/// "m=8, n=8", parted by commas, semicolons or spaces. Throws an Error.
Numbers parse_numbers(const std::string& text);
std::string numbers_text(const Numbers& numbers);

/// The kernel, with its sizes still symbolic.
Program parse_problem(const tune::Problem& problem);

/// Those that a person has to give: sizes and integer scalars. A float does not change the amount of work.
std::vector<std::string> needed_numbers(const Signature& signature);

/// Makes up the float scalars that are missing. Throws an Error if another number is, if one is not the
/// kernel's or breaks an assumption, or if this machine would run it and lacks the memory.
void settle_numbers(tune::Problem& problem, const Signature& signature);

/// Gives the missing sizes the largest power of two at which the naive kernel is still quick.
void make_up_sizes(tune::Problem& problem);

/// The problem with sizes halved until statements run about `instances` times, or until no half `is_fit`.
tune::Problem shrunk(tune::Problem problem, double instances,
                     const std::function<bool(const tune::Problem&)>& is_fit);

}  // namespace tw::server
