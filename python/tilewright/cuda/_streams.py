"""Streams and events. The simulator finishes each launch and copy at once, so there they only keep time."""

from __future__ import annotations

import ctypes
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol, TypeAlias

from tilewright._native import Error
from tilewright.cuda import _native
from tilewright.cuda._devices import is_simulated

_deferrals: list[ExitStack] = []


def release_with(owner: object, release: Callable[[int], None], handle: int) -> None:
    """At exit the driver frees everything by itself."""
    weakref.finalize(owner, _release, release, handle).atexit = False


def _release(release: Callable[[int], None], handle: int) -> None:
    if _deferrals:
        _deferrals[0].callback(release, handle)
    else:
        release(handle)


@contextmanager
def defer_cleanup() -> Iterator[None]:
    """Frees nothing until it ends. Freeing memory waits for the GPU, and so holds streams up."""
    with ExitStack() as releases:
        _deferrals.append(releases)
        try:
            yield
        finally:
            _deferrals.remove(releases)


class Stream:
    def __init__(self, address: int) -> None:
        self._stream_address = address

    @property
    def handle(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self._stream_address)

    def __int__(self) -> int:
        return self._stream_address

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._stream_address

    def __repr__(self) -> str:
        return f"<CUDA stream {self._stream_address:#x}>"

    def synchronize(self) -> None:
        wait_for(self)

    def query(self) -> bool:
        """Whether all its work is done."""
        return is_simulated() or _native.is_stream_done(self._stream_address)

    @contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        yield self
        self.synchronize()


class StreamLike(Protocol):
    """Ours, PyTorch's or CuPy's."""

    def __cuda_stream__(self) -> tuple[int, int]: ...


AnyStream: TypeAlias = StreamLike | int | None
address_of = _native.stream_address


def wait_for(stream: AnyStream) -> None:
    address = address_of(stream)
    if not is_simulated():
        _native.wait_for_stream(address)


def stream() -> Stream:
    """Its work overlaps that of other streams, but not that of the default one."""
    if is_simulated():
        return Stream(0)
    made = Stream(_native.create_stream())
    release_with(made, _native.destroy_stream, int(made))
    return made


def default_stream() -> Stream:
    return Stream(0)


def legacy_default_stream() -> Stream:
    return Stream(1)  # CU_STREAM_LEGACY


def per_thread_default_stream() -> Stream:
    return Stream(2)  # CU_STREAM_PER_THREAD


def external_stream(ptr: int) -> Stream:
    """Another library's, which has to keep it alive."""
    if not isinstance(ptr, int):
        raise TypeError(f"an external stream is given by its handle, an integer, not {ptr!r}")
    return Stream(ptr)


class Event:
    def __init__(self, timing: bool = True) -> None:
        self._is_timed = timing
        self._recorded_at: float | None = None  # by the host's clock
        self._address = 0 if is_simulated() else _native.create_event(bool(timing))
        if self._address:
            release_with(self, _native.destroy_event, self._address)

    def record(self, stream: AnyStream = 0) -> None:
        address = address_of(stream)
        if self._address:
            _native.record_event(self._address, address)
        self._recorded_at = time.perf_counter()

    def synchronize(self) -> None:
        if self._address:
            _native.wait_for_event(self._address)

    def query(self) -> bool:
        """Whether the work before it is done."""
        return not self._address or _native.is_event_done(self._address)

    def wait(self, stream: AnyStream = 0) -> None:
        """Makes the stream's later work wait for it."""
        address = address_of(stream)
        if self._address:
            _native.order_after_event(address, self._address)

    def elapsed_time(self, evtend: Event) -> float:
        """In milliseconds. It waits for the second event."""
        if self._recorded_at is None or evtend._recorded_at is None:
            raise Error("both events have to be recorded before the time between them is asked for")
        if not (self._is_timed and evtend._is_timed):
            raise Error("an event that was made with timing=False has no time")
        if self._address:
            return 1e3 * _native.seconds_between(self._address, evtend._address)
        return 1e3 * (evtend._recorded_at - self._recorded_at)


def event(timing: bool = True) -> Event:
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """In milliseconds."""
    return evtstart.elapsed_time(evtend)
