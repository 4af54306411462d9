// Damaged dumps of GPU queues. Any bytes have to give a report, and losing lines must not invent a fault.
#include <algorithm>
#include <sstream>

#include "common/source_tree.h"
#include "fuzz/mutations.h"
#include "queues/dumps/read.h"
#include "queues/inspect/report.h"
#include "support/error.h"

namespace tw::queues {
namespace {

// The formats that no sample has.
const std::vector<std::string> kOtherDumps{
    ("Pipe 0  Queue 2  VMID 9\n  PQ BASE 0x7f0000200000  RPTR 0x10  WPTR 0x30  RPTR_ADDR 0x80  CNTL 0x511\n"
     "  MQD 0x1803000  DEQ_REQ 0x0  IQ_TIMER 0x0  AQL_CONTROL 0x1\n\nME 1 Pipe 0: INSTR_PTR 0x1\n"
     "ME 3 Pipe 1: INSTR_PTR 0x2\n"),
    ("$ umr -sb 1 0 2\na.b.regCP_HQD_ACTIVE == 0x1\na.b.regCP_HQD_VMID == 0x5\na.b.regCP_HQD_PQ_CONTROL == "
     "0x11\n"),
    ("[pid:510 tid: 0x1] hipStreamCreate: Returned hipSuccess\n[pid:510] maximum per priority is: 4, queues\n"
     "[pid:510] Created SWq=0x1 to map on HWq=0x7f5500200000 with size 16384 with priority 1, cooperative: "
     "0\n"
     "[pid:510] Selected queue refCount: 0x7f5500200000 (2)\n[pid:510] releaseQueue refCount:0x7f5500200000 "
     "(1)\n"
     "[pid:510] HWq=0x7f5500200000, id=1, Dispatch Header = 0xb02\nDeleting hardware queue 0x7f5500200000\n"),
    ("KFD_MAP: pid=1 queue_id=2 pipe=0 queue=0 doorbell=0x1000 pasid=3\nKFD_DESTROY: pid=1 queue_id=2\n"
     "amdgpu: Pasid 0x8011 DQM create queue type 1 failed. ret -12\namdgpu: No more SDMA queue to "
     "allocate\n"),
    "mode,processes,gpu_max_hw_queues,total_s\nSPX,8,2,1.5\nCPX,7,1,9\n"};

/// Each sample as one text, with its sysfs files as `grep -r` prints them.
std::vector<std::string> sample_texts() {
  std::map<std::filesystem::path, std::map<std::filesystem::path, std::string>> files;
  const std::filesystem::path samples = source_tree() / "tests/queue_samples";
  for (const auto& entry : std::filesystem::recursive_directory_iterator(samples)) {
    if (!entry.is_regular_file() || entry.path().extension() == ".json") continue;
    const std::filesystem::path name = entry.path().lexically_relative(samples);
    const std::string label = name.has_extension() ? "" : name.string() + ":";
    std::istringstream lines(read_file(entry.path()));
    for (std::string line; std::getline(lines, line);) files[*name.begin()][name] += label + line + "\n";
  }
  std::vector<std::string> texts;
  for (const auto& [sample, contents] : files) {
    texts.emplace_back();
    for (const auto& [name, content] : contents) texts.back() += content;
  }
  return texts;
}

dumps::Capture capture_of(const std::string& text) {
  dumps::Capture capture;
  dumps::read_text(capture, "dump", text);
  return capture;
}

TEST(QueueDumps, AnyDamageGivesAReport) {
  std::vector<std::string> seeds = sample_texts();
  seeds.insert(seeds.end(), kOtherDumps.begin(), kOtherDumps.end());
  mutate_each(1000, seeds, [](size_t, const std::string& input) {
    const dumps::Capture capture = capture_of(input);
    const inspect::Report report = inspect::make_report(capture);
    const auto is_plain = [](char letter) { return letter == '\n' || (letter >= ' ' && letter <= '~'); };
    ensure(std::ranges::all_of(to_text(report), is_plain), "a dump's bytes reach the terminal");
    const int64_t lines = std::ranges::count(input, '\n') + std::ranges::count(input, '\r') + 1;
    for (const dumps::Warning& warning : report.warnings)
      ensure(warning.place.line <= lines, "a warning is past the end");
    for (const inspect::Gpu& gpu : report.gpus)
      ensure(gpu.active_compute_queues.value <= gpu.compute_queues.value,
             "more queues are active than exist");
    return report.warnings.empty();
  });
}

TEST(QueueDumps, LostLinesInventNoFault) {
  const std::filesystem::path sample = source_tree() / "tests/queue_samples/four_processes_fit";
  const std::vector<std::string> whole{read_file(sample / "hqds.txt"), read_file(sample / "mqds.txt"),
                                       read_file(sample / "rls.txt")};
  for (uint64_t seed = 1; seed <= 100 * setting("TILEWRIGHT_FUZZ_ROUNDS", 1); ++seed) {
    Dice dice(seed);
    dumps::Capture capture;
    for (std::string text : whole) {
      const size_t start = text.rfind('\n', dice.below(text.size())) + 1;
      const size_t end = text.find('\n', start + dice.pick<size_t>({0, 200, 3000, text.size()}));
      dumps::read_text(capture, "dump", text.erase(start, end == std::string::npos ? end : end + 1 - start));
    }
    for (const inspect::Gpu& gpu : inspect::make_report(capture).gpus) {
      EXPECT_NE(gpu.is_oversubscribed, true) << "seed " << seed;
      EXPECT_TRUE(gpu.doorbell_clashes.empty()) << "seed " << seed;
      EXPECT_LE(gpu.compute_queues.value, 20) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace tw::queues
