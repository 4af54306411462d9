#include "runtime/host.h"

#include <sched.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <array>
#include <fstream>
#include <map>
#include <sstream>

#include "support/algorithm.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

#if defined(__x86_64__)
std::map<std::string, bool> detect_features() {
  std::array<unsigned, 4> words{};
  __get_cpuid(1, &words[0], &words[1], &words[2], &words[3]);
  // The builtin takes only literals. It also checks that the operating system saves the registers.
  return {{"avx2", __builtin_cpu_supports("avx2")},
          {"fma", __builtin_cpu_supports("fma")},
          {"avx512f", __builtin_cpu_supports("avx512f")},
          {"avx512vl", __builtin_cpu_supports("avx512vl")},
          {"avx512bw", __builtin_cpu_supports("avx512bw")},
          {"avx512dq", __builtin_cpu_supports("avx512dq")},
          {"f16c", (words[2] & bit_F16C) != 0}};
}
#elif defined(__aarch64__)
std::map<std::string, bool> detect_features() {
  return {{"neon", (::getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0}};
}
#elif defined(__riscv) && __riscv_xlen == 64
std::map<std::string, bool> detect_features() {
  // Some kernels also report a V for the draft that the C910 has. That knows no `ta` or `ma`, and answers 0.
  int64_t bytes = 0;
  if ((::getauxval(AT_HWCAP) >> ('V' - 'A') & 1) != 0)
    asm volatile(".insn i 0x57, 7, %0, x0, 0xc0" : "=r"(bytes));  // vsetvli %0, x0, e8, m1, ta, ma
  return {{"rv64gc", true}, {"rv64gcv", bytes >= 16}, {"zvl256b", bytes >= 32}, {"zvl512b", bytes >= 64}};
}
#else
std::map<std::string, bool> detect_features() {
  return {};
}
#endif

bool has_feature(const std::string& feature) {
  static const std::map<std::string, bool> features = detect_features();
  return features.contains(feature) && features.at(feature);
}

/// No quota is written "max" or -1.
std::optional<int> quota_of(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(ceil_div(quota, period));
}

int count_usable_cores() {
  std::array<cpu_set_t, 8> allowed{};  // for up to 8192 cores
  const bool is_known = ::sched_getaffinity(0, sizeof(allowed), allowed.data()) == 0;
  const int cores = is_known ? CPU_COUNT_S(sizeof(allowed), allowed.data())
                             : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
  std::ostringstream membership;
  membership << std::ifstream("/proc/self/cgroup").rdbuf();
  return std::max(1, std::min(cores, cgroup_quota(membership.str(), "/sys/fs/cgroup").value_or(cores)));
}

}  // namespace

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unnamed processor";
}

std::string host_architecture() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

bool is_foreign(const CpuMachine& machine) {
  return !machine.architecture.empty() && machine.architecture != host_architecture();
}

std::vector<std::string> missing_features(const CpuMachine& machine) {
  std::vector<std::string> missing = machine.features;
  std::erase_if(missing, has_feature);
  return missing;
}

CpuMachine with_host_caches(CpuMachine machine) {
  if (const int64_t bytes = ::sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) machine.l1_bytes = bytes;
  if (const int64_t bytes = ::sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) machine.l2_bytes = bytes;
  return machine;
}

int usable_cores() {
  // Counted once, since OpenMP may later bind this thread to a single core.
  static const int cores = count_usable_cores();
  return cores;
}

std::optional<int> cgroup_quota(const std::string& membership, const fs::path& root) {
  std::optional<int> tightest;
  std::istringstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // "0::/path" in version 2, and "3:cpu,cpuacct:/path" in version 1.
    const size_t start = line.find(':') + 1;
    const size_t end = line.find(':', start);
    if (end == std::string::npos) continue;
    const std::string controllers = line.substr(start, end - start);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const fs::path mount = controllers.empty() ? root : root / "cpu";
    for (fs::path group = fs::path(line.substr(end + 1)).relative_path();; group = group.parent_path()) {
      if (const std::optional<int> quota = quota_of(mount / group))
        tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace tw
