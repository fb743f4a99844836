"""Bare pointers for the message kernel's inner loops.

To numba, every slice of an array is a structure with a counted reference and a test for negative indices.
A pointer is one machine word, so code that uses it both compiles and runs much faster.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

Pointer = Any


def pointer(array: Any, start: int) -> Pointer:
    """The entries of a contiguous array from row `start`, or of another pointer. It has no length.

    It does not keep the array alive, and numba frees an array once its name cannot be read again.
    """
    return array[start:].ravel()


@type_callable(pointer)  # type: ignore[untyped-decorator]
def _type(context: Any) -> Any:
    return lambda array, start: types.CPointer(array.dtype) if getattr(array, "layout", "C") == "C" else None


@lower_builtin(pointer, types.CPointer, types.Integer)  # type: ignore[untyped-decorator]
def _further(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(arguments[0], arguments[1:], inbounds=True)


@lower_builtin(pointer, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _into(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, start = (
        cgutils.create_struct_proxy(signature.args[0])(context, builder, arguments[0]),
        arguments[1],
    )
    for length in cgutils.unpack_tuple(builder, array.shape)[1:]:
        start = builder.mul(start, length)
    return builder.gep(array.data, [start], inbounds=True)
