"""`cmake --install`, and outside projects that use what it gives."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from commands import BUILD, ROOT, libraries_of, run

MORE_PROGRAMS = f"""
add_executable(on_mock_driver "{ROOT}/tests/install/on_mock_driver.cc")
target_link_libraries(on_mock_driver Tilewright::Tilewright)
tilewright_add_kernel(softmax_cuda ../softmax.tw TARGET cuda:sm_80 SCHEDULE none)
add_executable(with_scratch "{ROOT}/tests/install/with_scratch.cc")
target_link_libraries(with_scratch softmax_cuda)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it is installed, to a path with a space."""
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "second place")


@pytest.fixture(scope="module")
def gpu(prefix):
    """Its machine, or None."""
    found = re.search(r"^cuda:(\S+) +default", run(prefix / "bin/tilewright", "devices"), re.MULTILINE)
    return found and found[1]


def configure(source, prefix, *options, status=0):
    command = ["cmake", "-S", source, "-B", source / "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"]
    return run(*command, *options, status=status)


@pytest.fixture(scope="module")
def examples(prefix, gpu, toolkit, tmp_path_factory):
    source = shutil.copytree(ROOT / "examples", tmp_path_factory.mktemp("outside") / "examples") / "cpp"
    with open(source / "CMakeLists.txt", "a") as project:
        project.write(MORE_PROGRAMS)
    strict = "-Wall -Wextra -Wpedantic -Werror"
    configure(
        source,
        prefix,
        f"-DGPU={gpu or 'sm_90a'}",
        f"-DCMAKE_CUDA_COMPILER={toolkit}/bin/nvcc",
        f"-DCMAKE_CUDA_FLAGS=-L{toolkit}/lib",
        f"-DCMAKE_C_FLAGS={strict}",
        f"-DCMAKE_CXX_FLAGS={strict} -Wshadow -Wconversion -fvisibility=hidden",
        "-DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON",  # so that our headers' warnings count
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    )
    run("cmake", "--build", source / "out")
    return source / "out"


def test_only_the_public_api_is_installed(prefix):
    for header in (prefix / "include").rglob("*.h"):
        for included in re.findall(r"#include (\S+)", header.read_text()):
            assert re.fullmatch(r'<\w+>|"tilewright/\w+\.h"', included), header
    library = next(prefix.rglob("libtilewright.so"))
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", library)
    assert "tilewright::Variant::compile() const" in symbols
    assert [line for line in symbols.splitlines() if "tilewright::" not in line] == []


@pytest.mark.parametrize("target", ["cpu", "sim"])
def test_a_program_compiles_and_launches(examples, target):
    assert f"y = 3 11 19 on {target}:" in run(examples / "at_run_time", target)


def test_it_drives_the_cuda_driver(examples, mock_driver, toolkit):
    printed = run(examples / "on_mock_driver", env={"LD_LIBRARY_PATH": mock_driver, "CUDA_HOME": toolkit})
    *lines, too_large = (line.strip() for line in printed.splitlines())
    assert lines == [
        "copies: same",
        "buffer: allocate 40; wait; free 40;",
        "launch: twice_kernel0_any_size;",
        "wait: wait;",
        "host array: `x` is in the host's memory, but the kernel was compiled for cuda:sm_90a",
        "host stream: the stream belongs to interp, but the work is for cuda:sm_90a",
    ]
    assert "the GPU has no room for 4194304 more bytes" in too_large


def test_a_kernel_built_ahead_needs_nothing_of_ours(examples):
    assert run(examples / "ahead_of_time", env={"PATH": ""}) == "c = 4.5 0 10.5 5\n"
    assert {library.name for library in libraries_of(examples / "ahead_of_time")} <= {"libgomp.so.1"}
    assert libraries_of(examples / "ahead_of_time_cuda") == []


def test_cmake_compiles_as_the_source_asks(examples):
    commands = json.loads((examples / "compile_commands.json").read_text())
    kernels = [entry for entry in commands if "/out/tilewright/" in entry["file"]]
    assert len(kernels) == 3
    for entry in kernels:
        asked = re.search(r"Compile with: \w+ (.*) -c ", Path(entry["file"]).read_text())[1].split()
        given = {*shlex.split(entry["command"]), "-std=c++17"}  # CMake leaves out a compiler's default
        assert set(asked) <= given


def test_both_kinds_run_on_the_gpu(examples, gpu, toolkit):
    if not gpu:
        pytest.skip("there is no NVIDIA GPU")
    assert f"y = 3 11 19 on cuda:{gpu}" in run(examples / "at_run_time", env={"CUDA_HOME": toolkit})
    assert run(examples / "ahead_of_time_cuda") == "c is from 280 to 280\n"
    assert run(examples / "with_scratch") == "40 are 1/8\n"


def test_without_a_card_the_cuda_runtime_says_so(examples, gpu):
    if gpu:
        pytest.skip("there is a GPU")
    assert run(examples / "ahead_of_time_cuda", status=1).startswith("CUDA: ")
    run(examples / "with_scratch", status=3)  # it got as far as its first allocation


def write_project(folder, languages, lines):
    head = f"cmake_minimum_required(VERSION 3.22)\nproject(Outside {languages})\n"
    (folder / "CMakeLists.txt").write_text(f"{head}find_package(Tilewright REQUIRED)\n{lines}")


def test_a_change_to_the_kernel_or_the_schedule_rebuilds_it(prefix, tmp_path):
    write_project(
        tmp_path,
        "C",
        """tilewright_add_kernel(my-scale "my kernel.tw" SCHEDULE mine.sched SIZES n=2 THREADS 2)
        add_executable(main main.c)
        target_link_libraries(main PRIVATE my-scale)""",
    )
    (tmp_path / "main.c").write_text("""#include "my_scale.h"
        int main(void) { float x[] = {1, 2}, y[2]; return my_scale_run(x, y, 2) ? 99 : (int)y[1]; }""")
    kernel, schedule = tmp_path / "my kernel.tw", tmp_path / "mine.sched"
    kernel.write_text("domain {[i]: 0<=i<n}\ny[i] = 2*x[i]")
    schedule.write_text("")
    configure(tmp_path, prefix)
    build = ("cmake", "--build", tmp_path / "out")
    run(*build)
    run(tmp_path / "out/main", status=4)
    assert "no work to do" in run(*build)

    kernel.write_text("domain {[i]: 0<=i<n}\ny[i] = 3*x[i]")
    run(*build)
    run(tmp_path / "out/main", status=6)

    schedule.write_text("split k 4")
    assert "mine.sched:1:1: error: step 1, split k 4" in run(*build, status=1)
    schedule.write_text("parallel i")
    run(*build)
    assert "#pragma omp" in (tmp_path / "out/tilewright/my-scale/my_scale.c").read_text()
    run(tmp_path / "out/main", status=6)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("", "needs C among the LANGUAGES"),
        ("TARGET cuda:sm_80", "needs CUDA among the LANGUAGES"),
        ("TARGET cuda", "a machine such as"),
        ("SCHEDULE", "has no value for: SCHEDULE"),
        ("SIZE n=2", "does not know: SIZE;n=2"),
    ],
)
def test_a_wrong_call_is_explained(prefix, tmp_path, options, reason):
    write_project(tmp_path, "NONE", f"tilewright_add_kernel(k k.tw {options})")
    assert reason in " ".join(configure(tmp_path, prefix, status=1).split())


def test_the_bundle_runs_from_anywhere(tmp_path):
    run("cmake", "--install", BUILD, "--component", "bundle", "--prefix", tmp_path)
    bundle = (tmp_path / "tilewright").rename(tmp_path / "moved")
    assert {library.resolve().parent for library in libraries_of(bundle / "bin/tilewright")} == {
        bundle / "lib"
    }
    assert "split" in run(bundle / "bin/tilewright", "plan", ROOT / "examples/matmul.tw", "--target", "cpu")
