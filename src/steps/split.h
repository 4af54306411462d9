// The edit behind `split`, which lowering also uses on the copies that it spreads over threads.
#pragma once

#include "steps/edit.h"

namespace tw {

/// Refuses unless loops at `place` could have these names.
void require_free_names(const Program& program, const Place& place, const std::vector<std::string>& names,
                        const std::string& remedy);

/// Turns `loop` into an unmarked loop over tiles, around a loop of `size` iterations that takes its locals.
/// `divides` may know that an extent is a multiple of `size` where the simplifier does not.
void split_loop(Loop& loop, int64_t size, const std::string& outer_name, const std::string& inner_name,
                const std::function<bool(const Expr&)>& divides = nullptr);

}  // namespace tw
