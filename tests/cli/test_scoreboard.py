"""bench/scoreboard.py: the published page is what the stored results give, and losses stay on it."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))

import sharing  # noqa: E402
from board import machines, measure, page  # noqa: E402
from board.sections import Section  # noqa: E402
from results import Score, Table  # noqa: E402


def scoreboard(tw, *words):
    command = [sys.executable, ROOT / "bench/scoreboard.py", "--results=results", "--root=.", *words]
    return subprocess.run(command, cwd=tw.directory, env=tw.environment, capture_output=True, text=True)


def machine_with(name, *scores, failed=()):
    table = Table("Square products", ["case"], [], scores, "GFLOP/s", 1, {"OpenBLAS": "0.3"})
    measurement = machines.Measurement("2030-01-02", 5, [table], list(failed))
    return machines.Machine(name, "a processor", "a system", {"products": measurement})


def test_the_published_figures_are_the_stored_ones():
    stored = machines.load_all(ROOT / "bench/measured")
    assert (ROOT / "docs/scoreboard.md").read_text() == page.page_text(stored)
    readme = (ROOT / "README.md").read_text()
    assert readme == page.with_headlines(readme, stored)


def test_losses_and_failures_stay_on_the_page(tw):
    scores = [Score("n = 1", 50, 2, "OpenBLAS"), Score("n = 2", 20, 0.5, "OpenBLAS")]
    machines.save(
        machine_with("whole", *scores, Score("a | b <c>", 30, 1, "OpenBLAS")), tw.directory / "results"
    )
    machines.save(
        machine_with("broken", *scores, Score("a | b <c>"), failed=["gemm.py"]), tw.directory / "results"
    )
    tw.write("README.md", f"before\n{page.HEADLINE_START}old\n{page.HEADLINE_END}after\n")

    assert scoreboard(tw, "--page-only").returncode == 0
    text = (tw.directory / "docs/scoreboard.md").read_text()
    assert "| n = 2 | **0.50** (20) | **0.50** (20) | OpenBLAS |" in text
    assert r"| a \| b <c> | failed | **1.00** (30) | OpenBLAS |" in text
    assert "| geometric mean |  | **1.00** |" in text
    assert "`bench/gemm.py` failed on broken" in text
    assert "OpenBLAS 0.3. Measured on 2030-01-02" in text
    assert text.partition("## The worst ratios")[2].splitlines()[4].startswith("| Square products: n = 2 |")

    readme = (tw.directory / "README.md").read_text()
    assert "| square f32 product | whole, 1 thread | OpenBLAS | 1.00 | 0.50 |" in readme
    assert readme.startswith("before") and readme.endswith("after\n")
    assert "old" not in readme and "broken" not in readme
    assert "a | b <c>" in ElementTree.parse(tw.directory / "docs/images/products.svg").getroot().itertext()


def test_a_section_records_its_tables_and_its_failures(tw):
    good = "gemm.py --sizes 16 24 --threads 1 --rounds 1 --only squares"
    measurement = measure.measure(
        Section("", "", {"cpu": [good, "gemm.py --rounds 0"]}, ""), str(tw.program), "cpu"
    )
    assert measurement.failed == ["gemm.py --rounds 0"]
    (table,) = measurement.tables
    assert list(table.ratios()) == ["n = 16", "n = 24"] and "OpenBLAS" in table.versions

    machine = measure.describe_machine(str(tw.program), "cpu", "mine")
    machine.sections["products"] = measurement
    machines.save(machine, tw.directory)
    assert machines.load(tw.directory / "mine.json") == machine


def test_figures_of_two_machines_do_not_share_a_name(tw):
    machines.save(machine_with("mine", Score("n = 1", 50, 2)), tw.directory / "results")
    before = (tw.directory / "results/mine.json").read_text()
    run = scoreboard(tw, f"--program={tw.program}", "--target=cpu", "--machine=mine", "--only=products")
    assert run.returncode == 1 and "is from a processor, a system" in run.stderr
    assert (tw.directory / "results/mine.json").read_text() == before


@pytest.mark.parametrize("content", ["{", "[]", json.dumps({"format": 1}), json.dumps({"format": 99})])
def test_a_damaged_file_is_named_before_anything_is_measured(tw, content):
    (tw.directory / "results").mkdir()
    tw.write("results/bad.json", content)
    run = scoreboard(tw, f"--program={tw.program}")
    assert (run.returncode, run.stdout) == (1, "")
    assert run.stderr.startswith("error: results/bad.json")


def test_other_kernels_are_shared_by_processes_and_by_streams(tw, monkeypatch):
    quick = ["--duration=30ms", "--small-time=300us", "--workload=small"]
    monkeypatch.setattr(sharing, "OTHER_KERNELS", {"quick": quick})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tw.directory))
    [[name, _, processes, streams]] = sharing.other_kernels(str(tw.program), "cpu").rows
    assert name == "quick" and "x, " in processes and "x, " in streams
