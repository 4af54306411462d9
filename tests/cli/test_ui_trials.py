"""What the workbench runs in other processes: trials, the simulator, inspections and the tuner."""

import contextlib
import itertools
import json
import sqlite3
from pathlib import Path

import pytest
from scripted_server import ScriptedServer, steps
from studies import TUNE, query
from ui_client import ON_CPU, Workbench, eventually

# A loop's name says which fault is planted before it.
FAULTY_COMPILER = """#!/bin/sh
for word; do
  case $word in *.c)
    sed -i -e 's/for (int64_t crashes /*(volatile int*)8 = 0; &/' -e 's/for (int64_t skips /if (0) &/' \\
      -e 's/for (int64_t hangs /for (;;) __asm__ volatile(""); &/' "$word"
  esac
done
exec cc "$@"
"""


@pytest.fixture
def endless(tw):
    """Its naive loops take minutes, and hoisting the sum makes them instant."""
    tw.write("slow.tw", "domain {[i,k]: 0<=i,k<n}\ny[i] = x[i] / sum(k, abs(x[k]) + 1)\n")
    return "slow.tw -D n=400000 --target cpu:portable --threads 1 --study k.study"


def command_of(process):
    """Empty once it has ended."""
    try:
        return Path(f"/proc/{process}/cmdline").read_text().split("\0")[:-1]
    except OSError:
        return []


def workers_of(ui):
    def find():
        workers = [child for child in ui.children() if "worker" in command_of(child)]
        return len(workers) >= 2 and workers

    return eventually(find)


def test_variants_are_timed_and_timed_again_on_another_machine(tw):
    with Workbench(tw, ON_CPU) as ui:
        variant = ui.add(1, "reorder k j")["id"]
        result = ui.result(variant)
        assert result["outcome"] == "right"
        assert result["flops"] == pytest.approx(2 * 24**3 / result["seconds"])
        assert result["share_of_peak"] > 0
        peer = ui.until(lambda: ui.bench["settings"][0]["peer"])
        assert ui.result(variant)["peer_ratio"] == pytest.approx(
            ui.bench["settings"][0]["peer"]["seconds"] / result["seconds"]
        )
        assert "OpenBLAS" in peer["name"]
        ui.result(1)
        ui.post(f"variants/{ui.add(1, 'split i 4')['id']}", hidden=True)
        ui.result(3)
    with contextlib.closing(sqlite3.connect(tw.directory / "k.study")) as study, study:
        study.execute("UPDATE settings SET device = 'a laptop', runner = 'touch ran'")

    with Workbench(tw, "k.study") as ui:
        ui.post("measure")
        ui.until(lambda: not ui.bench["waiting"] and not ui.bench["measuring"])
        there, here = ui.bench["settings"]
        assert (there["device"], there["sizes"]) == ("a laptop", here["sizes"])
        assert [len(node["results"]) for node in ui.variants.values()] == [2, 2, 1]
        assert ui.variants[variant]["results"][0]["flops"] == result["flops"]
    assert not (tw.directory / "ran").exists()


def test_a_slow_variant_does_not_hold_up_the_one_in_view(tw, endless):
    with Workbench(tw, f"{endless} --trial-limit 1h") as ui:
        workers = workers_of(ui)
        assert ui.result(ui.add(1, "hoist y_sum")["id"])["outcome"] == "right"
        ui.until(lambda: ui.bench["measuring"] == [1])
        workers += workers_of(ui)
        assert ui.interrupt() == 0
    assert not any(map(command_of, workers))


