#include "insight/judgement.h"

#include "support/text.h"

namespace tw::insight {
namespace {

using census::Means;
using Across = census::Request::Across;

constexpr int64_t kWidestCopyBytes = 16;

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, std::abs(count) != 1 ? noun.ends_with('s') ? "es" : "s" : "");
}

/// A run that starts within a sector takes one more, and is not faulted for it.
Grade grade_of(const Sectors& sectors) {
  if (sectors.touched <= sectors.fewest + 1) return Grade::Good;
  return sectors.touched <= 2 * sectors.fewest ? Grade::Fair : Grade::Poor;
}

/// The bytes of each run of adjoining lanes, if the runs are alike and have several lanes.
std::optional<int64_t> run_bytes_of(const std::vector<census::Lane>& lanes) {
  std::vector<int64_t> runs;
  for (size_t i = 0; i < lanes.size(); ++i) {
    if (i == 0 || lanes[i].address != lanes[i - 1].address + lanes[i - 1].bytes) runs.push_back(0);
    runs.back() += lanes[i].bytes;
  }
  const bool are_alike = std::ranges::count(runs, runs.front()) == std::ssize(runs);
  return are_alike && runs.size() < lanes.size() ? std::optional(runs.front()) : std::nullopt;
}

std::string describe_stride(const AccessPattern& pattern) {
  if (pattern.stride) return fmt::format("Stride of {}", *pattern.stride);
  const std::optional<int64_t> run = run_bytes_of(pattern.request.lanes);
  return run ? fmt::format("Runs of {} bytes", *run) : "Scattered";
}

Judgement judge_private(const AccessPattern& pattern, const Subject& subject) {
  if (pattern.level != Level::Registers)
    return {Grade::Neutral, "On the stack",
            "The array is the thread's own, and too large for its registers."};
  if (pattern.means == Means::Mma || pattern.means == Means::Wgmma)
    return {Grade::Good, "Tensor-core registers",
            "The tensor cores take each thread's part straight from its registers."};
  return {Grade::Good, "In registers",
          fmt::format("{} has its own, so there is no memory traffic, as long as the loops that index it are "
                      "unrolled and nothing spills.",
                      subject.target().is_gpu ? "Each thread" : "Each core")};
}

Judgement judge_tma(const AccessPattern& pattern, const TensorMap& map) {
  std::vector<std::string> lengths;
  for (const TensorMap::Dimension& dimension : map.dimensions) {
    if (dimension.box > 1 || lengths.empty()) lengths.insert(lengths.begin(), std::to_string(dimension.box));
  }
  const std::string box = fmt::format(
      "One thread asks the tensor memory accelerator for a box of {} elements", join(lengths, " × "));
  if (pattern.level == Level::Shared) {
    return {Grade::Good, "TMA box",
            fmt::format("{}. It lies {} in shared memory, and no warp takes part.", box,
                        map.swizzle > 0 ? fmt::format("swizzled by {} bytes", map.swizzle) : "row by row")};
  }
  const int64_t row_bytes = map.dimensions.front().box * pattern.element_bytes;
  return {row_bytes < kSectorBytes ? Grade::Fair : Grade::Good, "TMA box",
          fmt::format("{}. It moves rows of {} bytes by itself, and no warp takes part.", box, row_bytes)};
}

Judgement judge_banks(const AccessPattern& pattern, const Banks& banks) {
  const std::string groups =
      banks.group < pattern.request.lane_count ? fmt::format(" Lanes go {} at a time.", banks.group) : "";
  if (banks.ways > 1) {
    return {banks.passes > 2 * banks.fewest ? Grade::Poor : Grade::Fair,
            fmt::format("{}-way bank conflict", banks.ways),
            fmt::format("One bank has to serve {} in turn, so the request takes {} where {} would do.{}{}",
                        counted(banks.ways, pattern.means == Means::Atomic ? "update" : "word"),
                        counted(banks.passes, "pass"), banks.fewest, groups,
                        pattern.depends_on_data
                            ? ""
                            : " Padding or swizzling the rows spreads the words over the banks.")};
  }
  if (pattern.stride == 0 && !pattern.is_write)
    return {Grade::Good, "Broadcast", "All lanes read the same address, and get it in one go."};
  return {Grade::Good, "No bank conflicts",
          fmt::format("No bank is asked for two words at once, so the request takes {}.{}",
                      counted(banks.passes, "pass"), groups)};
}

Judgement judge_warp(const AccessPattern& pattern, const Sectors& sectors) {
  const std::string touched = counted(sectors.touched, "sector");
  if (pattern.request.lanes.size() == 1)
    return {Grade::Neutral, "One lane", "Only one thread of the warp takes part."};
  if (pattern.stride == 0 && pattern.means == Means::Atomic)
    return {Grade::Fair, "One address", "All lanes update the same element, and so take turns."};
  if (pattern.stride == 0)
    return {Grade::Good, "Broadcast",
            fmt::format("All lanes use the same address, which takes {}.", touched)};
  const Grade grade = grade_of(sectors);
  if (sectors.touched == sectors.fewest)
    return {grade, "Coalesced",
            fmt::format("The warp touches {}, and no fewer could hold its elements.", touched)};
  if (grade == Grade::Good)
    return {grade, "Nearly coalesced",
            fmt::format("The warp touches {}, one more than could hold its elements.", touched)};
  return {grade, describe_stride(pattern),
          fmt::format("The warp touches {} for elements that would fit in {}.{}", touched, sectors.fewest,
                      pattern.depends_on_data ? ""
                                              : " Let more neighbouring threads run along the last axis, or "
                                                "stage the array in shared memory.")};
}

