"""Compiling kernels with numba, and keeping the machine code on disk.

numba's cache notices edits only to a function's own file, so a kernel calls no helper of another file.
"""

import contextlib
import functools
import gc
import itertools
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event  # numba's documented event API
from numba.extending import register_jitable

from lampi.one_off import is_one_off

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_MOST_NUMBERS_UNCOMPILED = 10_000  # the arguments for a network of some 700 nodes
_MOST_SECONDS_UNCOMPILED = 0.2
_kernels: weakref.WeakSet[Any] = weakref.WeakSet()


def compiled(function: Function) -> Function:
    """A kernel that Python calls. It is cached beside its source, or else in the user's cache folder."""
    try:
        kernel = numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # neither place can be written to
        kernel = numba.njit(function, nogil=True, **_OPTIONS)
    _kernels.add(kernel)
    return kernel


def compiled_if_needed(function: Function) -> Function:
    """A kernel that gives exactly the same answer uncompiled, and runs that way within `one_off`.

    It is compiled all the same for a large input, or once it has used up its time. From then on its machine
    code is on disk, and every process uses that.
    """
    kernel: Any = compiled(function)
    folder = kernel.stats.cache_path
    is_on_disk = folder and any(Path(folder).glob(f"*.{function.__name__}-*.nbi"))
    seconds_left = 0.0 if is_on_disk else _MOST_SECONDS_UNCOMPILED

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal seconds_left
        if seconds_left > 0 and is_one_off.get() and _numbers_in(arguments) <= _MOST_NUMBERS_UNCOMPILED:
            began = time.thread_time()
            answer = function(*arguments)
            seconds_left -= time.thread_time() - began
            return answer
        seconds_left = 0.0
        return kernel(*arguments)

    return cast(Function, call)


def _numbers_in(value: Any) -> int:
    return sum(map(_numbers_in, value)) if isinstance(value, tuple) else np.size(value)


def helper(**options: Any) -> Callable[[Function], Function]:
    """A function that kernels call. It is cached as part of them, and `options` go to `numba.njit`.

    To Python it stays an ordinary function.
    """
    return register_jitable(**_OPTIONS, **options)


def inlined(function: Function) -> Function:
    """A helper that is copied into each caller before compiling.

    An ordinary helper is optimised once alone and again in its kernel, which is slow if it is large.
    """
    return numba.njit(function, inline="always")


class _Compiling(event.Listener):  # type: ignore[misc]
    """Tells the user why there is a pause. A kernel that is found on disk raises no event.

    numba compiles on one thread at a time, and a kernel's callees within the kernel's own event.
    """

    def __init__(self) -> None:
        self._kernel, self._told, self._until_done = None, False, contextlib.ExitStack()

    def on_start(self, compiling: Any) -> None:
        if self._kernel is None and (kernel := compiling.data["dispatcher"]) in _kernels:
            self._kernel = kernel
            if gc.isenabled():  # collecting would take a tenth of the time
                gc.disable()
                self._until_done.callback(gc.enable)
            if sys.stderr and sys.stderr.isatty():
                self._until_done.enter_context(_spinner(f"{kernel.__module__}.{kernel.__name__}"))
            elif sys.stderr and not self._told:
                self._told = True
                print("lampi: compiling kernels on first use; this takes some seconds", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] is self._kernel:
            self._kernel = None
            self._until_done.close()


@contextlib.contextmanager
def _spinner(name: str) -> Iterator[None]:
    """It never leaves the cursor's line, so a live view or a progress bar above it keeps its place."""
    from rich.console import Console

    console, done, began = Console(stderr=True), threading.Event(), time.monotonic()

    def show(line: str) -> None:
        width = console.width - 1
        print(f"\r{line:{width}.{width}}\r", end="", file=console.file, flush=True)

    def spin() -> None:
        for mark in itertools.cycle("|/-\\"):
            show(f"{mark} compiling for first use: {name} ({time.monotonic() - began:.0f} s)")
            if done.wait(0.1):
                break
        show("")

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


event.register("numba:compile", _Compiling())
