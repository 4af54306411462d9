"""Writes what the KFD driver would print for a made-up machine."""

from dataclasses import dataclass, field

# gfx_target_version, pipes, queues per pipe, first register, process limit, words in MAP_PROCESS
PARTS = {
    "gfx906": (90006, 4, 8, 0xC914, 8, 16),
    "gfx90a": (90010, 4, 8, 0xC914, 13, 21),
    "gfx942": (90402, 4, 8, 0xC914, 13, 21),
    "gfx1030": (100300, 4, 4, 0xC824, 8, 16),
    "gfx1100": (110000, 4, 4, 0xC824, 8, None),
    "gfx1201": (120001, 2, 4, 0xC824, 8, None),
}


def rows(words, start=0, indent=4):
    return "".join(
        f"{'':{indent}}{start + 4 * at:08x}:" + "".join(f" {word:08x}" for word in words[at : at + 8]) + "\n"
        for at in range(0, len(words), 8)
    )


@dataclass
class Process:
    pid: int
    queues: int = 5
    evicted: bool = False
    cooperative: bool = False
    xnack: bool = False


@dataclass
class Gpu:
    part: str
    processes: list[Process] = field(default_factory=list)
    gpu_id: int = 0x9A41
    node: int = 2
    xccs: int = 1

    def __post_init__(self):
        self.version, pipes, per_pipe, self.base, self.limit, self.process_words = PARTS[self.part]
        self.slots = [(pipe, queue) for pipe in range(pipes) for queue in range(2, per_pipe)]
        self.queues = [
            (index, id) for index, process in enumerate(self.processes) for id in range(process.queues)
        ]
        self.active = [queue for queue in self.queues if not self.processes[queue[0]].evicted]
        self.heading = f"Node {self.node}, gpu_id {self.gpu_id:x}:\n"

    def registers(self, queue, xcc=0):
        index, id = queue
        ring = (0x7F5500000000 + id * 0x200000) >> 8
        words = [0] * 56
        words[0] = 0x1800000 + self.queues.index(queue) * 0x18000 + xcc * 0x3000
        words[2:7] = 1, 3 + index % 13, 0, 1, 7
        words[8:10] = ring & 0xFFFFFFFF, ring >> 32
        words[15] = 1 << 30 | (0x1000 + 0x800 * index + 2 * id) << 2
        words[17] = 17 if id else 9
        words[53] = 1
        return words

    def hqds(self):
        text = self.heading
        for xcc in range(self.xccs):
            start = self.base + xcc * 0x40000
            text += f"   Inst {xcc}, HIQ on MEC 2 Pipe 0 Queue 0\n" + rows([0x6E0000, 0, 1] + [0] * 53, start)
            for at, (pipe, queue) in enumerate(self.slots):
                words = self.registers(self.active[at], xcc) if at < len(self.active) else [0] * 56
                text += f" Inst {xcc},  CP Pipe {pipe}, Queue {queue}\n" + rows(words, start)
        return text + "  SDMA Engine 0, RLC 0\n" + rows([0] * 11, 0x4E40) + rows([0] * 6, 0x4EE0)

    def images(self, index):
        text = ""
        for id in reversed(range(self.processes[index].queues)):
            text += f"  Compute queue on device {self.gpu_id:x}\n"
            for xcc in range(self.xccs):
                words = [0xC0310800] + [0] * 127 + self.registers((index, id), xcc) + [0] * 328
                words[226] = 0x3000 if self.part == "gfx942" else 0
                text += rows(words)
        return text

    def rls(self):
        if self.process_words is None or not self.active:
            return self.heading + "  No active runlist\n"
        words = []
        for index, process in reversed(list(enumerate(self.processes))):
            packet = [0xC000A100 | (self.process_words - 2) << 16, 0x14008001 + index]
            packet += [0] * (self.process_words - 2)
            packet[5] = 0 if process.xnack else 0x1000
            packet[13] = process.queues << 22
            words += packet
            for id in [] if process.evicted else reversed(range(process.queues)):
                registers = self.registers((index, id))
                gws = 0x1000 if process.cooperative and id == 1 else 0
                words += [0xC005A200, 0x20000010 | gws, registers[15] & 0xFFFFFFC, registers[0], 0, 0, 0]
        if (
            len(self.active) > len(self.slots)
            or len(self.processes) > self.limit
            or sum(process.cooperative for process in self.processes) > 1
            or len({process.xnack for process in self.processes}) > 1
        ):
            words += [0xC002A500, 0x900000, 0, min(self.limit, len(self.processes)) << 24 | 0xD00000]
        return self.heading + rows(words, indent=2)

    def sysfs(self):
        node = f"topology/nodes/{self.node}"
        files = {
            f"{node}/gpu_id": f"{self.gpu_id}\n",
            f"{node}/properties": f"cpu_cores_count 0\nsimd_count 320\ngfx_target_version {self.version}\n"
            f"location_id {self.node << 8}\nnum_cp_queues {len(self.slots)}\nnum_xcc {self.xccs}\n",
        }
        for index, id in self.queues:
            process = f"proc/{self.processes[index].pid}"
            queue = f"{process}/queues/{id + 100 * self.node}"
            files |= {f"{queue}/type": "0", f"{queue}/gpuid": str(self.gpu_id), f"{process}/pasid": "0\n"}
            files[f"{queue}/size"] = "1048576" if id else "4096"
        return files


def mqds(*gpus):
    images = {}
    for gpu in gpus:
        for index, process in enumerate(gpu.processes):
            images[process.pid] = images.get(process.pid, "") + gpu.images(index)
    return "".join(f"Process {pid} PASID {pid}:\n{text}" for pid, text in images.items())


def processes(count, queues=5, **traits):
    return [Process(100 + index, queues, **traits) for index in range(count)]


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
