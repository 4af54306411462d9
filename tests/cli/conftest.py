import json
import os
import signal
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
MOCK_SETTINGS = """
extern int mock_capability, mock_version;
__attribute__((constructor)) static void start(void) { mock_capability = 90; mock_version = 13000; }
"""


@dataclass
class Shell:
    """Runs the program in a directory of its own, which has the examples."""

    program: Path
    directory: Path
    environment: dict[str, str]

    def __call__(self, line: str, *more: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        command = [self.program, *line.split(), *more]
        result = subprocess.run(
            command, cwd=self.directory, env=self.environment, capture_output=True, text=True
        )
        assert result.returncode == status, result.stderr
        return result

    def json(self, line: str, status: int = 0) -> Any:
        return json.loads(self(line, "--json", status=status).stdout)

    def error(self, line: str, status: int = 1) -> str:
        result = self(line, status=status)
        assert result.stdout == ""
        return result.stderr

    def write(self, name: str, text: str) -> None:
        (self.directory / name).write_text(text)

    def save(self, **arrays: Any) -> None:
        for name, array in arrays.items():
            np.save(self.directory / name, array)

    def load(self, name: str) -> Any:
        return np.load(self.directory / f"{name}.npy")


@pytest.fixture(scope="session")
def cache(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def tw(tmp_path: Path, cache: Path) -> Shell:
    program = Path(os.environ.get("TILEWRIGHT_PROGRAM", ROOT / "build/tilewright")).resolve()
    for example in (ROOT / "examples").glob("*.tw"):
        (tmp_path / example.name).symlink_to(example)
    return Shell(program, tmp_path, {**os.environ, "XDG_CACHE_HOME": str(cache)})


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works() -> None:
    """A shell starts its background jobs with SIGINT ignored, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    """A folder with a libcuda that has an H100, and runs nothing."""
    roots = [Path(sysconfig.get_path("purelib"), "nvidia/cu13"), Path("/usr/local/cuda")]
    headers = [root / "include" for root in roots if (root / "include/cuda.h").exists()]
    if not headers:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("cuda.h is missing")
    directory = tmp_path_factory.mktemp("driver")
    (directory / "start.c").write_text(MOCK_SETTINGS)
    sources = [ROOT / "tests/cuda_driver/mock_driver.c", directory / "start.c"]
    library = directory / "libcuda.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-isystem", headers[0], *sources, "-o", library], check=True)
    return directory
