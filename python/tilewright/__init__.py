"""Write the mathematics once; get a checked kernel that runs at library speed, on a CPU or a GPU.

>>> import numpy, tilewright as tw
>>> double = tw.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]")
>>> double(x=numpy.arange(3.0))
array([0., 2., 4.])
"""

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from tilewright import _native, types
from tilewright._callable import KernelWarning
from tilewright._kernel import CompiledKernel, Kernel, Variant, load, make_kernel, parse
from tilewright._native import Error, Refusal, SimulationFault
from tilewright.types import *  # noqa: F403

if TYPE_CHECKING:
    from tilewright import cuda
    from tilewright._loopy import from_loopy
    from tilewright._measuring import Benchmark, Tuning
    from tilewright._workbench import Workbench, ui

__all__ = [
    "Benchmark",
    "CompiledKernel",
    "Error",
    "Kernel",
    "KernelWarning",
    "Refusal",
    "SimulationFault",
    "Tuning",
    "Variant",
    "Workbench",
    "cuda",
    "from_loopy",
    "load",
    "make_kernel",
    "parse",
    "types",
    "ui",
]
__all__ += types.__all__
__version__ = _native.version

for _class in (Error, Refusal, SimulationFault):
    _class.__module__ = __name__  # as tracebacks show it

# These are imported on first use, since what they need takes longer to load than all the rest.
_LAZY_MODULES = {
    "Benchmark": "_measuring",
    "Tuning": "_measuring",
    "Workbench": "_workbench",
    "from_loopy": "_loopy",
    "ui": "_workbench",
}


def _load(name: str) -> Any:
    if name == "cuda":
        return importlib.import_module("tilewright.cuda")
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module 'tilewright' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tilewright.{_LAZY_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or a checker would accept any name
    __getattr__ = _load

# NVIDIA's wheels, which bring NVRTC, may be wherever this interpreter finds packages.
for _directory in sys.path:
    if os.path.isabs(_directory) and os.path.isdir(os.path.join(_directory, "nvidia")):
        _native.add_site_packages(_directory)
