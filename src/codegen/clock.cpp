// Printer: the steady clock of each machine. It ticks at a constant rate, which is the reader's to find out,
// and is the same for every process on the device.
#include "codegen/printer.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

constexpr const char* kCpuClock = R"(struct timespec time;
clock_gettime(CLOCK_MONOTONIC, &time);
return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;)";

constexpr const char* kCudaClock = R"(long long time;
asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
return time;)";

// What HIP's wall_clock64 reads. From gfx11 on it comes by a message.
constexpr const char* kHipClock = R"(#if defined(__GFX11__) || defined(__GFX12__)
return __builtin_amdgcn_s_sendmsg_rtnl(0x83);
#else
return __builtin_amdgcn_s_memrealtime();
#endif)";

// OpenCL has none, but a device that is an x86 processor has its time-stamp counter. Elsewhere it stands
// still.
constexpr const char* kOpenClClock = R"(#if defined(__clang__) && defined(__x86_64__)
return __builtin_readcyclecounter();
#else
return 0;
#endif)";

const char* clock_body(const Target& target) {
  if (!target.is_gpu) return kCpuClock;
  switch (target.gpu.dialect) {
    case Dialect::Cuda: return kCudaClock;
    case Dialect::Hip: return kHipClock;
    case Dialect::OpenCl: return kOpenClClock;
  }
  bug("a GPU has an unknown dialect");
}

}  // namespace

Code Printer::print_clock() {
  if (!target_.is_gpu) include("time.h");
  define_function("tw_clock", type_name(Type::I64) + " tw_clock(void)", clock_body(target_));
  return invocation("tw_clock", {});
}

}  // namespace tw::codegen
