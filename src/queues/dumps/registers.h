// The meaning of the words in a slot, a saved queue and a runlist, from gfx9 to gfx12.
#pragma once

#include <string_view>

#include "queues/dumps/capture.h"

namespace tw::queues::dumps {

/// By index. A dump that lost lines has gaps.
using Words = std::map<uint32_t, uint32_t>;

constexpr uint32_t kSlotWords = 56;

/// The block of CP_HQD registers that starts at `words[first]`.
Registers decode_registers(const Words& words, uint32_t first);
/// The index in that block of a register such as "cp_hqd_active", if it is one that is decoded.
std::optional<uint32_t> register_index(std::string_view name);

/// An SDMA queue's image, as gfx9 and gfx10 lay it out.
Registers decode_sdma_image(const Words& words);

/// Fills in `runlist` from its PM4 packets. `lines` gives the line of each row, by its first word's index.
/// Returns the first line that is not part of a whole packet, if any; decoding resumes at the next packet.
std::optional<int64_t> decode_runlist(const Words& words, const std::map<uint32_t, int64_t>& lines,
                                      Runlist& runlist);

}  // namespace tw::queues::dumps
