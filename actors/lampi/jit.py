"""Compiling kernels with numba, and keeping the machine code on disk.

numba's cache notices edits only to a function's own file, so a kernel calls no kernel of another file.
"""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event  # numba's documented event API

Function = TypeVar("Function", bound=Callable[..., Any])

ZERO = cast(int, np.int64(0))
"""Kernels pass this to helpers in place of a literal 0, for which numba would compile them a second time."""


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    """Tells the user once why there is a pause. A kernel that is found on disk raises no event."""

    given = False

    def on_start(self, compiling: Any) -> None:
        if not self.given and compiling.data["dispatcher"].py_func.__module__.startswith("lampi"):
            self.given = True
            print("lampi: compiling kernels on first use; this takes some seconds", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompilingNotice())


def compiled(function: Function) -> Function:
    """A kernel that Python calls. It is cached beside its source, or else in the user's cache folder."""
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # neither place can be written to
        return numba.njit(function, nogil=True, error_model="numpy")


def helper(**options: Any) -> Callable[[Function], Function]:
    """A function that only kernels call. It is cached as part of them, and `options` go to `numba.njit`."""
    return numba.njit(error_model="numpy", **options)
