"""What kernels, variants and compiled kernels share: the choices made so far, and being called."""

import functools
import os
from collections import namedtuple
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

from tilewright import _native
from tilewright._names import DTYPE_NAMES, type_name_of

if TYPE_CHECKING:
    from tilewright._measuring import Benchmark

Schedule = str | os.PathLike[str]


class KernelWarning(UserWarning):
    """The kernel's text is valid, but may not mean what its author thinks; or a measurement is doubtful."""


class Choices(NamedTuple):
    """All that it takes to make a kernel again."""

    file_name: str
    text: str
    numbers: Mapping[str, Any] = {}
    target: str | None = None
    threads: int | None = None
    schedule: str = "auto"  # unless there are steps
    steps: tuple[str, ...] | None = None
    precision: str = "default"
    checked: bool = False
    compiled: bool = False


def require_kind(name: str, value: Any, kind: Any, meaning: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"`{name}` is of type {type(value).__name__}, but must be {meaning}")


class CallableKernel(_native.Caller):
    """A call takes arrays, scalars and sizes, all by name.

    Sizes that the shapes settle may be left out, and so may outputs, which are then made.
    `precision="split"` or `"tf32"` is as for `Kernel.compile`.
    It returns the array that the kernel writes, or a named tuple if it writes several.
    """

    def __init__(self, choices: Choices, relative: "CallableKernel | None" = None) -> None:
        """A `relative` with the same text spares parsing it again."""
        if relative is not None and relative.text == choices.text:
            parsed = relative._native
        else:
            parsed = _native.Callable.parse(choices.file_name, choices.text)
        native = parsed.derive(
            dict(choices.numbers),
            choices.target,
            choices.threads,
            choices.schedule,
            None if choices.steps is None else "\n".join(choices.steps),
            choices.precision,
            choices.checked,
            choices.compiled,
        )
        super().__init__(native)
        self._native: _native.Callable = native
        self._by_precision: dict[str, CallableKernel] = {}
        # A schedule's file is read once.
        steps = native.written_steps if choices.steps is None else choices.steps
        self._choices = choices._replace(steps=None if steps is None else tuple(steps))

    @property
    def name(self) -> str:
        """The name of the generated function."""
        return self._native.name

    @property
    def text(self) -> str:
        """The kernel as a .tw file."""
        return self._choices.text

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the arrays that the kernel reads."""
        return tuple(self._native.inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the arrays that the kernel writes, in the order in which a call returns them."""
        return tuple(self._native.outputs)

    @property
    def scalars(self) -> tuple[str, ...]:
        """The names of the single numbers that the kernel takes, other than sizes."""
        return tuple(self._native.scalars)

    @property
    def sizes(self) -> tuple[str, ...]:
        """The names of the integers that bounds and shapes depend on."""
        return tuple(self._native.sizes)

    @property
    def types(self) -> dict[str, str]:
        """The type of each array and scalar, such as "f32". A call's data may change those not declared."""
        return dict(self._native.types)

    @property
    def build_count(self) -> int:
        """How many builds this object holds. A call that raises it had to compile or load one."""
        return self._native.build_count() + sum(other.build_count for other in self._by_precision.values())

    def source(
        self,
        arguments: Mapping[str, Any] | None = None,
        /,
        *,
        target: str | None = None,
        schedule: Schedule | None = None,
        precision: str | None = None,
        threads: int | None = None,
        **more_arguments: Any,
    ) -> str:
        """Standalone C, CUDA, HIP or OpenCL, as `tilewright emit` prints it. It needs no such device.

        The arguments are those of `Kernel.compile`. The default target is the GPU if there is one.
        """
        choices = self._with(arguments, more_arguments, target, schedule, precision, threads)
        return CallableKernel(choices, self)._native.source()

    def bench(
        self,
        arguments: Mapping[str, Any] | None = None,
        /,
        *,
        target: str | None = None,
        schedule: Schedule | None = None,
        precision: str | None = None,
        threads: int | None = None,
        rounds: int | None = None,
        **more_arguments: Any,
    ) -> "Benchmark":
        """Checks it against float64 and times it beside the vendor library, as `tilewright bench` does.

        Args:
            arguments: Sizes, scalars and inputs, for names that cannot be keywords. Inputs that are left out
                are random. No array is changed.
            target: By default the device of the arrays, or with none the GPU if there is one.
            schedule: As for `Kernel.compile`, and likewise `precision` and `threads`.
            rounds: How many samples to take of each rival.

        Raises:
            Error: The result is wrong, or the kernel cannot be built.
        """
        from tilewright import _measuring

        given = {**(arguments or {}), **more_arguments}
        kernel = CallableKernel(self._with(given, {}, target, schedule, precision, threads), self)
        return _measuring.bench(kernel, self._arrays_among(given), rounds)

    def __repr__(self) -> str:
        takes = ", ".join(self.inputs + self.scalars)
        steps = f": {'; '.join(self._choices.steps)}" if self._choices.steps else ""
        return f"<{type(self).__name__} {self.name}({takes}) -> {', '.join(self.outputs)}{steps}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._choices,)

    def _with(
        self,
        arguments: Mapping[str, Any] | None,
        more_arguments: Mapping[str, Any],
        target: str | None,
        schedule: Schedule | None,
        precision: str | None,
        threads: int | None,
    ) -> Choices:
        """These choices, and the earlier ones where these are None."""
        require_kind("target", target, str | None, 'text such as "cpu"')
        require_kind("schedule", schedule, str | os.PathLike | None, "a word or a path; `apply` takes steps")
        require_kind("precision", precision, str | None, 'text such as "split"')
        require_kind("threads", threads, SupportsIndex | None, "a whole number")
        own = self._choices
        if schedule is not None and own.steps is not None:
            raise _native.Error("this has its steps already; give `schedule` to the kernel that it came from")
        given = {**(arguments or {}), **more_arguments}
        arrays = self._arrays_among(given)
        numbers = {name: value for name, value in given.items() if name not in self.inputs + self.outputs}
        if arrays:
            sizes, types, are_on_gpu = self._native.settle(arrays | numbers)
            numbers |= sizes
            own = own._replace(
                text=self._text_with_types(types), target=own.target or ("cuda" if are_on_gpu else "cpu")
            )
        return own._replace(
            numbers={**own.numbers, **numbers},
            target=own.target if target is None else target,
            schedule=own.schedule if schedule is None else os.fspath(schedule),
            precision=own.precision if precision is None else precision,
            threads=own.threads if threads is None else threads,
        )

    def _arrays_among(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        names = self.inputs + self.outputs
        return {name: value for name, value in arguments.items() if name in names and value is not None}

    def _text_with_types(self, types: Mapping[str, Any]) -> str:
        """The text, with `arg` lines for the types that it does not have yet."""
        wanted = {name: type_name_of(dtype) for name, dtype in types.items()}
        for name, type_name in wanted.items():
            if name not in self.types:
                raise _native.Error(
                    f"the kernel has no array or scalar `{name}`; it has {', '.join(self.types)}"
                )
            if not type_name:
                raise _native.Error(
                    f"`{name}` cannot be {types[name]!r}; the types are {', '.join(DTYPE_NAMES)}"
                )

        def declare(text: str, names: list[str]) -> str:
            return (
                "\n".join([text.rstrip(), *(f"arg {name}: {wanted[name]}" for name in names), ""])
                if names
                else text
            )

        text = declare(self.text, [name for name in self._native.untyped if name in wanted])
        # An output's type follows from the inputs' unless it is declared.
        found = dict(_native.Callable.parse(self._choices.file_name, text).types)
        return declare(text, [name for name in wanted if found.get(name, wanted[name]) != wanted[name]])

    def _call_with_precision(self, keywords: dict[str, Any]) -> Any:
        arguments = dict(keywords)
        precision = arguments.pop("precision")
        if precision not in self._by_precision:
            other = CallableKernel(self._choices._replace(precision=precision), self)
            self._by_precision.setdefault(precision, other)
        return self._by_precision[precision](**arguments)

    @functools.cached_property
    def _results(self) -> Any:
        return namedtuple("Results", self.outputs, rename=True)

    def _name_results(self, results: list[Any]) -> Any:
        return self._results(*results)
