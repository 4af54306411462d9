"""`jit`, and the kernels that it makes.

The extension carries out a launch by itself once the kernel has met those types of arguments, if all are
numbers or arrays on the device. Any other launch comes here.
"""

from __future__ import annotations

import functools
import inspect
import operator
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType
from typing import Any, overload

from tilewright._native import Error
from tilewright.cuda import _native
from tilewright.cuda._arguments import Arguments
from tilewright.cuda._builder import Mode
from tilewright.cuda._device_array import DeviceNDArray, upload
from tilewright.cuda._devices import get_current_device, gpus, is_simulated
from tilewright.cuda._errors import SimulatorWarning
from tilewright.cuda._kinds import Kind, TupleKind
from tilewright.cuda._signatures import best_signature, kind_declared_by, parse_signatures
from tilewright.cuda._source import Source
from tilewright.cuda._streams import AnyStream
from tilewright.cuda._translate import Translation, translate
from tilewright.types import Signature

# A block of this many fits whatever registers its threads need.
_FORALL_THREADS = 256
# They tune Numba's compiler, and change no result that it promises.
_IGNORED_OPTIONS = frozenset(
    [
        "boundscheck",
        "cache",
        "fastmath",
        "forceinline",
        "inline",
        "launch_bounds",
        "lineinfo",
        "lto",
        "max_registers",
        "opt",
    ]
)


@dataclass(frozen=True)
class _Variant:
    translation: Translation
    native: _native.Variant
    constants: tuple[DeviceNDArray, ...]

    def max_cooperative_grid_blocks(self, blockdim: int | tuple[int, ...], dynsmemsize: int = 0) -> int:
        """The most blocks that a launch may have, if the kernel calls `grid.sync()`."""
        return self.native.most_cooperative_blocks((1, blockdim, 0, dynsmemsize))

    def raise_reported_exception(self, stream: AnyStream) -> None:
        if self.translation.status_place is None:
            return
        status = self.constants[self.translation.status_place].bind(stream)
        if number := status[0]:
            status[0] = 0
            raise self.translation.kernel.exceptions[number - 1](
                self.translation.exception_messages[number - 1]
            )


class _Overloads(dict[object, _Variant]):
    """By the kinds of the arguments, or by a signature that stands for those."""

    def __missing__(self, signature: object) -> _Variant:
        kinds = tuple(map(kind_declared_by, parse_signatures(signature)[0].args))
        if kinds not in self:
            raise KeyError(signature)
        return self[kinds]


@functools.cache
def _announce_simulator() -> None:
    reason = _native.unavailability()
    warnings.warn(f"{reason}, so kernels run in Tilewright's simulator", SimulatorWarning, stacklevel=3)


