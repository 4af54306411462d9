// A language model as the proposer, after QiMeng-GEMM (AAAI 2025).
//
// The search is a beam. For each survivor the model first picks primitives, and then applies each with the
// help of its description and the platform's hint. The fastest of a round's results, and the fastest so far,
// survive. The paper's model rewrites source. Ours does so only on request: otherwise it answers with steps,
// so what it proposes is proved before it runs, and a refusal tells it why.
#pragma once

#include "tune/chat.h"
#include "tune/proposer.h"
#include "tune/strategy.h"

namespace tw::tune {

/// It asks only while no trial runs, since a local model would disturb the timing. `chat` outlives it.
std::unique_ptr<Proposer> make_beam(const Ground& ground, const Problem& problem, const ModelOptions& options,
                                    Strategy strategy, Chat& chat);

}  // namespace tw::tune