def test_a_hang_a_crash_and_a_wrong_answer_are_results(tw):
    tw.write("faulty-cc", FAULTY_COMPILER)
    (tw.directory / "faulty-cc").chmod(0o700)
    tw.environment["CC"] = str(tw.directory / "faulty-cc")
    with Workbench(tw, ON_CPU) as ui:
        crashed, wrong, right = (
            ui.result(ui.add(1, f"rename i {name}")["id"]) for name in ("crashes", "skips", "sound")
        )
        assert (crashed["outcome"], wrong["outcome"], right["outcome"]) == ("crashed", "wrong", "right")
        assert "Segmentation fault" in crashed["reason"]
        assert wrong["seconds"] is None
    with Workbench(tw, "k.study --trial-limit 200ms") as ui:
        hung = ui.result(ui.add(1, "rename i hangs")["id"])
        assert hung["outcome"] == "timed_out"
        assert "Measuring it again allows 300 s" in hung["reason"]
        assert ui.add(1, "split i 4")["source"]


def test_a_killed_server_loses_nothing_and_leaves_no_worker(tw, endless):
    with Workbench(tw, f"{endless} --trial-limit 1h") as ui:
        ui.post(f"variants/{ui.add(1, 'split i 4')['id']}", name="tiled")
        workers = workers_of(ui)
        ui.process.kill()
    eventually(lambda: not any(map(command_of, workers)))
    with Workbench(tw, "k.study") as ui:
        ui.follow()
        assert [node["name"] for node in ui.variants.values()] == ["", "tiled"]
        assert {*ui.bench["waiting"], *ui.bench["measuring"]} == {1, 2}


def test_a_target_that_is_not_here_is_checked_in_the_simulator(tw):
    tw.environment["CUDA_VISIBLE_DEVICES"] = ""
    with Workbench(tw, "matmul.tw -D m=4096 -D n=4096 -D l=4096 --target cuda:sm_80 --study k.study") as ui:
        view = ui.add(1, "parallel i j")
        assert "__global__" in view["source"]["text"]
        result = ui.result(view["id"])
        assert (result["outcome"], result["seconds"], ui.bench["mode"]) == ("right", None, "simulated")
        assert ui.result(ui.add(1, "grid i; stage b at i shared")["id"])["outcome"] == "unfit"


@pytest.mark.skipif(not Path("/proc/self/autogroup").exists(), reason="cores are not shared out by session")
def test_the_simulator_gives_way_to_other_sessions(tw):
    tw.environment["CUDA_VISIBLE_DEVICES"] = ""
    with Workbench(tw, "matmul.tw -D m=4096 -D n=4096 -D l=4096 --target cuda:sm_80 --study k.study") as ui:
        sizes = itertools.count(2)

        def an_errand_gives_way():
            ui.add(1, f"split i {next(sizes)}; parallel i0 j")
            with contextlib.suppress(OSError):
                return any("nice 10" in Path(f"/proc/{each}/autogroup").read_text() for each in ui.children())

        assert eventually(an_errand_gives_way)


def test_statistics_and_accesses_are_those_of_the_command(tw):
    problem = "matmul.tw -D m=64 -D n=256 -D l=256 --target sim:sm_80"
    with Workbench(tw, f"{problem} --study k.study") as ui:
        variant = ui.post("auto")["view"]["id"]
        report = tw.json(f"stats {problem} --schedule recipe")
        assert ui.get(f"variants/{variant}/statistics") == report["statistics"]
        assert ui.get(f"variants/{variant}/accesses")["accesses"] == report["accesses"]
        unfit = ui.add(1, "grid i; stage b at i shared")
        assert ui.get(f"variants/{unfit['id']}/statistics", status=422)["error"] == unfit["problem"]


def test_a_roofline_has_the_measured_peaks(tw):
    with Workbench(tw, ON_CPU) as ui:
        ui.result(1)
        ceilings = ui.get("variants/1/statistics")["roofline"]["ceilings"]
        assert ceilings["flops"]["value"] > 0 and ceilings["flops"]["data_sheet"] == ""


