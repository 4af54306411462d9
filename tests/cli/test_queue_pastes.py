"""`queues inspect` on dumps that were pasted, cut off or mixed with other things."""

import gzip
import random
import shutil
import subprocess
import textwrap

import pytest
from kfd import Gpu, mqds, processes, write

GPU = Gpu("gfx942", processes(5), xccs=2)
DUMPS = {"hqds": GPU.hqds(), "mqds": mqds(GPU), "rls": GPU.rls()}
SESSION = "".join(f"root@box:~# cat /sys/kernel/debug/kfd/{name}\n{text}" for name, text in DUMPS.items())


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def inspect(tw, files):
    write(tw.directory, files)
    return tw.json("queues inspect " + " ".join(files))


PASTES = {
    "as it is": lambda text: text,
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "timestamps": lambda text: each_line(text, lambda line: "2026-01-30T11:32:07.12345678: [ 12.5] " + line),
    "quoted mail": lambda text: each_line(text, lambda line: "> " + line.strip() + "  \n>"),
    "colours": lambda text: each_line(text, lambda line: f"\x1b[1;32m{line}\x1b[0m"),
    "other blanks": lambda text: text.replace("  ", "\t").replace(" ", "\xa0"),
    "upper case": str.upper,
    "wrapped": lambda text: each_line(text, lambda line: textwrap.fill(line, 72)),
    "wrapped by a terminal": lambda text: each_line(text, lambda line: line[:80] + "\n" + line[80:]),
    "junk around": lambda text: random.Random(1).randbytes(9000) + b"\n" + text.encode() + bytes(5000),
}


@pytest.mark.parametrize("paste", PASTES)
def test_a_pasted_session_reads_as_the_clean_files_do(tw, paste):
    clean = inspect(tw, DUMPS)
    pasted = inspect(tw, {"session.txt": PASTES[paste](SESSION)})
    assert clean["gpus"][0]["mapped_queues"] == 24
    assert pasted["gpus"] == clean["gpus"]
    assert pasted["warnings"] == []


@pytest.mark.parametrize(
    "form", ["/sys/class/kfd/kfd/{name}:{line}", "==> {name} <==\n{line}", "$ cat ./{name}\n{line}"]
)
def test_sysfs_as_one_text(tw, form):
    lines = [
        form.format(name=name, line=line) for name, text in GPU.sysfs().items() for line in text.splitlines()
    ]
    write(tw.directory / "any name", GPU.sysfs())
    clean = tw("queues inspect --json", "any name")
    assert '"compute_queues": 25' in clean.stdout
    write(tw.directory, {"one": "\n".join(lines)})
    assert tw("queues inspect --json one").stdout == clean.stdout


@pytest.mark.parametrize("name", DUMPS)
def test_a_cut_gets_a_warning_with_its_line_and_no_false_verdict(tw, name):
    text = DUMPS[name]
    for percent in range(7, 95, 8):
        cut = text[: len(text) * percent // 100]
        for piece in (cut, cut[: cut.rindex("\n") + 1]):
            report = inspect(tw, {"cut": piece})
            if name == "rls" and len(piece.splitlines()) % 7 == 1 and piece.endswith("\n"):
                # Each process takes seven rows, so this is also a whole list of fewer processes.
                assert "Whether the runlist was cut off" in report["cannot_tell"][0]
                continue
            assert report["oversubscribed"] is not False
            assert not report["doorbell_collisions"]
            assert [warning["file"] for warning in report["warnings"]] == ["cut"], percent
            assert abs(report["warnings"][0]["line"] - len(piece.splitlines())) <= 1


@pytest.mark.parametrize("name", DUMPS)
def test_a_lost_start_gets_a_warning_and_the_rest_is_used(tw, name):
    report = inspect(tw, {**DUMPS, name: DUMPS[name].split("\n", 5)[-1]})
    assert (report["warnings"][0]["file"], report["warnings"][0]["line"]) == (name, 1)
    (gpu,) = report["gpus"]
    assert (gpu["oversubscribed"], len(gpu["queues"]), gpu["doorbell_collisions"]) == (True, 25, 0)


def test_a_lost_line_does_not_shift_the_registers_after_it(tw):
    lines = DUMPS["hqds"].splitlines(keepends=True)
    del lines[11]
    write(tw.directory, {"h": "".join(lines)})
    assert tw("queues inspect h").stderr == "warning: h:12: pipe 0, queue 2 has 48 of its 56 registers\n"
    queue = tw.json("queues inspect h")["gpus"][0]["queues"][0]
    assert (queue["ring"], queue["ring_bytes"]) == (None, 4096)


def test_a_runlist_cut_between_packets_is_not_taken_to_fit(tw):
    gpu = Gpu("gfx1030", processes(2, 8))
    report = inspect(
        tw, {"r": "".join(gpu.rls().splitlines(keepends=True)[:10]), "m": mqds(gpu), "h": gpu.hqds()}
    )
    assert (report["gpus"][0]["chained"], report["oversubscribed"]) == (None, True)
    assert (report["warnings"][0]["file"], report["warnings"][0]["line"]) == ("r", 10)


def test_mqds_that_lost_a_whole_process_or_image_gives_no_exact_count(tw):
    lines = DUMPS["mqds"].splitlines(keepends=True)
    second_process = next(at for at, line in enumerate(lines) if line.startswith("Process 101"))
    for piece in (lines[second_process - 3 :], lines[:-64]):
        report = inspect(tw, {"m": "".join(piece)})
        assert report["gpus"][0]["compute_queues"] is None
        assert len(report["warnings"]) == 1


@pytest.mark.parametrize(
    "line",
    ["amdgpu: Runlist is getting oversubscribed due to too many", "Selected queue refCount: 0x7f55"],
)
def test_a_cut_line_of_a_log_gets_a_warning(tw, line):
    assert [warning["line"] for warning in inspect(tw, {"log": "\n" + line})["warnings"]] == [2]


def test_a_search_for_a_message_is_not_that_message(tw):
    write(tw.directory, {"log": "$ dmesg | grep 'Runlist is getting oversubscribed'\n$\n"})
    assert "nothing about GPU queues is in log." in tw.error("queues inspect log")


def test_what_cannot_be_read_is_named(tw):
    write(tw.directory, {"d/log.gz": gzip.compress(SESSION.encode()), "d/notes": "hello\n"})
    assert "d/log.gz: this is compressed" in tw.error("queues inspect d")
    assert "cannot read absent: No such file or directory" in tw.error("queues inspect d absent")
    assert "nothing about GPU queues" in tw.error("queues inspect /dev/zero")
    write(tw.directory, {"d/r": DUMPS["rls"]})
    archive = shutil.make_archive(tw.directory / "dump", "tar", tw.directory / "d")
    assert "an archive: unpack it first" in tw.error(f"queues inspect {archive}")
    (tw.directory / "d/loop").symlink_to(".")
    result = tw("queues inspect d d/r")
    assert "Read d/r (rls).\nNothing known is in d/log.gz or d/notes." in result.stdout
    assert "d/loop: this link to a folder is not followed" in result.stderr


def test_standard_input_and_the_limit_on_records(tw):
    log = "".join(f"KFD pid=1 queue_id={id}\n" for id in range(200_100))
    result = subprocess.run([tw.program, "queues", "inspect", "-"], input=log, capture_output=True, text=True)
    assert result.returncode == 0
    assert "standard input:200002: reading stops here, at the limit of 200000 records" in result.stderr
