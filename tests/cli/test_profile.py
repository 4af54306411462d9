"""`bench --profile`, on the mock of CUDA's driver and a scripted Nsight Compute.

The script starts the program as the real one does, and prints what the real one printed on an H100.
"""

import json
import os
import sys
from pathlib import Path

import pytest
from ui_client import Workbench

TESTS = Path(__file__).parents[1]
RECORDED = (TESTS / "insight/recorded/ncu.txt").read_text()
BENCH = "bench transpose.tw -D n=1024 --rounds 1 --profile"

SCRIPT = """
import json, pathlib, subprocess, sys
here = pathlib.Path(sys.argv[0]).parent
(here / "arguments").write_text(json.dumps(sys.argv[1:]))
subprocess.run(sys.argv[sys.argv.index("--metrics") + 2 :], check=True)
reply = (here / "reply").read_text()
print(reply, end="")
sys.exit("==ERROR==" in reply)
"""


@pytest.fixture
def profiler(tw, driver):
    # The mock runs nothing, so only a kernel that changes nothing is right. It has the recorded one's name.
    tw.write("transpose.tw", "domain {[i]: 0<=i<n}\ny[i] = 1*y[i]\n")
    tw.write("rows.sched", "split i 256; grid i0; bind i1")
    tw.write("reply", RECORDED)
    tw.write("ncu", f"#!{sys.executable}{SCRIPT}")
    (tw.directory / "ncu").chmod(0o755)
    tw.environment.pop("TILEWRIGHT_NCU", None)
    tw.environment.update(LD_LIBRARY_PATH=str(driver), PATH=f"{tw.directory}:{os.environ['PATH']}")
    return tw


def counters_of(result):
    (kernel,) = result["profile"]["kernels"]
    return {counter["key"]: counter for counter in kernel["counters"]}


def test_the_counters_stand_beside_their_predictions(profiler):
    (result,) = profiler.json(f"{BENCH} --schedule rows.sched")["results"]
    counters = counters_of(result)
    assert counters["seconds"]["value"] == pytest.approx(127616e-9)
    assert 0.9 < counters["achieved_occupancy"]["value"] < 1
    assert 0.9 < counters["sm_efficiency"]["value"] < 1
    assert counters["global_load_throughput"]["value"] == pytest.approx(4 * 4096**2 / 127616e-9, rel=0.01)
    assert counters["shared_load_throughput"]["value"] == pytest.approx(
        32 * 4 * 4096**2 / 127616e-9, rel=0.01
    )
    assert (counters["load_sectors"]["value"], counters["load_sectors"]["predicted"]) == (16, 4)
    assert counters["conflict_share"]["value"] == pytest.approx(16358575 / 17947151)
    assert counters["theoretical_occupancy"]["predicted"] == 1

    arguments = json.loads((profiler.directory / "arguments").read_text())
    assert arguments[arguments.index("--clock-control") + 1] == "none"
    asked = arguments[arguments.index("--metrics") + 1].split(",")
    assert all(f'"{metric}"' in RECORDED for metric in asked) and len(asked) == len(RECORDED.splitlines()) - 4
    assert not Path(arguments[-1]).exists()


def test_the_workbench_keeps_a_profile_in_the_study(profiler):
    with Workbench(profiler, "transpose.tw -D n=1024 --schedule rows.sched --study k.study") as ui:
        assert ui.follow()["bench"]["can_profile"]
        profile = ui.post("variants/4/profile")
        assert counters_of({"profile": profile})["load_sectors"]["predicted"] == 4
        profiler.write("reply", "==ERROR== ERR_NVGPUCTRPERM")
        assert "may not read" in ui.post("variants/4/profile", status=422)["error"]
    with Workbench(profiler, "k.study") as ui:
        assert (ui.get("variants/4")["profile"], ui.get("variants/3")["profile"]) == (profile, None)


def test_the_text_has_a_profile_for_each_schedule(profiler):
    text = profiler(f"{BENCH} --schedule rows.sched --schedule recipe").stdout
    assert text.count("transpose_kernel0, by Nsight Compute") == 2
    assert "Sectors a load 16.00 predicted 4.00" in " ".join(text.split())


def test_launches_are_averaged_and_missing_metrics_left_out(profiler):
    second = [line.replace('"0"', '"1"', 1) for line in RECORDED.splitlines() if line.startswith('"0"')]
    reply = RECORDED + "\r\n".join(second).replace('"127616"', '"1,127,616"')
    profiler.write("reply", reply.replace('"928527582748.24"', '"n/a"'))
    (result,) = profiler.json(BENCH)["results"]
    assert result["profile"]["kernels"][0]["launches"] == 2
    assert counters_of(result)["seconds"]["value"] == pytest.approx(627616e-9)
    assert "dram_throughput" not in counters_of(result)


def test_a_schedule_may_give_a_layout_and_fix_a_size(profiler):
    profiler.write("strided.sched", "layout y strides[step]; fix n 1024; split i 256; grid i0; bind i1")
    (result,) = profiler.json(f"{BENCH} -D step=2 --schedule strided.sched")["results"]
    assert counters_of(result)["load_sectors"]["predicted"] == 8


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("==ERROR== ERR_NVGPUCTRPERM - no permission\n", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("==ERROR== Failed to initialize the profiler\n", "status 1:\n  ==ERROR== Failed to initialize"),
        ("==WARNING== No kernels were profiled.\n", "reported no counters:\n  ==WARNING== No kernels"),
        (RECORDED.replace("transpose_kernel0", "other"), "profiled other, and none of the variant's kernels"),
    ],
    ids=["permission", "failure", "silence", "other kernel"],
)
def test_a_failure_of_the_profiler_is_explained_and_keeps_the_timing(profiler, reply, message):
    profiler.write("reply", reply)
    result = profiler(BENCH, "--json", status=1)
    assert message in result.stderr
    (variant,) = json.loads(result.stdout)["results"]
    assert variant["seconds"] > 0 and variant["profile"] is None


def test_a_wrong_variant_is_not_profiled(profiler):
    assert "wrong result" in profiler("bench matmul.tw -D m=8 -D n=8 -D l=8 --profile", status=1).stderr
    assert not (profiler.directory / "arguments").exists()


def test_what_profiling_needs_is_asked_for_before_anything_runs(profiler):
    assert "the target is cpu" in profiler.error(f"{BENCH} --target cpu")
    profiler.environment["TILEWRIGHT_NCU"] = "nowhere/ncu"
    assert "TILEWRIGHT_NCU is `nowhere/ncu`, which is no program" in profiler.error(BENCH)


@pytest.mark.skipif(
    any(Path(root, "cuda/bin/ncu").exists() for root in ("/usr/local", "/opt")), reason="has ncu"
)
def test_without_nsight_compute_it_says_how_to_get_it(profiler):
    profiler.environment.update(PATH="", TILEWRIGHT_NCU="", CUDA_HOME="", CUDA_PATH="")
    assert "no `ncu` is on PATH or in a CUDA toolkit. Install it" in profiler.error(BENCH)
