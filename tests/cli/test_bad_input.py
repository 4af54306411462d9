"""Input that is too large, oddly saved or oddly named: it works, or is refused with the cause."""

import os
import random
import resource
import subprocess

import numpy as np
import pytest

LINE = "domain {[i]: 0<=i<n}\n"
COPY = LINE + "y[i] = x[i]"
CUBE = "domain {[i,j,k]: 0<=i,j,k<n}\ny[i,j,k] = 1"
PRODUCT = "domain {[i,j,k]: 0<=i,j,k<n}\nc[i,j] = sum(k, a[i,k]*b[k,j])"
LARGEST_FILE = 4 << 20


def lines(form, count):
    return "".join(form.format(j=j, next=j + 1) + "\n" for j in range(count))


def dense_domain():
    dice = random.Random(1)
    inames = ",".join("abcdefgh")
    planes = ["+".join(f"({dice.randint(-2, 2)})*{iname}" for iname in "abcdefgh") + "<=n" for _ in range(12)]
    return f"domain {{[{inames}]: 0<={inames}<n and {' and '.join(planes)}}}\ny[{inames}] = 1"


def limit_resources():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    # Time on a processor, which a loaded machine does not stretch.
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.fixture
def capped(tw):
    """Runs the program in 2 GiB, and gives what it printed."""

    def run(line):
        return subprocess.run(
            [tw.program, *line.split()],
            cwd=tw.directory,
            env=tw.environment,
            capture_output=True,
            text=True,
            preexec_fn=limit_resources,
        )

    def expect(line, status=1):
        result = run(line)
        assert result.returncode == status, result.stderr[:1000]
        return result.stderr if status else result.stdout

    if b"__asan_init" in tw.program.read_bytes():
        pytest.skip("a sanitizer reserves more addresses than the cap allows")
    return expect