class Kernel(_native.Dispatcher):
    """Launch it as `kernel[blocks, threads](...)`, or call it from another kernel."""

    def __init__(
        self, function: FunctionType, declared: tuple[Signature, ...], device: bool, debug: bool
    ) -> None:
        super().__init__()
        functools.update_wrapper(self, function)
        self.py_func = function
        self._source = Source.of(function)
        self._parameters = inspect.signature(function, follow_wrapped=False)
        self._declared = declared
        self._is_device_function = device
        self._reports_exceptions = debug
        # By device too, for their constants.
        self._variants: dict[tuple[int, tuple[Kind, ...]], _Variant] = {}
        for signature in declared:
            if len(signature.args) != len(self._parameters.parameters):
                raise Error(f"{function.__name__}{self._parameters} does not fit the signature {signature}")
            if not device and signature.return_type is not None:
                raise TypeError(
                    f"a kernel returns nothing, so its signature starts with void, unlike {signature}"
                )
            if not device:
                self._variant(tuple(map(kind_declared_by, signature.args)))

    def __repr__(self) -> str:
        return f"<{'device function' if self._is_device_function else 'kernel'} {self.py_func.__qualname__}>"

    def __reduce__(self) -> str:
        """It is pickled by name, as a function is."""
        return self.py_func.__qualname__

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        self._check_is_kernel()
        raise Error(
            f"the launch configuration is missing: call {self.py_func.__name__}[blocks, threads](...)"
        )

    def forall(
        self, ntasks: int, tpb: int = 0, stream: AnyStream = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        """A launch of at least `ntasks` threads along x, in blocks of `tpb` or of a size that we choose."""
        count = operator.index(ntasks)
        if count < 0:
            raise Error(f"forall takes a number of tasks, not {count}")
        if count == 0:
            return lambda *arguments: None
        threads = tpb or min(count, _FORALL_THREADS)
        return self[-(-count // threads), threads, stream, sharedmem]

    @property
    def signatures(self) -> list[tuple[Kind, ...]]:
        """The kinds of arguments that it has been translated for."""
        return [kinds for _, kinds in self._variants]

    @property
    def overloads(self) -> Mapping[object, _Variant]:
        """Its variants for this thread's device."""
        here = get_current_device().id
        return _Overloads({kinds: made for (device, kinds), made in self._variants.items() if device == here})

    def specialize(self, *arguments: object) -> Kernel:
        """Translates it for these arguments. Launches are as quick without."""
        self._variant(self._choose(self._bind(arguments, 0).kinds))
        return self

    def inspect_cuda(self, *arguments: object) -> str:
        """The CUDA C++ that a GPU would run for these arguments."""
        return self._for_inspection(arguments).source()

    def inspect_ir(self, *arguments: object) -> str:
        return self._for_inspection(arguments).ir()

    def inspect_resources(self, *arguments: object, machine: str = "sm_90a") -> dict[str, int]:
        """Compiles it, which needs NVRTC and no GPU, and says what each thread takes."""
        registers, stack_bytes = self._for_inspection(arguments).resources_on(machine)
        return {"registers": registers, "local_bytes": stack_bytes}

    def _for_inspection(self, arguments: tuple[object, ...]) -> _native.Variant:
        kinds = self._choose(self._bind(arguments, 0).kinds)
        return self._translate(kinds, Mode(False, self._reports_exceptions)).native

    def _launch(self, subscript: tuple[Any, ...], given: tuple[object, ...]) -> None:
        stream = subscript[2] if len(subscript) > 2 else 0
        arguments = self._bind(given, stream)
        kinds = self._choose(arguments.kinds)
        variant, operands = self._variant(kinds), arguments.operands(kinds)
        written = [operands[place] for place in variant.translation.written_operands if place >= 0]
        arguments.check_writable(written)
        if is_simulated():
            _announce_simulator()
        variant.native.launch(subscript, operands)
        variant.raise_reported_exception(stream)
        arguments.copy_back(written)
        needs_python = variant.translation.status_place is not None or (variant.constants and len(gpus) > 1)
        if len(operands) == len(given) == len(kinds) and not needs_python:
            self._remember(subscript, given, variant.native)

    def _check_is_kernel(self) -> None:
        if self._is_device_function:
            raise Error(f"{self.py_func.__name__} is a device function, which only a kernel can call")

    def _bind(self, arguments: tuple[object, ...], stream: AnyStream) -> Arguments:
        self._check_is_kernel()
        try:
            bound = self._parameters.bind(*arguments)
        except TypeError as mismatch:
            name = self.py_func.__name__
            raise TypeError(
                f"{name}{self._parameters} cannot take {len(arguments)} arguments: {mismatch}"
            ) from None
        bound.apply_defaults()
        return Arguments(bound.arguments, stream)

    def _choose(self, kinds: tuple[Kind, ...]) -> tuple[Kind, ...]:
        if not self._declared:
            return kinds
        signature = best_signature(self._declared, kinds)
        if signature is None:
            found = ", ".join("a tuple" if isinstance(kind, TupleKind) else str(kind) for kind in kinds)
            declared = " or ".join(map(str, self._declared))
            raise TypeError(f"{self.py_func.__name__} is declared as {declared}, but is given ({found})")
        return tuple(map(kind_declared_by, signature.args))

    def _variant(self, kinds: tuple[Kind, ...]) -> _Variant:
        key = (get_current_device().id, kinds)
        if key not in self._variants:
            self._variants[key] = self._translate(kinds, Mode(is_simulated(), self._reports_exceptions))
        return self._variants[key]

    def _translate(self, kinds: tuple[Kind, ...], mode: Mode) -> _Variant:
        translation = translate(
            self._source, dict(zip(self._parameters.parameters, kinds, strict=True)), mode
        )
        constants = tuple(upload(array, 0) for array in translation.constants)
        return _Variant(
            translation, _native.Variant(translation.kernel, constants, mode.is_simulated), constants
        )


@overload
def jit(
    func_or_sig: FunctionType | Callable[..., Any],
    device: bool = ...,
    *,
    debug: bool | None = ...,
    **options: Any,
) -> Kernel: ...
@overload
def jit(
    func_or_sig: str | Signature | tuple[Any, ...] | list[Any] | None = ...,
    device: bool = ...,
    *,
    debug: bool | None = ...,
    **options: Any,
) -> Callable[[Callable[..., Any]], Kernel]: ...
def jit(func_or_sig: Any = None, device: bool = False, *, debug: bool | None = None, **options: Any) -> Any:
    """Makes a kernel, or with `device=True` a function for kernels to call.

    It is translated for each new list of argument types, or at once for the signatures that are given. With
    `debug=True`, a GPU reports `assert` and `raise` as the simulator always does.
    """
    if unknown := sorted(
        name for name in options.keys() - _IGNORED_OPTIONS if name != "link" or options[name]
    ):
        raise TypeError(f"cuda.jit has no option `{unknown[0]}`")
    is_function = isinstance(getattr(func_or_sig, "py_func", func_or_sig), FunctionType)
    declared = () if is_function or func_or_sig is None else parse_signatures(func_or_sig)

    def decorate(function: Any) -> Kernel:
        plain = getattr(function, "py_func", function)
        if not isinstance(plain, FunctionType):
            raise TypeError(f"cuda.jit takes a Python function, not {function!r}")
        return Kernel(plain, declared, device, bool(debug))

    return decorate(func_or_sig) if is_function else decorate
