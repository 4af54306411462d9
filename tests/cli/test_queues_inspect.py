"""`queues inspect`: the samples, other machines' dumps, and the live machine."""

import json
import shutil
from pathlib import Path

import pytest
from check_queue_samples import check_sample
from kfd import Gpu, Process, mqds, processes, write

SAMPLES = Path(__file__).resolve().parents[1] / "queue_samples"


def inspect(tw, files):
    write(tw.directory / "dump", files)
    return tw.json("queues inspect dump")


def facts(gpu, names):
    return tuple(gpu[name] for name in names.split())


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def everything(gpu):
    return {"a": gpu.hqds(), "b": mqds(gpu), "c": gpu.rls(), **gpu.sysfs()}


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir()))
def test_sample(tw, name):
    assert check_sample(tw.program, SAMPLES / name) == []


def test_the_checker_objects_to_wrong_facts_and_false_claims(tw):
    sample = shutil.copytree(SAMPLES / "doorbell_clash", tw.directory / "sample")
    expected = json.loads((sample / "expected.json").read_text())
    expected["gpus"][0]["queues"][2]["doorbell"] = "0x1"
    expected["must_not_report"] = ["a doorbell collision"]
    (sample / "expected.json").write_text(json.dumps(expected))
    assert check_sample(tw.program, sample) == [
        'sample.gpus[0].queues[2].doorbell: expected "0x1", got "0x1800"',
        "reports a doorbell collision",
    ]


def test_the_text_has_the_verdict_the_remedy_the_join_and_the_map(tw):
    text = " ".join(tw("queues inspect", SAMPLES / "too_many_queues_gfx1030").stdout.split())
    assert "OVERSUBSCRIBED. 12 compute queues for 8 slots; 3 processes, where the limit is 8." in text
    assert "GPU_MAX_HW_QUEUES=1. That makes 6 queues for 8 slots; the next value up makes 9." in text
    assert "2207 0x8002 1 compute 2,3 0x1802 0x7f5500200000 1 MiB 7 0" in text
    assert "2200 0x8001 0 compute none 0x1000" in text
    assert "pipe 2 kernel kernel 2214/1 2207/1" in text
    assert "rls.txt:18)" in text
    assert "What these files cannot tell - How many streams" in text


