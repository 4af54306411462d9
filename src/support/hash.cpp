#include "support/hash.h"

#include <fmt/core.h>

#include <cstdint>

namespace tw {

std::string digest(const std::vector<std::string_view>& parts) {
  constexpr __uint128_t kPrime = (__uint128_t{1} << 88) + 0x13b;
  __uint128_t state = __uint128_t{0x6c62272e07bb0142} << 64 | 0x62b821756295c58d;
  const auto absorb = [&](std::string_view bytes) {
    for (const char byte : bytes) state = (state ^ static_cast<uint8_t>(byte)) * kPrime;
  };
  for (const std::string_view part : parts) {
    absorb(fmt::format("{}:", part.size()));
    absorb(part);
  }
  return fmt::format("{:016x}{:016x}", static_cast<uint64_t>(state >> 64), static_cast<uint64_t>(state));
}

}  // namespace tw
