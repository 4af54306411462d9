"""Write the mathematics once; get a checked kernel that runs at library speed, on a CPU or a GPU.

>>> import numpy, tilewright as tw
>>> double = tw.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i]")
>>> double(x=numpy.arange(3.0))
array([0., 2., 4.])
"""

import os
import sys

from tilewright import _native
from tilewright._kernel import CompiledKernel, Kernel, KernelWarning, load, make_kernel, parse
from tilewright._native import Error, SimulationFault

__all__ = [
    "CompiledKernel",
    "Error",
    "Kernel",
    "KernelWarning",
    "SimulationFault",
    "load",
    "make_kernel",
    "parse",
]
__version__ = _native.version

# NVIDIA's wheels, which bring NVRTC, may be wherever this interpreter finds packages.
for _directory in sys.path:
    if os.path.isabs(_directory) and os.path.isdir(os.path.join(_directory, "nvidia")):
        _native.add_site_packages(_directory)
