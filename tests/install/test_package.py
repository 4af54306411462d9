"""The installed Python package.

By default that is a wheel's content, taken from the build tree. `pip-installs` makes real installs, and names
each one's virtual environment in TILEWRIGHT_ENVIRONMENT.
"""

import os
import re
import signal
import subprocess
import tomllib
import urllib.request
import venv
from dataclasses import dataclass
from pathlib import Path

import numpy
import pytest
from commands import BUILD, ROOT, libraries_of, require, run

DOUBLING = """
import numpy, tilewright as tw
print(tw.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]")(x=numpy.arange(3.0)))
"""


@dataclass
class Environment:
    root: Path

    @property
    def site(self):
        return next(self.root.glob("lib/python3*/site-packages"))

    @property
    def package(self):
        return self.site / "tilewright"

    @property
    def command(self):
        return self.root / "bin/tilewright"

    def python(self, code, env=None):
        return run(self.root / "bin/python", "-c", code, cwd=self.root, env=env)


@pytest.fixture(scope="module")
def installed(tmp_path_factory, toolkit):
    if named := os.environ.get("TILEWRIGHT_ENVIRONMENT"):
        return Environment(Path(named))
    require((BUILD / "python/tilewright").exists(), "a build with TILEWRIGHT_PYTHON")
    made = Environment(tmp_path_factory.mktemp("environment"))
    venv.create(made.root, symlinks=True)
    run("cmake", "--install", BUILD, "--component", "python", "--prefix", made.site)
    for dependency in [*Path(numpy.__file__).parents[1].glob("numpy*"), toolkit.parent]:
        (made.site / dependency.name).symlink_to(dependency)
    entry = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["tilewright"]
    module, function = entry.split(":")
    made.command.write_text(f"#!{made.root}/bin/python\nimport {module}\n{module}.{function}()\n")
    made.command.chmod(0o755)
    return made


def test_the_package_runs_a_kernel(installed):
    assert (
        installed.python(DOUBLING + "print(tw.__file__)") == f"[0. 2. 4.]\n{installed.package}/__init__.py\n"
    )


def test_it_has_every_module_and_stub(installed):
    source = ROOT / "python/tilewright"
    files = {file.relative_to(source) for file in source.rglob("*.py*") if file.suffix in (".py", ".pyi")}
    assert any(file.suffix == ".pyi" for file in files)
    assert [file for file in [*files, "py.typed"] if not (installed.package / file).is_file()] == []


def test_it_carries_its_libraries_with_their_licences(installed):
    binaries = [installed.package / "bin/tilewright", *installed.package.glob("_native*.so")]
    needed = {library.resolve() for binary in binaries for library in libraries_of(binary)}
    assert needed == set((installed.package / "lib").resolve().iterdir())

    notices = " ".join(file.name for file in (installed.package / "licences").iterdir())
    packages = {"crypto": "ssl", "z": "zlib"}
    stems = [re.match(r"lib(brotli|.+?(?=-tilewright-))", library.name)[1] for library in needed]
    assert {"isl", "gmp", "fmt", "sqlite3", "cpp-httplib"} <= set(stems)
    for stem in [*stems, "cli11", "nlohmann", "nanobind", "robin_map", "workbench", "LGPL-3"]:
        assert packages.get(stem, stem) in notices


def test_its_libraries_and_other_packages_stay_apart(installed, tmp_path):
    """The other package's copies are of another make: they have one function, and none that we need."""
    (tmp_path / "other.c").write_text("int whose(void) { return 7; }")
    names = [
        re.sub(r"-tilewright-\w+", "", file.name) for file in (installed.package / "lib").glob("lib[ifg]*")
    ]
    for name in names:
        run("cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", tmp_path / "other.c", "-o", tmp_path / name)
    # It asks for them by name, as the loader would for a module that needs them.
    others = f"import ctypes\nprint(sum(ctypes.CDLL(name).whose() for name in {names}))\n"
    # The C compiler needs the real isl and gmp.
    environment = {"LD_LIBRARY_PATH": tmp_path, "CC": "env -u LD_LIBRARY_PATH cc"}
    assert installed.python(others + DOUBLING, env=environment) == "21\n[0. 2. 4.]\n"
    assert installed.python(DOUBLING + others, env=environment) == "[0. 2. 4.]\n21\n"


def test_the_command_gives_the_programs_status(installed, tmp_path):
    version = installed.python("import tilewright; print(tilewright.__version__)")
    assert run(installed.command, "--version").endswith(version)
    assert "no such.tw" in run(installed.command, "plan", "no such.tw", status=1, cwd=tmp_path)
    run(installed.command, "--nonsense", status=2)


def test_the_command_imports_next_to_nothing(installed):
    imports = run(installed.command, "--version", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "_tilewright_command" in imports
    assert "numpy" not in imports


def test_signals_reach_the_program(installed, tmp_path):
    os.mkfifo(tmp_path / "kernel.tw")
    process = subprocess.Popen([installed.command, "plan", tmp_path / "kernel.tw"])
    with open(tmp_path / "kernel.tw", "w"):  # returns once the program waits for its kernel
        assert Path(f"/proc/{process.pid}/exe").resolve() == (installed.package / "bin/tilewright").resolve()
        process.send_signal(signal.SIGTERM)
        assert process.wait(10) == -signal.SIGTERM


def test_the_program_has_the_workbench(installed, tmp_path):
    command = [installed.command, "ui", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
            page = (
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=10).read()
            )
        finally:
            server.terminate()
    assert b"<script" in page


def test_both_find_nvrtc_beside_them(installed, mock_driver):
    environment = {"LD_LIBRARY_PATH": mock_driver, "PATH": "/usr/bin:/bin", "CUDA_HOME": ""}
    if list(Path("/usr/local").glob("cuda*")):
        pytest.skip("this machine's toolkit comes first")
    nvrtc = installed.site / "nvidia/cu13/lib/libnvrtc.so.13"
    assert str(nvrtc) in run(installed.command, "devices", env=environment)
    code = """
import tilewright as tw
tw.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]").compile(target="cuda")
print(open("/proc/self/maps").read())
"""
    assert str(nvrtc.resolve()) in installed.python(code, env=environment)