@pytest.mark.parametrize(
    ("part", "xccs", "slots", "limit", "scheduler"),
    [
        ("gfx906", 1, 24, 8, "hws"),
        ("gfx942", 8, 24, 13, "hws"),
        ("gfx1100", 1, 8, 8, "mes"),
        ("gfx1201", 1, 4, 8, "mes"),
    ],
)
def test_generations_fit_up_to_their_slots(tw, part, xccs, slots, limit, scheduler):
    for extra in (0, 1):
        gpu = Gpu(part, [Process(1, slots // 2), Process(2, slots // 2 + extra)], xccs=xccs)
        report = inspect(tw, everything(gpu))
        found = report["gpus"][0]
        assert facts(found, "xccs slots process_limit scheduler") == (xccs, slots, limit, scheduler)
        assert facts(found, "compute_queues mapped_queues doorbell_collisions") == (slots + extra, slots, 0)
        assert facts(found, "oversubscribed reasons") == ((True, ["queues"]) if extra else (False, []))
        assert report["warnings"] == []


def test_the_runlist_ties_a_newer_drivers_pids_to_pasids_on_each_gpu(tw):
    first = Gpu("gfx942", processes(2), xccs=4)
    second = Gpu("gfx942", processes(5), gpu_id=0x1234, node=3, xccs=4)
    files = {"x/1": first.hqds() + second.hqds(), "y": mqds(first, second), "z": first.rls() + second.rls()}
    report = inspect(tw, files)
    assert [facts(gpu, "gpu_id processes oversubscribed doorbell_collisions") for gpu in report["gpus"]] == [
        ("0x9a41", 2, False, 0),
        ("0x1234", 5, True, 0),
    ]
    assert facts(report["gpus"][0]["queues"][6], "pid pasid slot vmid") == (101, "0x8002", [1, 2], 4)
    assert report["processes"] == 5


@pytest.mark.parametrize(
    ("owners", "reasons", "remedy"),
    [
        (processes(14, 1), ["processes"], "at most 13 processes"),
        (processes(14, 2), ["processes", "queues"], "No setting of the runtime is enough"),
        (processes(8), ["queues"], "GPU_MAX_HW_QUEUES=2."),
        (processes(2, cooperative=True), ["cooperative"], "only one process"),
        ([Process(1), Process(2, xnack=True)], ["xnack"], "HSA_XNACK"),
    ],
)
def test_reasons_come_from_the_runlist_alone(tw, owners, reasons, remedy):
    report = inspect(tw, {"list": Gpu("gfx90a", owners).rls()})
    assert facts(report["gpus"][0], "chained oversubscribed reasons") == (True, True, reasons)
    assert remedy in " ".join(report["findings"][0]["remedies"])


def test_evicted_queues_are_owned_but_not_active(tw):
    gpu = Gpu("gfx90a", [Process(7, evicted=True), *processes(4)])
    alone = inspect(tw, {"c": gpu.rls()})
    assert facts(alone["gpus"][0], "processes compute_queues active_compute_queues") == (5, None, 20)
    report = inspect(tw, everything(gpu))
    assert facts(report["gpus"][0], "compute_queues active_compute_queues oversubscribed") == (25, 20, False)
    assert "With them back there will be 25 for 24 slots" in report["findings"][0]["summary"]
    assert alone["warnings"] == report["warnings"] == []


@pytest.mark.parametrize("witness", ["hqds", "evicted_ms"])
def test_a_runlist_that_ends_with_an_evicted_process_is_not_taken_as_cut(tw, witness):
    gpu = Gpu("gfx90a", [Process(7, evicted=True), *processes(4)])
    files = {"h": gpu.hqds()} if witness == "hqds" else {f"proc/7/stats_{gpu.gpu_id}/evicted_ms": "90\n"}
    report = inspect(tw, {"r": gpu.rls().rstrip(), **gpu.sysfs(), **files})
    assert facts(report, "oversubscribed warnings") == (False, [])


def test_a_runlist_that_fits_overrules_the_usual_number_of_slots(tw):
    gpu = Gpu("gfx90a", processes(3, 9))
    gpu.slots += [(pipe, 1) for pipe in range(4)]
    assert facts(inspect(tw, {"r": gpu.rls()})["gpus"][0], "slots oversubscribed") == (None, False)


def test_two_copies_of_sysfs_are_not_added_up(tw):
    copies = {"before": Gpu("gfx90a", [Process(8), Process(9)]), "during": Gpu("gfx90a", processes(4))}
    files = {f"{copy}/{name}": text for copy, gpu in copies.items() for name, text in gpu.sysfs().items()}
    report = inspect(tw, files)
    assert facts(report["gpus"][0], "processes compute_queues oversubscribed") == (4, 20, False)
    assert report["warnings"][0]["file"].startswith("dump/before/")


def test_slots_alone_cannot_show_the_queues_that_wait(tw):
    gpu = inspect(tw, {"slots": Gpu("gfx1030", processes(3, 4)).hqds()})["gpus"][0]
    assert facts(gpu, "slots mapped_queues compute_queues oversubscribed") == (8, 8, None, None)


def test_an_empty_mqds_means_no_process(tw):
    gpu = inspect(tw, {"slots": Gpu("gfx1030").hqds(), "mqds": ""})["gpus"][0]
    assert facts(gpu, "processes compute_queues oversubscribed") == (0, 0, False)


def test_a_queue_that_moved_between_slots_is_one_queue(tw):
    gpu = Gpu("gfx90a", processes(1, 2))
    gpu.active.append(gpu.active[0])
    found = inspect(tw, {"a": gpu.hqds(), "b": mqds(gpu)})["gpus"][0]
    assert facts(found, "compute_queues doorbell_collisions active_hqd_blocks") == (2, 0, 3)


def test_two_captures_of_one_gpu_are_not_added_up(tw):
    before, during = Gpu("gfx90a", [Process(9)]), Gpu("gfx90a", processes(3))
    report = inspect(tw, {"1": during.hqds() + mqds(during), "2": before.hqds() + mqds(before)})
    assert facts(report["gpus"][0], "processes compute_queues doorbell_collisions") == (3, 15, 0)
    assert {warning["file"] for warning in report["warnings"]} == {"dump/2"}


def test_a_logged_warning_is_history(tw):
    line = (
        "[ 5.250000] amdgpu 0000:02:00.0: amdgpu: Runlist is getting oversubscribed due to too many queues.\n"
    )
    report = inspect(tw, {"dmesg": line, "journal": "Dec 14 01:39:18 host kernel: " + line})
    assert facts(report, "oversubscribed oversubscription_events reasons") == (None, 1, ["queues"])
    report = inspect(tw, everything(Gpu("gfx90a", processes(1))))
    assert facts(report, "oversubscribed reasons") == (False, [])
    assert "None was when the other files were read" in report["findings"][0]["summary"]


def test_refused_queues(tw):
    log = "amdgpu: No more SDMA queue to allocate\n"
    log += "amdgpu: process pid 77 DQM create queue type 1 failed. ret -12\n"
    report = inspect(tw, {"log": log})
    assert report["failed_creates"] == [{"pid": 77, "type": "sdma", "errno": -12}]
    assert kinds(report) == ["sdma_exhausted"]


def test_a_slot_given_to_two_live_queues(tw):
    log = (SAMPLES / "no_hws_slot_reuse/dmesg.txt").read_text().replace("pipe 2, queue 2", "pipe 0, queue 2")
    report = inspect(tw, {"log": log})
    assert report["slots_shared_at_once"] == 1
    assert facts(report["findings"][0], "severity kind") == ("problem", "slot_collision")
    assert report["findings"][0]["evidence"] == [
        "PASID 0x8001, queue 0 (dump/log:2)",
        "PASID 0x8002, queue 0 (dump/log:18)",
    ]


def test_a_patched_drivers_trace_has_no_slots_and_repeats_its_queues(tw):
    trace = "".join(
        f"[KFD-TRACE] MAP: pid={pid} queue_id=0 pipe=0 queue=0 doorbell={pid * 0x800:#x} "
        f"doorbell_offset_in_process=0x8 pasid={32768 + pid}\n"
        for pid in (2, 3, 2, 3)
    )
    report = inspect(tw, {"trace": trace})
    assert facts(report, "processes doorbell_collisions oversubscribed") == (2, 0, None)
    assert [facts(queue, "pasid slot") for queue in report["queues"]] == [(32770, None), (32771, None)]
    assert kinds(report) == ["separate_queues", "unassigned_fields"]


@pytest.mark.parametrize(
    ("event", "pids", "gpu", "count", "severity"),
    [
        ("map_queues_cpsch", (2, 3), "", 1, "problem"),
        ("map_queues_cpsch", (2, 3, 2, 3), "", 1, "warning"),
        ("map_queues_cpsch", (2, 3, 2, 3), "gpu_id=9a41", 1, "problem"),
        ("map_queues_cpsch", (2, 2, 3, 3), "", None, "warning"),
        ("create", (2, 3), "gpu_id=0x9a41", None, "warning"),
    ],
)
def test_a_traced_doorbell_collides_only_if_both_queues_lived_at_once(tw, event, pids, gpu, count, severity):
    trace = "".join(f"{event}: pid={pid} queue_id=0 doorbell=0x1000 {gpu}\n" for pid in pids)
    report = inspect(tw, {"trace": trace})
    assert facts(report["gpus"][0], "gpu_id doorbell_collisions") == ("0x9a41" if gpu else None, count)
    assert facts(report["findings"][0], "severity kind") == (severity, "doorbell_collision")


def test_a_log_ties_the_ids_of_sysfs_to_doorbells_and_adds_no_queue(tw):
    trace = "KFD: pid=100 queue_id=201 doorbell=0x1002\nKFD: pid=5 queue_id=0 doorbell=0x1800\n"
    (gpu,) = inspect(tw, {**Gpu("gfx90a", processes(1, 2)).sysfs(), "log": trace})["gpus"]
    assert [facts(queue, "queue_id doorbell") for queue in gpu["queues"]] == [(200, None), (201, "0x1002")]


def test_hip_logs_are_parted_by_pid_and_joined_to_rings(tw):
    def line(pid, text):
        return f":3:rocdevice.cpp :30: 61 us: [pid:{pid} tid: 0x7f] {text}\n"

    created = "Created SWq=0x10 to map on HWq=0x7f5500200000 with size 16384 with priority 1, cooperative: 0"
    log = line(100, created) + line(101, created) + line(101, "Selected queue refCount: 0x7f5500200000 (2)")
    log += line(5, "created hardware queue 0x20 with size 16384 with priority 2, cooperative: 0")
    report = inspect(tw, {"out": log, "b": mqds(Gpu("gfx90a", processes(2, 2)))})
    assert [facts(process, "pid streams stream_sharing") for process in report["hip_processes"]] == [
        (5, 1, False),
        (100, 1, False),
        (101, 2, True),
    ]
    assert [queue["streams"] for queue in report["gpus"][0]["queues"]] == [None, 1, None, 2]
    assert report["findings"][0]["evidence"] == ["2 streams on ring 0x7f5500200000 (dump/out:3)"]


def test_a_newer_runtime_chooses_rings_by_depth(tw):
    log = "Created SWq=0x10 to map on HWq=0x200000 with size 16384 with priority 1, cooperative: 0\n"
    log += "Selected queue (mode=1): 0x200000 refCount: 2, depth: 0, metric: 1\n"
    assert inspect(tw, {"out": log})["peak_streams_per_ring"] == {"0x200000": 2}


@pytest.mark.parametrize("engine_is_first", [False, True])
def test_umr_gives_slots_to_the_queues_of_mqds(tw, engine_is_first):
    text = ""
    for engine, pipe, queue, vmid, mqd in [
        (1, 0, 0, 0, 0x5000),
        (1, 1, 2, 9, 0x1818000),
        (3, 0, 0, 0, 0x6000),
    ]:
        parts = [
            f"Pipe {pipe}  Queue {queue}  VMID {vmid}\n"
            "  PQ BASE 0x7f5500200000  RPTR 0x3fff0  WPTR 0x80020  RPTR_ADDR 0x1  CNTL 0x8084511\n"
            f"  MQD {mqd:#x}  DEQ_REQ 0x0  IQ_TIMER 0x0  AQL_CONTROL 0x1\n\n",
            f"ME {engine} Pipe {pipe}: INSTR_PTR 0x91cd\n",
        ]
        text += "".join(reversed(parts) if engine_is_first else parts)
    report = inspect(tw, {"u": text, "b": mqds(Gpu("gfx1100", processes(1, 2)))})
    assert facts(report, "active_blocks kernel_queues_me1 mes_queues_me3 scheduler") == (3, 1, 1, "mes")
    assert facts(report["gpus"][0]["queues"][1], "pid slot vmid pending_packets") == (100, [1, 2], 9, 3)
    assert report["warnings"] == []


def test_umr_registers_have_a_slot_only_with_their_command(tw):
    values = {"ACTIVE": 1, "VMID": 0x505, "PQ_DOORBELL_CONTROL": 0x40006002}
    text = "".join(f"navi21.gfx1030.mmCP_HQD_{name} == {value:#010x}\n" for name, value in values.items())
    assert facts(inspect(tw, {"u": text}), "active vmid doorbell slot") == (True, 5, "0x1800", None)
    assert inspect(tw, {"u": "$ sudo umr --sbank 1 3 2 -s navi21.gfx1030\n" + text})["slot"] == [3, 2]


@pytest.mark.parametrize("spelling", [{}, {",": ";", ".": ","}, {",": "\t"}, {",": '","'}])
def test_timings_are_set_against_the_limits(tw, spelling):
    table = "mode,processes,gpu_max_hw_queues,total_s\nSPX,8,2,1.5\nSPX,5,4,7\nCPX,7,1,9\n"
    table = table.translate(str.maketrans(spelling))
    assert [finding["evidence"] for finding in inspect(tw, {"t": table})["findings"]] == [
        ["beyond them: total_s 9 in 1 row"],
        ["within the limits: total_s 1.5 in 1 row", "beyond them: total_s 7 in 1 row"],
    ]


def live_machine(root, gpu):
    write(root / "sys/class/kfd/kfd", gpu.sysfs())
    write(
        root, {"proc/100/comm": "python\x1b[2J\n", "sys/module/amdgpu/parameters/hws_max_conc_proc": "-1\n"}
    )


def test_a_live_machine_without_root(tw):
    live_machine(tw.directory / "m", Gpu("gfx942", processes(5), xccs=8))
    text = " ".join(tw("queues inspect --root m").stdout.split())
    assert "OVERSUBSCRIBED. 25 compute queues for 24 slots" in text
    assert "100 python?[2J 5" in text
    assert "m/sys/kernel/debug/kfd/rls (No such file or directory)" in text


def test_a_live_machine_with_root_and_settings(tw):
    gpu, root = Gpu("gfx90a", processes(3)), tw.directory / "m"
    live_machine(root, gpu)
    write(root / "sys/kernel/debug/kfd", {"hqds": gpu.hqds(), "mqds": mqds(gpu), "rls": gpu.rls()})
    write(root, {"dev/kmsg": "4,812,5120118204,-;amdgpu: Evicting process pid 100 queues\n"})
    report = tw.json("queues inspect --root m")
    assert facts(report["gpus"][0], "mapped_queues chained") == (15, False)
    assert kinds(report) == ["fits", "rebuilds"]
    write(root, {"sys/class/drm/card0/device/enforce_isolation": "1\n"})
    assert kinds(tw.json("queues inspect --root m")) == ["isolation", "rebuilds"]


def test_hws_max_conc_proc_lowers_the_limit(tw):
    report = inspect(tw, {**Gpu("gfx90a", processes(3)).sysfs(), "parameters/hws_max_conc_proc": "2\n"})
    assert facts(report["gpus"][0], "process_limit reasons") == (2, ["processes"])


def test_a_live_machine_with_nvidia_or_nothing(tw):
    (tw.directory / "m").mkdir()
    assert "shows no AMD GPU" in tw("queues inspect --root m").stdout
    write(tw.directory / "m", {"proc/driver/nvidia/gpus/0000:01:00.0/information": "Model: \t\t NVIDIA L4\n"})
    assert "NVIDIA L4 at 0000:01:00.0 has an unknown number of users" in tw("queues inspect --root m").stdout


@pytest.mark.parametrize(
    ("other", "kind"), [("/bin/b", "time_slicing"), ("nvidia-cuda-mps-server", "contexts")]
)
def test_nvidia_smi_says_who_has_a_context(tw, other, kind):
    script = f"""#!/bin/sh
    case $1 in
      --query-gpu=*) echo '00:01.0, NVIDIA H100 PCIe, Disabled';;
      *) echo '00:01.0, 11, /bin/a'; echo '00:01.0, 12, {other}'; echo '00:02.0, 13, c';;
    esac"""
    write(tw.directory, {"bin/nvidia-smi": script})
    (tw.directory / "bin/nvidia-smi").chmod(0o755)
    tw.environment["PATH"] = str(tw.directory / "bin")
    report = tw.json("queues inspect")
    assert kind in kinds(report)
    assert report["nvidia_gpus"][0]["pids"] == ([11, 12] if kind == "time_slicing" else [11])