KERNELS_PAST_A_LIMIT = {
    "longer than 4 MiB": lambda: COPY + " " * LARGEST_FILE,
    "more than 20000 statements": lambda: LINE + lines("y{j}[i] = x[i]", 20_001),
    "more than 200000 operations": lambda: LINE + "y[i] = f(" + "1," * (LARGEST_FILE // 2 - 50) + "1)",
    "chains more than 1000 operations": lambda: COPY + "+1" * 1_000_000,
    "nests more than 200 deep": lambda: LINE + "y[i] = " + "(" * 1_000_000 + "1" + ")" * 1_000_000,
    "assumes more than 256 conditions": lambda: lines("assume n != {j}", 20_000) + COPY,
    "more than 256 sizes": lambda: "domain {[i]: 0 <= i < " + lines("n{j} +", 900) + "1}\ny[i] = 1",
    "more than 64 axes": lambda: LINE + "y[i] = x[" + "i," * 3000 + "i]",
    "at most 64 axes": lambda: "arg x: f32[" + "n," * 3000 + "n]\n" + COPY,
    "more than 16 lower or upper bounds": lambda: (
        "domain {[i]: " + lines("i<n{j} and", 200) + "0<=i}\ny[i] = 1"
    ),
    "isl passed its limit": dense_domain,
    "too large to reason about": lambda: (
        LINE + "y[" + "(" * 60 + "i" + lines("*7{j}) % 101{j}", 60) + "] = 1"
    ),
}


@pytest.mark.parametrize("limit", KERNELS_PAST_A_LIMIT)
def test_a_kernel_past_a_limit_is_refused_briefly(tw, capped, limit):
    tw.write("k.tw", KERNELS_PAST_A_LIMIT[limit]())
    message = capped("emit k.tw --target cpu")
    assert message.startswith("k.tw:") and limit in message and len(message) < 1000


SCHEDULES_PAST_A_LIMIT = {
    "at most 100000 steps": "reorder j i\n" * 100_001,
    "copied more than 8192 times": "split i 4096; split j 4096; unroll i1; unroll j1",
    "loops nest at most 64 deep": "".join(f"split i{'0' * depth} 1\n" for depth in range(100)),
    "step 1, reorder i i": "reorder" + " i" * 100_000,
}


@pytest.mark.parametrize("limit", SCHEDULES_PAST_A_LIMIT)
def test_a_schedule_past_a_limit_is_refused_briefly(tw, capped, limit):
    tw.write("k.tw", PRODUCT)
    tw.write("k.sched", SCHEDULES_PAST_A_LIMIT[limit])
    message = capped("emit k.tw --target cpu --schedule k.sched")
    assert message.startswith("k.sched:") and limit in message and len(message) < 1500


def test_endless_files_are_refused(tw, capped):
    tw.write("k.tw", COPY)
    assert "/dev/zero: error: this is longer" in capped("emit /dev/zero --target cpu")
    assert "/dev/zero: error: this is longer" in capped("emit k.tw --target cpu --schedule /dev/zero")
    assert "not an .npy file" in capped("run k.tw --target cpu --in x=/dev/zero --out y=y.npy")
    assert "but it has more" in capped("attention /dev/zero out --target cpu")


@pytest.mark.parametrize("target", ["cpu", "cuda:sm_80"])
def test_very_long_nests_get_threads_and_no_more(tw, capped, target):
    tw.write("sums.tw", "domain {[i,k]: 0<=i,k<n}\n" + lines("y{j}[i] = sum(k, x[i,k] + {j})", 500))
    tw.write("chain.tw", LINE + "<> t0 = x[i]\n" + lines("<> t{next} = t{j}*t{j} + 1", 3000) + "y[i] = t3000")
    for kernel in ("sums.tw", "chain.tw"):
        plan = capped(f"plan {kernel} --target {target}", status=0)
        assert plan.endswith("too long for the recipes; threads over i.\nparallel i\n")


@pytest.mark.parametrize(
    ("size", "reason"),
    [
        (1000, "`y`, of shape [1000, 1000, 1000], would take 3.7 GiB"),
        (2_000_000_000, "too large for any memory"),
        (10**20, "out of range"),
    ],
)
def test_sizes_beyond_the_memory_or_the_numbers(tw, capped, size, reason):
    tw.write("k.tw", CUBE)
    assert reason in capped(f"run k.tw --target cpu -D n={size} --out y=y.npy")
    assert not (tw.directory / "y.npy").exists()


def test_an_array_is_in_memory_once(tw, capped):
    tw.write("k.tw", "arg x: [n]\nassume n > 0\ny[0] = x[n - 1]")
    np.lib.format.open_memmap(tw.directory / "fits.npy", "w+", np.float32, (280_000_000,))[-1] = 7
    np.lib.format.open_memmap(tw.directory / "huge.npy", "w+", np.float32, (900_000_000,))
    capped("run k.tw --target interp --in x=fits.npy --out y=y.npy", status=0)
    assert tw.load("y") == [7]
    assert "would take 3.4 GiB" in capped("run k.tw --target interp --in x=huge.npy --out y=y.npy")


def test_fortran_order_with_many_axes_and_blocks(tw):
    x = np.arange(67 * 5 * 1009, dtype=">i8").reshape(67, 5, 1009)
    tw.write("k.tw", "domain {[i,j,k]: 0<=i<l and 0<=j<m and 0<=k<n}\ny[i,j,k] = x[i,j,k]")
    tw.save(x=np.asfortranarray(x))
    tw("run k.tw --target cpu --schedule none --in x=x.npy --out y=y.npy")
    np.testing.assert_array_equal(tw.load("y"), x)


@pytest.mark.parametrize("name", ["données 核/noyau é", os.fsdecode(b"l'\xe9t\xe9/\"$x")])
def test_odd_text_at_an_odd_path_gives_the_same_results(tw, name):
    path = tw.directory / name
    path.parent.mkdir()
    kernel = "\ufeff# größe */ \\\r\ndomain\t{[i]:\xa00<=i<n} # 核\r\n\ty[i] = 2*x[i]\r".encode() + b"# \xe9"
    path.with_suffix(".tw").write_bytes(kernel)
    path.with_suffix(".sched").write_bytes("\ufeff# é\r\nsplit\ti\xa04 # 核\r\n".encode())
    np.save(path.with_suffix(".npy"), np.arange(6.0))
    tw.environment |= {"XDG_CACHE_HOME": str(path.parent), "TMPDIR": str(path.parent)}
    files = [f"{name}.tw", f"--schedule={name}.sched", f"--in=x={name}.npy", f"--out=y={name}.npy"]
    tw("run --target cpu --json", *files)
    np.testing.assert_array_equal(np.load(path.with_suffix(".npy")), 2 * np.arange(6.0))


def test_what_is_not_text_is_named_and_kept_off_the_terminal(tw):
    (tw.directory / "k.tw").write_bytes(COPY.encode("utf-16"))
    assert "UTF-16 text: save it as UTF-8" in tw.error("emit k.tw --target cpu")
    tw.write("k.tw", "y = \0\x1b[2J")
    assert tw.error("emit k.tw --target cpu").endswith("\n  y = ??[2J\n      ^\n")


def test_a_constant_names_nothing_else(tw):
    tw.write("k.tw", "domain {[True]: 0<=True<n}\ny[True] = x[True]")
    assert "`True` is a constant, so it cannot name" in tw.error("emit k.tw --target cpu")


@pytest.mark.parametrize("unused", ["total[r]", "sum(k, exp(x[r,k] - top[r]) * v[k,d]) / total[r]"])
def test_a_half_written_softmax_still_compiles(tw, unused):
    kernel = f"""
    domain {{[r,j,k,d]: 0<=r<m and 0<=j,k<n and 0<=d<64}}
    <> x[r,j] = sum(d, q[r,d]*v[j,d])
    <> top[r] = max(j, x[r,j])
    <> total[r] = sum(k, exp(x[r,k] - top[r]))
    <> unused[r,d] = {unused}
    y[r] = top[r]
    """
    tw.write("k.tw", kernel)
    tw.write("rows.tw", kernel.replace("<> x[r,j] = sum(d, q[r,d]*v[j,d])", ""))
    for name in ("k.tw", "rows.tw"):
        assert "online" not in tw(f"plan {name} --target cpu").stdout
