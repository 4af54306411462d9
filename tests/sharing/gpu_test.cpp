// Partitions and the heartbeat on a real NVIDIA GPU.
#include "codegen/tools.h"
#include "queues/bench/busywork.h"
#include "queues/bench/client.h"
#include "runtime/cuda_driver.h"
#include "runtime/devices.h"
#include "tune/messages.h"

namespace tw::queues::bench {
namespace {

using GpuSharing = CompilingTest;

TEST_F(GpuSharing, AKernelBeatsInEachPartOfTheDevice) {
  if (cuda::unavailability()) GTEST_SKIP() << *cuda::unavailability();
  if (cuda::current_device().cuda_version < 12050) GTEST_SKIP() << "this driver has no green contexts";
  const Target target = resolve_target("cuda");
  const Module plain = busywork_module(target, small_grid(target));
  int units = 0;
  for (const int index : {0, 1}) {
    Client client(target, {{Priority::High, Partition{index, 1, 8}}, {KernelKind::Small}},
                  {{KernelKind::Small, {plain, with_heartbeat(plain, target)}}});
    units += client.units();
    const BeatScale scale{client.read_clock(1).ticks - (1 << 16), 16};
    EXPECT_FALSE(client.run({KernelKind::Small, 1000}, {{}, tune::now(), 0.1, scale}).runs.empty());
  }
  EXPECT_EQ(units, target.gpu.multiprocessors);
}

}  // namespace
}  // namespace tw::queues::bench
