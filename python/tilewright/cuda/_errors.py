"""What goes wrong before a kernel runs."""

from tilewright._native import Error


class CompileError(Error):
    """Python that a kernel cannot have. The message shows the line."""


class UnboundError(CompileError):
    """A variable is read before any assignment. In a loop, a later one may yet turn out to reach it."""


class Refusal(Exception):
    """The cause of a CompileError. The translator adds the place."""


class SimulatorWarning(UserWarning):
    """There is no GPU, so kernels run in the simulator."""
