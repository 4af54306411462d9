import re
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
SIZES = "-D m=4096 -D n=4096"
TILE = (
    "split i 32; split j 32; reorder i0 j0 i1 j1; grid i0 j0; bind i1 j1; stage x at j0 as tile[j1,i1] shared"
)


@pytest.fixture
def transpose(tw):
    tw.write("transpose.tw", "domain {[i,j]: 0<=i<m and 0<=j<n}\ny[i,j] = x[j,i]\n")
    tw.write("tile.sched", TILE)
    return f"transpose.tw {SIZES} --target cuda:sm_90a --schedule tile.sched"


def test_each_access_names_its_line_of_the_emitted_source(tw, transpose):
    lines = tw(f"emit {transpose}").stdout.splitlines()
    accesses = tw.json(f"stats {transpose}")["accesses"]
    assert [(access["kind"], access["name"], access["summary"]) for access in accesses] == [
        ("read", "x", "Coalesced"),
        ("write", "tile", "No bank conflicts"),
        ("read", "tile", "32-way bank conflict"),
        ("write", "y", "Coalesced"),
    ]
    for access in accesses:
        (line,) = access["lines"]
        assert access["name"] + "[" in lines[line - 1]


def test_the_manual_shows_what_it_prints(tw, transpose):
    def without_compilers_choice(text):
        return re.sub(r"registers: \d+", "", text)

    printed = tw(f"stats {transpose}").stdout
    assert without_compilers_choice(printed) in without_compilers_choice(
        (ROOT / "docs/statistics.md").read_text()
    )


def test_the_json_has_the_fields_that_the_page_declares(tw, transpose):
    def fields_in(value):
        if isinstance(value, dict):
            return set(value).union(*map(fields_in, value.values()))
        return set().union(*map(fields_in, value)) if isinstance(value, list) else set()

    declared = (ROOT / "web/src/insight/types.ts").read_text().split("// Nsight Compute")[0]
    tw.write("scaled.tw", "domain {[i,j]: 0<=i<m and 0<=j<n}\ny[i,j] = 2*x[j,i]\n")
    report = tw.json(f"stats {transpose.replace('transpose.tw', 'scaled.tw')}")
    sent = fields_in({"accesses": report["accesses"], **report["statistics"]})
    assert sent == set(re.findall(r"(\w+):", re.sub(r"/\*\*.*?\*/|//[^\n]*", "", declared, flags=re.DOTALL)))


def test_given_row_pointers_decide_the_counts(tw):
    tw.save(start=np.array([0, 2, 2, 7], np.int32))
    report = tw.json("stats csr.tw -D n=5 -D entries=100 --in start=start.npy --target cpu --schedule none")
    assert report["statistics"]["flops"] == {"value": 14, "is_exact": False}


@pytest.mark.parametrize("target", ["cpu", "interp", "sim:sm_80", "opencl"])
def test_an_empty_problem_does_nothing(tw, target):
    statistics = tw.json(f"stats matmul.tw -D m=0 -D n=4 -D l=4 --target {target}")["statistics"]
    assert statistics["flops"] == {"value": 0, "is_exact": True} and statistics["roofline"]["intensity"] == 0


def test_it_needs_every_size(tw):
    assert "add -D l=" in tw.error(f"stats matmul.tw {SIZES} --target cpu")
