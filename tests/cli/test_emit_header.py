"""`emit --header` and `--name`. tests/install builds such files through CMake."""

import subprocess

import pytest

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fopenmp"]

# Names that the header's own code uses, and one that the caller has as a macro.
AWKWARD = """domain {[i,j]: 0<=i,j<N}
arg flags: bool
arg halves: bf16
arg small: i8
arg wanted: bool
<> workspace[i] = free[i] + awkward if flags[i] and wanted else halves[i]
threads[j] = workspace[N-1-j] + small
"""
CALLER = """#define N 2
#include "awkward.h"
int main(void) {
  const uint8_t flags[N] = {1, 0};
  const float values[N] = {10, 20};
  const uint16_t halves[N] = {0, 0x4040};
  float out[N];
  if (awkward_run(flags, halves, values, out, -1, true, 5, N, 2) != 0) return 1;
  return out[0] == 2 && out[1] == 14 ? 0 : 2;
}
"""


def succeed(tw, *command):
    subprocess.run(command, cwd=tw.directory, check=True)


@pytest.mark.parametrize("schedule", ["none", "recipe"])
def test_one_caller_serves_every_schedule(tw, schedule):
    tw.write("awkward.tw", AWKWARD)
    tw.write("main.c", CALLER)
    tw(f"emit awkward.tw --target cpu --threads 2 --schedule {schedule} -o awkward.c --header awkward.h")
    # With the header first, the compiler compares each declaration with its definition.
    succeed(tw, "cc", *STRICT, "-include", "awkward.h", "-c", "awkward.c")
    for compiler in (["cc", "-std=c11"], ["c++", "-x", "c++"]):
        succeed(tw, *compiler, *STRICT, "main.c", "-x", "none", "awkward.o", "-o", "main")
        succeed(tw, "./main")


def test_a_name_lets_two_builds_link_together(tw):
    for name, sizes in (("small", "-D n=4"), ("general", "")):
        tw(f"emit softmax.tw --target cpu --name {name} {sizes} -o {name}.c --header {name}.h")
    tw.write(
        "main.c",
        """#include "general.h"
        #include "small.h"
        int main(void) {
          float x[4] = {0}, y[4], z[4];
          return small_run(x, y, 1, 1) || general_run(x, z, 2, 2, 1) || y[3] != 0.25f || z[3] != 0.5f;
        }""",
    )
    succeed(tw, "cc", "main.c", "small.c", "general.c", "-lm", "-o", "main")
    succeed(tw, "./main")


def test_mistakes_leave_both_files_alone(tw):
    tw.write("k.c", "old")
    tw.write("k.h", "old")
    emit = "emit matmul.tw --target cpu"
    assert "identifier" in tw.error(f"{emit} -o k.c --name a-b", status=2)
    assert "cannot be named `exp`" in tw.error(f"{emit} -o k.c --name exp")
    assert "the same file" in tw.error(f"{emit} -o k.c --header ./k.c", status=2)
    assert "nowhere/k.h" in tw.error(f"{emit} -o k.c --header nowhere/k.h")
    assert "nowhere/k.c" in tw.error(f"{emit} -o nowhere/k.c --header k.h")
    assert "headers for C and CUDA" in tw.error("emit matmul.tw --target hip -o k.c --header k.h")
    assert [(tw.directory / name).read_text() for name in ("k.c", "k.h")] == ["old", "old"]
