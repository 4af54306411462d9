"""Measures what single requests of a warp cost on this GPU, with nvcc and Nsight Compute.

It prints tests/insight/recorded/requests.txt, which the tests hold the rules for sectors and banks to.
"""

import csv
import random
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

LANES = range(32)
IDLE = -1

METRICS = {
    ("shared", "load"): "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    ("shared", "store"): "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
    ("global", "load"): "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    ("global", "store"): "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
}

# One warp makes one access. What it loads is never 12345, but the compiler cannot know that.
SOURCE = """
struct Places { int of[32]; };
__device__ uint4 memory[4096];

template <bool kShared, bool kStores, class Item>
__global__ void probe(const __grid_constant__ Places places, Item value) {
  extern __shared__ uint4 tile[];
  const int place = places.of[threadIdx.x];
  if (place < 0) return;
  Item* const cell = reinterpret_cast<Item*>(kShared ? tile : memory) + place;
  if (kStores) {
    *cell = value;
  } else {
    const Item got = *cell;
    unsigned words[4] = {};
    memcpy(words, &got, sizeof got);
    if ((words[0] ^ words[1] ^ words[2] ^ words[3]) == 12345 + threadIdx.y) __nanosleep(words[0]);
  }
}
"""
ITEMS = {2: "unsigned short", 4: "unsigned", 8: "uint2", 16: "uint4"}


@dataclass
class Request:
    memory: str
    operation: str
    lane_bytes: int
    places: list[int]  # for each lane, in units of its bytes

    def launch(self) -> str:
        kind = f"{int(self.memory == 'shared')}, {int(self.operation == 'store')}, {ITEMS[self.lane_bytes]}"
        return f"  probe<{kind}><<<1, 32, 32768>>>({{{{{', '.join(map(str, self.places))}}}}}, {{}});\n"


def patterns(dice: random.Random) -> list[list[int]]:
    return [
        [0 for _ in LANES],
        [t for t in LANES],
        [2 * t + 1 for t in LANES],
        [32 * t for t in LANES],
        [t // 2 for t in LANES],
        [t % 8 for t in LANES],
        [t // 8 * 9 for t in LANES],
        [t // 4 * 2 + t % 2 for t in LANES],
        [t // 2 * 4 for t in LANES],
        [t // 2 if t < 16 else t // 4 * 2 + t % 2 for t in LANES],
        [t if t < 8 else IDLE for t in LANES],
        [t // 2 if t < 8 else IDLE for t in LANES],
        [t // 4 if t % 4 == 0 else IDLE for t in LANES],
        [dice.randrange(256) for _ in LANES],
    ]


def requests() -> list[Request]:
    dice = random.Random(1)
    kinds = [("shared", "load", size) for size in ITEMS] + [("shared", "store", size) for size in (4, 8, 16)]
    kinds += [("global", "load", 4), ("global", "load", 16), ("global", "store", 16)]
    return [Request(*kind, places) for kind in kinds for places in patterns(dice)]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    asked = requests()
    with tempfile.TemporaryDirectory() as directory:
        source, program = Path(directory, "probe.cu"), Path(directory, "probe")
        launches = "".join(request.launch() for request in asked)
        source.write_text(f"{SOURCE}\nint main() {{\n{launches}  return cudaDeviceSynchronize();\n}}\n")
        output_of("nvcc", "-arch=native", source, "-o", program)
        options = ["--csv", "--clock-control", "none", "--cache-control", "none"]
        report = output_of("ncu", *options, "--metrics", ",".join(METRICS.values()), program)
    rows = csv.DictReader(line for line in report.splitlines() if line.startswith('"'))
    counts = {(int(row["ID"]), row["Metric Name"]): row["Metric Value"] for row in rows}

    card = output_of("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").splitlines()[0]
    print(
        f"# By bench/memory_rules.py on an {card}. Each line has the memory, the operation, a lane's bytes,"
    )
    print("# the sectors or passes measured, and each lane's place in units of those bytes, or -1.")
    for number, request in enumerate(asked):
        cost = counts[number, METRICS[request.memory, request.operation]]
        print(request.memory, request.operation, request.lane_bytes, cost, *request.places)


if __name__ == "__main__":
    main()
