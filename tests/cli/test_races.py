"""The scripts that race emitted kernels against PyTorch, on the CPU and at small sizes."""

import argparse
import dataclasses
import importlib
from pathlib import Path

import pytest

pytest.importorskip("torch")


@pytest.fixture
def attention(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "bench")
    return importlib.import_module("attention")


def race(tw, attention, variants):
    cases = [
        attention.case_of(attention.Row(variant, 2, 3, 20, 20, 8, ["flash"]), None) for variant in variants
    ]
    arguments = argparse.Namespace(target="cpu", schedule=["none"], rounds=1, program=tw.program)
    return attention.Race(arguments, {"Small": cases}).run()


def test_the_reference_agrees_with_the_examples(tw, attention, capsys):
    assert race(tw, attention, [attention.CAUSAL, attention.ALIBI, attention.SOFT_CAP, attention.F32]) == 0
    assert "Geometric mean" in capsys.readouterr().out


def test_a_wrong_kernel_gets_no_speed(tw, attention, capsys):
    assert race(tw, attention, [dataclasses.replace(attention.CAUSAL, kernel=attention.PLAIN.kernel)]) == 1
    output = capsys.readouterr()
    assert "| failed |" in output.out
    assert "wrong result: the error is" in output.err
