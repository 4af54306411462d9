// Who proposes the variants.
#pragma once

#include <array>
#include <cstdint>

namespace tw::tune {

/// Meta is the beam with meta-prompts. The last two are its baselines, in which each of the model's answers
/// is an attempt of its own at the start.
enum class Strategy : uint8_t { Search, Random, Meta, Plain, ChainOfThought };

/// In the order of the enumeration.
constexpr std::array<const char*, 5> kStrategyNames{"search", "random", "meta", "plain", "cot"};

constexpr const char* name_of(Strategy strategy) {
  return kStrategyNames.at(static_cast<size_t>(strategy));
}

constexpr bool needs_model(Strategy strategy) {
  return strategy >= Strategy::Meta;
}

}  // namespace tw::tune