def test_a_variant_that_beats_the_peak_raises_it(tw):
    with Workbench(tw, ON_CPU) as ui:
        ui.result(1)
        with contextlib.closing(sqlite3.connect(tw.directory / "k.study")) as study, study:
            columns = "variant, setting, outcome, reason, code, rival_samples, final, rank"
            study.execute(f"INSERT INTO trials ({columns}, samples) SELECT {columns}, '[1e-9]' FROM trials")
        ui.until(lambda: ui.variants[1]["results"][0]["seconds"] == 1e-9)
        eventually(lambda: query(tw, "SELECT 1 FROM statistics WHERE name = 'peak_flops' AND value > 1e13"))
        ceilings = ui.get("variants/1/statistics")["roofline"]["ceilings"]
        assert ceilings["flops"]["value"] == pytest.approx(2 * 24**3 / 1e-9)


def test_the_tuner_grows_the_tree_until_it_is_stopped(tw):
    with Workbench(tw, ON_CPU) as ui:
        ui.post("tuner/start", start=1, budget=600, strategy="search")
        assert (
            "running" in ui.post("tuner/start", status=409, start=1, budget=600, strategy="search")["error"]
        )
        ui.until(lambda: ui.bench["tuner"]["points"])
        waiting = ui.add(1, "split i 4")["id"]
        ui.until(lambda: ui.bench["tuner"]["trials"] >= 2)
        assert any(node["proposer"] == "search" for node in ui.variants.values())
        assert (ui.bench["measuring"], ui.variants[waiting]["results"]) == ([], [])
        ui.post("tuner/stop")
        ui.until(lambda: ui.bench["tuner"]["stage"] == "stopped")
        plotted = [point["variant"] for point in ui.bench["tuner"]["points"]]
        assert len(plotted) == len(set(plotted)) <= ui.bench["tuner"]["trials"]
        assert ui.result(waiting)["outcome"] == "right"


def test_a_model_tunes_from_a_node_and_its_key_stays_in_the_server(tw):
    tw.environment["TILEWRIGHT_API_KEY"] = "a-made-up-key"
    with ScriptedServer() as model, Workbench(tw, ON_CPU) as ui:
        model.script = [steps("unroll i1")] * 100
        start = ui.add(1, "split i 4")["id"]
        endpoint = f"http://127.0.0.1:{model.server_port}"
        request = {"start": start, "budget": 600, "strategy": "plain"}
        assert (
            "http://"
            in ui.post("tuner/start", status=422, **request, model={"name": "m", "endpoint": "x"})["error"]
        )
        ui.post("tuner/start", **request, model={"name": "m", "endpoint": endpoint})
        (node,) = ui.until(
            lambda: [node for node in ui.variants.values() if node["proposer"].startswith("model:m")]
        )
        assert (node["parent"], node["steps"]) == (start, ["unroll i1"])
        assert model.requests[0]["key"] == "Bearer a-made-up-key"
        assert ui.get("catalog")["model"]["has_key"]
        assert "a-made-up-key" not in str([ui.get("catalog"), ui.follow()])
        assert ui.interrupt() == 0
        model.shutdown()


def test_another_process_tunes_the_same_study(tw):
    with Workbench(tw, ON_CPU) as ui:
        ui.result(1)
        tw(f"{TUNE} --trials 1 --no-remember")
        count = query(tw, "SELECT count(*) FROM variants")[0][0]
        while len(ui.variants) < count:
            assert not ui.follow(wait=True)["is_whole"]
        assert ui.result(2)["run"] == 1
        # The tuner's recipe hangs from the root, and Auto's chain still reaches its end.
        assert all(len(node["steps"]) == 1 for node in ui.post("auto")["variants"])


def test_the_lack_of_a_peer_is_explained(tw):
    with Workbench(tw, "softmax.tw -D m=8 -D n=8 --target cpu --study k.study") as ui:
        reason = ui.until(lambda: ui.bench["settings"][0]["why_no_peer"])
    assert "not built around one matrix product" in reason


def test_a_skew_names_both_loops_unless_the_clicked_one_is_skewed(tw):
    with Workbench(tw, ON_CPU) as ui:
        menu = json.dumps(ui.get("variants/1/offers", kind="loop", name="j", statement="c"))
    assert '"k by j"' in menu and '"by i"' in menu
