"""Kernels and their variants: reading, scheduling and compiling them."""

import functools
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from tilewright import _native
from tilewright._callable import CallableKernel, Choices, KernelWarning, Schedule, require_kind
from tilewright._steps import Steps

if TYPE_CHECKING:
    from tilewright._measuring import Tuning


class CompiledKernel(CallableKernel):
    """A kernel with its target, schedule and sizes chosen. `Kernel.compile` makes one."""


class Kernel(Steps):
    """What to compute. A call runs where its arrays live, with an automatic schedule.

    It never changes: each step is a method that returns a new `Variant`.
    """

    @property
    def steps(self) -> tuple[str, ...]:
        """The steps so far, each as a line of a .sched file."""
        return self._choices.steps or ()

    @property
    def tree(self) -> str:
        """The loops and statements after those steps, under the names that the next step can use."""
        return self._draft.tree

    def apply(self, steps: str | Iterable[str]) -> "Variant":
        """Adds the steps of a .sched file's text, or of a list of lines.

        Raises:
            Refusal: A step is not legal.
        """
        draft = self._draft.then("\n".join(_each(steps)))
        variant = Variant(self._choices._replace(steps=tuple(draft.steps)), self)
        variant._draft = draft
        return variant

    def specialize(
        self,
        arguments: Mapping[str, Any] | None = None,
        /,
        *,
        types: Mapping[str, Any] | None = None,
        target: str | None = None,
        precision: str | None = None,
        threads: int | None = None,
        **more_arguments: Any,
    ) -> Self:
        """Makes some of `compile`'s choices now, without building. Later steps may rely on them.

        Args:
            arguments: As for `compile`, and likewise `target`, `precision` and `threads`.
            types: Of arguments that declare none, as "bf16" or as a dtype of NumPy or PyTorch.
        """
        typed = (
            CallableKernel(self._choices._replace(text=self._text_with_types(types)), self) if types else self
        )
        kernel = type(self)(typed._with(arguments, more_arguments, target, None, precision, threads), typed)
        kernel._draft = _native.Draft.of(kernel._native)  # proves the steps again
        return kernel

    def plan(
        self,
        arguments: Mapping[str, Any] | None = None,
        /,
        *,
        target: str | None = None,
        schedule: Schedule | None = None,
        precision: str | None = None,
        threads: int | None = None,
        **more_arguments: Any,
    ) -> "Variant":
        """The automatic schedule as a variant, to read or to build on. It takes `compile`'s arguments."""
        choices = self._with(arguments, more_arguments, target, schedule, precision, threads)
        steps = CallableKernel(choices, self)._native.plan()
        return Variant(choices._replace(steps=tuple(steps)), self)

    def compile(
        self,
        arguments: Mapping[str, Any] | None = None,
        /,
        *,
        target: str | None = None,
        schedule: Schedule | None = None,
        precision: str | float | None = None,
        threads: int | None = None,
        checked: bool | float = False,
        **more_arguments: Any,
    ) -> CompiledKernel:
        """Builds the kernel for the sizes that are given. The others stay symbolic.

        Args:
            arguments: Sizes, scalars and arrays, for names that cannot be keywords. A scalar becomes a
                default. Arrays are only examples: they settle every size, the types and the default target.
            target: As the command line's --target. Without it, calls run where their arrays live.
            schedule: "auto" (the default), "recipe", "none" or a .sched file's path. Not for a variant.
            precision: "split" or "tf32" lets f32 products use tensor cores, as --precision does.
            threads: How many CPU threads to use. The default is OMP_NUM_THREADS, or else the usable cores.
            checked: Whether a call first tests the subscripts that come from data, as --checked does.
        """
        if precision is not None and not isinstance(precision, str):  # a size or scalar of that name
            more_arguments["precision"], precision = precision, None
        if not isinstance(checked, bool) and "checked" in self.sizes + self.scalars:
            more_arguments["checked"], checked = checked, False
        choices = self._with(arguments, more_arguments, target, schedule, precision, threads)
        compiled = CompiledKernel(choices._replace(checked=bool(checked), compiled=True), self)
        compiled._native.build_ahead()
        return compiled

    def tune(
        self,
        arguments: Mapping[str, Any] | None = None,
        /,
        *,
        budget: float | str = 60,
        target: str | None = None,
        precision: str | None = None,
        threads: int | None = None,
        study: str | os.PathLike[str] | None = None,
        remember: bool = True,
        options: Sequence[str] = (),
        **more_arguments: Any,
    ) -> "Variant":
        """Searches for a faster schedule, as `tilewright tune` does. A variant's steps are the start.

        Returns the winner, specialised to these sizes and types. Its `tuning` has the measurements.

        Args:
            arguments: As for `bench`, and likewise `target`, `precision` and `threads`.
            budget: Seconds, or text such as "5m". After an interrupt, the same call goes on from there.
            study: The file that keeps every trial. The default is one for each kernel, in the cache.
            remember: Whether `compile` at these sizes takes the winner from now on.
            options: Any other flags of the command, such as ["--trials", "50"].
        """
        from tilewright import _measuring

        flags = [f"--budget={budget}" + ("" if isinstance(budget, str) else "s"), *_each(options)]
        flags += [] if study is None else [f"--study={os.path.abspath(study)}"]
        flags += [] if remember else ["--no-remember"]
        given = {**(arguments or {}), **more_arguments}
        kernel = CallableKernel(self._with(given, {}, target, None, precision, threads), self)
        choices, tuning = _measuring.tune(kernel, self._arrays_among(given), flags)
        winner = Variant(choices)
        winner.tuning = tuning
        return winner

    @functools.cached_property
    def _draft(self) -> _native.Draft:
        return _native.Draft.of(self._native)


class Variant(Kernel):
    """A kernel and a schedule. It is called, compiled and measured as a kernel is, with just these steps."""

    tuning: "Tuning | None" = None
    """What was measured, if `tune` returned this variant."""

    @property
    def schedule(self) -> str:
        """The steps as a .sched file."""
        return "".join(f"{step}\n" for step in self.steps)


def load(path: str | os.PathLike[str]) -> Kernel:
    """Reads a .tw file."""
    with open(path, encoding="utf-8", errors="replace") as file:
        return read_kernel(os.fspath(path), file.read())


def parse(text: str, *, name: str = "kernel") -> Kernel:
    """Reads the text of a .tw file. `name` stands for the file in messages."""
    require_kind("text", text, str, "a str; `load` takes a path")
    return read_kernel(name, text)


def make_kernel(
    domain: str | Iterable[str],
    instructions: str | Iterable[str],
    *,
    assumptions: str | Iterable[str] = (),
    name: str = "kernel",
) -> Kernel:
    """Makes a kernel of one or more domains and its instructions, which may include `arg` lines."""
    lines = [
        f"{keyword} {' '.join(part.split())}"
        for keyword, parts in (("domain", domain), ("assume", assumptions))
        for part in _each(parts)
    ]
    return read_kernel(name, "\n".join([*lines, *_each(instructions)]))


def read_kernel(name: str, text: str) -> Kernel:
    """Warnings point at the caller's caller."""
    kernel = Kernel(Choices(name.encode(errors="replace").decode(), text.encode(errors="replace").decode()))
    for message in kernel._native.warnings:
        warnings.warn(message, KernelWarning, stacklevel=3)
    return kernel


def _each(parts: str | Iterable[str]) -> Iterable[str]:
    return [parts] if isinstance(parts, str) else parts
