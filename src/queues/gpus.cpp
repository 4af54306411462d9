#include "queues/gpus.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::queues {
namespace {

constexpr int kGfx908 = 90008;
constexpr int kGfx90a = 90010;
constexpr int kGfx940 = 90400;
constexpr int kGfx942 = 90402;
constexpr int kGfx950 = 90500;
constexpr int kGfx1030 = 100300;
constexpr int kGfx1100 = 110000;
constexpr int kGfx1200 = 120000;

GpuModel amd_product(std::string name, int version, int compute_units, std::optional<int> xccs = {}) {
  GpuModel model = *amd_model(version, xccs);
  model.name = std::move(name);
  model.compute_units = compute_units;
  return model;
}

GpuModel nvidia_product(std::string name, std::string architecture, int multiprocessors) {
  return {.name = std::move(name),
          .architecture = std::move(architecture),
          .vendor = Vendor::Nvidia,
          .scheduler = Scheduler::TimeSlices,
          .compute_units = multiprocessors};
}

std::vector<GpuModel> list_products() {
  std::vector<GpuModel> models{
      amd_product("mi50", 90006, 60),         amd_product("mi100", kGfx908, 120),
      amd_product("mi210", kGfx90a, 104),     amd_product("mi250", kGfx90a, 104),
      amd_product("mi250x", kGfx90a, 110),    amd_product("mi300a", kGfx942, 228, 6),
      amd_product("mi300x", kGfx942, 304, 8), amd_product("mi308x", kGfx942, 80, 4),
      amd_product("mi325x", kGfx942, 304, 8), amd_product("mi350x", kGfx950, 256, 8),
      amd_product("mi355x", kGfx950, 256, 8), amd_product("w6800", kGfx1030, 60),
      amd_product("rx6900xt", kGfx1030, 80),  amd_product("rx7900xt", kGfx1100, 84),
      amd_product("rx7900xtx", kGfx1100, 96), amd_product("w7900", kGfx1100, 96),
      amd_product("rx9070xt", 120001, 64),    nvidia_product("v100", "sm_70", 80),
      nvidia_product("t4", "sm_75", 40),      nvidia_product("a100", "sm_80", 108),
      nvidia_product("a10", "sm_86", 72),     nvidia_product("l4", "sm_89", 58),
      nvidia_product("l40s", "sm_89", 142),   nvidia_product("rtx4090", "sm_89", 128),
      nvidia_product("h100", "sm_90", 132),   nvidia_product("h100-pcie", "sm_90", 114),
      nvidia_product("h200", "sm_90", 132),   nvidia_product("b200", "sm_100", 148)};
  for (const GpuModel& whole : std::vector(models)) {
    if (whole.xccs == 1) continue;
    models.push_back(amd_product(whole.name + "-cpx", kGfx942, whole.compute_units / whole.xccs, 1));
    models.back().architecture = whole.architecture;
  }
  return models;
}

std::vector<std::string> lower_case_words(std::string_view text) {
  std::vector<std::string> words(1);
  for (const unsigned char letter : text) {
    if (std::isalnum(letter) != 0) {
      words.back() += static_cast<char>(std::tolower(letter));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

/// Whether some run of `words` spells `name`, as "rx 7900 xtx" spells rx7900xtx but not rx7900xt.
bool spells(const std::vector<std::string>& words, std::string name) {
  std::erase(name, '-');
  for (size_t first = 0; first < words.size(); ++first) {
    std::string run;
    for (size_t last = first; last < words.size() && run.size() < name.size(); ++last) run += words[last];
    if (run == name) return true;
  }
  return false;
}

/// The architecture whose limits a family has; any other word stays.
std::string architecture_of(const std::string& word) {
  static const std::map<std::string, std::string> families{{"mi200", "gfx90a"},  {"mi300", "gfx942"},
                                                           {"mi350", "gfx950"},  {"mi308", "gfx942"},
                                                           {"gfx11", "gfx1100"}, {"gfx12", "gfx1200"}};
  const auto found = families.find(word);
  return found == families.end() ? word : found->second;
}

/// What `text` starts with, and -1 if that is no number, or if `is_whole` and more follows.
int number_in(std::string_view text, int base, bool is_whole) {
  int value = -1;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), value, base).ptr;
  return is_whole && end != text.data() + text.size() ? -1 : value;
}

/// In "gfx90a" the last two digits are hexadecimal: the minor version and the stepping.
std::optional<int> gfx_version_of(std::string_view word) {
  if (!word.starts_with("gfx") || word.size() < 6 || word.size() > 7) return std::nullopt;

  const int major = number_in(word.substr(3, word.size() - 5), 10, true);
  const int rest = number_in(word.substr(word.size() - 2), 16, true);
  if (major < 0 || rest < 0) return std::nullopt;
  return major * 10000 + rest / 16 * 100 + rest % 16;
}

}  // namespace

std::string_view name_of(Scheduler scheduler) {
  switch (scheduler) {
    case Scheduler::Hws: return "hws";
    case Scheduler::Mes: return "mes";
    case Scheduler::NoHws: return "no_hws";
    case Scheduler::TimeSlices: return "time_slices";
  }
  bug("an unknown scheduler");
}

std::string_view name_of(Reason reason) {
  switch (reason) {
    case Reason::Processes: return "processes";
    case Reason::Queues: return "queues";
    case Reason::Cooperative: return "cooperative";
    case Reason::Xnack: return "xnack";
  }
  bug("an unknown reason");
}

const std::vector<GpuModel>& gpu_models() {
  static const std::vector<GpuModel> models = list_products();
  return models;
}

// The figures are those of Linux 6.12: gfx_v*_sw_init for pipes and queues, gmc_v*_sw_init for the first
// VMID that compute may use, and kgd2kfd_device_init for its halving among CPX partitions.
std::optional<GpuModel> amd_model(int gfx_target_version, std::optional<int> xccs) {
  const int version = gfx_target_version;
  if (version < 90000) return std::nullopt;
  const bool has_xccs = version >= kGfx940 && version < 100000;
  const bool is_instinct = has_xccs || version == kGfx908 || version == kGfx90a;
  GpuModel model;
  model.architecture = fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
  model.name = model.architecture;
  model.scheduler = version >= kGfx1100 ? Scheduler::Mes : Scheduler::Hws;
  model.xccs = xccs.value_or(1);
  model.pipes = version >= kGfx1200 ? 2 : 4;
  model.queues_per_pipe = version >= kGfx1030 ? 4 : 8;
  model.slots = model.pipes * (model.queues_per_pipe - 2);
  model.process_limit = has_xccs && xccs == 1 ? 6 : is_instinct ? 13 : 8;
  return model;
}

std::optional<GpuModel> try_gpu_model(std::string_view name) {
  const std::vector<std::string> words = lower_case_words(name);
  std::optional<GpuModel> best;
  for (const GpuModel& model : gpu_models()) {
    if (spells(words, model.name) && (!best || model.name.size() > best->name.size())) best = model;
  }
  const bool wants_partition = contains(words, "cpx");
  for (size_t at = 0; at < words.size() && !best; ++at) {
    const std::string word = architecture_of(words[at]);
    if (const std::optional<int> version = gfx_version_of(word)) {
      best = amd_model(*version, wants_partition ? std::optional(1) : std::nullopt);
      if (best && wants_partition && *version / 10000 == 9 && *version >= kGfx940) best->name += "-cpx";
    } else if (word == "sm" && at + 1 < words.size() && number_in(words[at + 1], 10, false) > 0) {
      const std::string architecture = fmt::format("sm_{}", number_in(words[at + 1], 10, false));
      best = nvidia_product(architecture, architecture, 0);
    }
  }
  if (best && wants_partition && !best->name.ends_with("-cpx")) return std::nullopt;
  return best;
}

GpuModel gpu_model(std::string_view name) {
  if (std::optional<GpuModel> model = try_gpu_model(name)) return *model;
  std::vector<std::string> names;
  for (const GpuModel& model : gpu_models()) names.push_back(model.name);
  fail("there is no GPU `{}` in the table.{} Name an architecture, such as gfx942 or sm_90, or one of {}.",
       name, did_you_mean(name, names), listing(names, "or"));
}

int pooled_queues(const StreamUse& use, int max_hw_queues) {
  return std::min(use.streams, use.priorities * max_hw_queues);
}

int compute_queues(const StreamUse& use, int max_hw_queues) {
  return pooled_queues(use, max_hw_queues) + use.masked_streams + (use.is_cooperative ? 1 : 0) +
         kUtilityQueues;
}

std::vector<Reason> oversubscription(const GpuModel& gpu, int processes, int active_compute_queues,
                                     int cooperative_queues) {
  std::vector<Reason> reasons;
  if (processes > gpu.process_limit) reasons.push_back(Reason::Processes);
  if (active_compute_queues > gpu.slots) reasons.push_back(Reason::Queues);
  if (cooperative_queues > 1) reasons.push_back(Reason::Cooperative);
  return reasons;
}

}  // namespace tw::queues