std::string describe_step(const AccessPattern& pattern) {
  const census::Request& request = pattern.request;
  if (!request.step) return "";
  if (*request.step == 0) return fmt::format(" It stays there as {} goes on.", request.loop->name);
  return fmt::format(" The next {} moves it by {}.", request.loop->name,
                     counted(*request.step / pattern.element_bytes, "element"));
}

Judgement judge_vector(const AccessPattern& pattern, const census::Access& access) {
  const int64_t lanes = std::ssize(pattern.request.lanes);
  if (!access.gather.empty()) {
    return {Grade::Poor, describe_stride(pattern),
            fmt::format("The vector is filled by {} from {}. Vectorize along the last axis, or stage the "
                        "array with this axis last.",
                        counted(lanes, "separate load"), counted(pattern.sectors->touched, "cache line"))};
  }
  if (access.cell->lanes == 1)
    return {Grade::Good, "Broadcast", "One element is loaded into every lane." + describe_step(pattern)};
  return {Grade::Good, "Contiguous vector",
          fmt::format("One instruction moves {}.{}", counted(lanes, "consecutive element"),
                      describe_step(pattern))};
}

Judgement judge_iterations(const AccessPattern& pattern, bool is_gpu) {
  const census::Request& request = pattern.request;
  const std::string alone = is_gpu ? "The block has one thread. " : "";
  if (request.lanes.size() == 1) return {Grade::Neutral, "One element", alone + "No loop repeats it here."};
  const std::string& loop = request.loop->name;
  if (pattern.stride == 0)
    return {Grade::Good, "Same element",
            fmt::format("{}Every iteration of {} uses the same element.", alone, loop)};
  if (!pattern.sectors)
    return {Grade::Neutral, describe_stride(pattern), alone + "It meets no bank conflicts."};
  const Grade grade = grade_of(*pattern.sectors);
  const std::string cost =
      fmt::format("{}{} of {} touch {}", alone, counted(std::ssize(request.lanes), "iteration"), loop,
                  counted(pattern.sectors->touched, is_gpu ? "sector" : "cache line"));
  if (grade == Grade::Good)
    return {grade,
            pattern.stride == 1 ? "Consecutive"
            : pattern.stride    ? describe_stride(pattern)
                                : "Close together",
            cost + "."};
  return {grade, describe_stride(pattern),
          fmt::format("{}, where {} would do.{}", cost, pattern.sectors->fewest,
                      pattern.depends_on_data
                          ? ""
                          : " Make the loop along the last axis innermost, or stage the array.")};
}

Judgement judge_request(const AccessPattern& pattern, const census::Access& access, const Subject& subject) {
  if (pattern.count.value == 0) {
    return {Grade::Neutral, pattern.count.is_exact ? "Never runs" : "Seldom runs",
            pattern.count.is_exact ? "At these sizes, no thread gets here."
                                   : "None of the iterations that were sampled gets here."};
  }
  if (subject.module().buffers.at(pattern.name).space == Space::Private)
    return judge_private(pattern, subject);
  if (pattern.means == Means::Tma) return judge_tma(pattern, *access.map);
  if (pattern.means == Means::Wgmma) {
    return {Grade::Good, "Read by wgmma",
            fmt::format("The tensor cores read {} bytes of the tile by themselves, through a descriptor. Its "
                        "swizzle spares them bank conflicts.",
                        access.bytes * kWarpGroupThreads)};
  }
  if (pattern.means == Means::Prefetch)
    return {Grade::Neutral, "Prefetch",
            "It asks for a cache line that is needed later, and waits for nothing."};
  if (pattern.request.lanes.empty())
    return {Grade::Neutral, "Masked", "All its lanes lie beyond the array's edge."};
  if (pattern.banks) return judge_banks(pattern, *pattern.banks);
  switch (pattern.request.across) {
    case Across::Warp: return judge_warp(pattern, *pattern.sectors);
    case Across::Vector: return judge_vector(pattern, access);
    default: return judge_iterations(pattern, subject.target().is_gpu);
  }
}

}  // namespace

Judgement judge(const AccessPattern& pattern, const census::Access& access, const Subject& subject) {
  Judgement judgement = judge_request(pattern, access, subject);
  if (pattern.request.lanes.empty()) return judgement;
  std::vector<std::string> sentences{judgement.explanation};
  if (pattern.means == Means::AsyncCopy)
    sentences.emplace_back(
        "cp.async copies from global to shared memory, past the registers and without waiting.");
  if (pattern.means == Means::AsyncCopy && pattern.banks &&
      pattern.request.lanes.front().bytes < kWidestCopyBytes)
    sentences.emplace_back(
        "Below 16 bytes a lane, it can take further passes if its source lies in several cache lines.");
  if (pattern.means == Means::MatrixLoad)
    sentences.emplace_back(
        "In ldmatrix each lane names a row of 16 bytes, which is dealt out over the warp.");
  if (pattern.depends_on_data)
    sentences.emplace_back("The addresses depend on data, so this is only an example.");
  if (pattern.request.across == Across::Warp && subject.target().gpu.dialect != Dialect::Cuda)
    sentences.emplace_back("These are NVIDIA's rules, and this GPU's may differ.");
  judgement.explanation = join(sentences, " ");
  return judgement;
}

}  // namespace tw::insight
