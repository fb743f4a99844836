"""Numbering the cells of columns by their bytes, several times faster than a general hash table does.

Cells are told apart by a 64-bit digest. Two of at most 255 values share one by chance once in 10^14 columns.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lampi.jit import compiled, helper

Numbered = tuple[NDArray[np.intp], NDArray[np.uint8]]
"""The first row of each distinct value, and the number of each row's value."""

_SLOT_BITS = 10
_UNUSED = 255
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_WORD = 8
_ROWS_A_BAND = 512  # of a table, whose bytes then stay in the cache from one column to the next
_NEWLINE, _QUOTE = b'\n"'


def number_cells(
    data: Any, rows: int, columns: int = 1, *, width: int = 0, edges: NDArray[Any] | None = None
) -> list[Numbered | None]:
    """Each column numbered, or None if it has too many distinct values.

    Cell i, counted along the rows, is `width` bytes of `data`, or those from `edges[i]` to `edges[i + 1]`.
    """
    buffer = np.frombuffer(data, np.uint8)
    if len(buffer) < _WORD:
        return [None] * columns
    words = np.ndarray(len(buffer) - _WORD + 1, "<u8", buffer, strides=1)  # one starts at every byte
    words.flags.writeable = False
    numbers, firsts = np.empty((columns, rows), np.uint8), np.empty((columns, _UNUSED), np.intp)
    counts = _number_cells(words, width, edges, numbers, firsts)
    return [
        (firsts[at, :count], numbers[at]) if count <= _UNUSED else None for at, count in enumerate(counts)
    ]


@compiled
def _number_cells(
    words: NDArray[np.uint64],
    width: int,
    edges: NDArray[Any] | None,
    numbers: NDArray[np.uint8],
    firsts: NDArray[np.intp],
) -> NDArray[np.intp]:
    columns, rows = numbers.shape
    counts = np.zeros(columns, np.intp)
    all_slots = np.full((columns, 2**_SLOT_BITS), _UNUSED, np.uint8)
    all_digests = np.empty((columns, _UNUSED), np.uint64)
    for top in range(0, rows, _ROWS_A_BAND):
        for column in range(columns):
            slots, digests, own, count = (
                all_slots[column],
                all_digests[column],
                numbers[column],
                counts[column],
            )
            for row in range(top, min(top + _ROWS_A_BAND, rows) if count <= _UNUSED else 0):
                cell = np.uint64(row * columns + column)
                if edges is not None:
                    digest = _digest(words, edges[cell], edges[cell + np.uint64(1)])
                elif width == _WORD:
                    digest = words[cell * np.uint64(_WORD)] * _MIXER
                else:
                    digest = _digest(words, np.intp(cell) * width, (np.intp(cell) + 1) * width)
                slot = digest >> np.uint64(64 - _SLOT_BITS)
                while slots[slot] != _UNUSED and digests[slots[slot]] != digest:
                    slot = (slot + np.uint64(1)) % np.uint64(2**_SLOT_BITS)
                if slots[slot] == _UNUSED:
                    count += 1
                    if count > _UNUSED:
                        break
                    slots[slot], digests[count - 1], firsts[column, count - 1] = count - 1, digest, row
                own[np.uint64(row)] = slots[slot]
            counts[column] = count
    return counts


@helper(forceinline=True)
def _digest(words: NDArray[np.uint64], at: Any, end: Any) -> Any:
    digest = np.uint64(end - at) * _MIXER
    while end - at > _WORD:
        digest = (digest ^ words[np.uint64(at)]) * _MIXER
        digest = (digest ^ (digest >> np.uint64(32))) * _MIXER
        at += _WORD
    if end == at:
        return digest
    start = min(at, len(words) - 1)  # the last word must not reach past the cell, nor past the data
    last = words[np.uint64(start)] >> np.uint64(8 * (at - start))
    return (digest ^ (last << np.uint64(8 * (_WORD - (end - at))))) * _MIXER


@compiled
def take(codes: NDArray[np.int16], positions: NDArray[Any], found: NDArray[np.int16]) -> None:
    last = np.uint64(len(codes) - 1)
    for row in range(len(found)):
        found[row] = codes[min(np.uint64(positions[row]), last)]


@compiled
def find_cells(text: NDArray[np.uint8], separator: int, edges: NDArray[np.int32]) -> int:
    """Fill `edges` with where each cell starts, after a separator or line end outside quotes; their count."""
    edges[0], count, outside = 0, np.uint64(1), True
    for at in range(len(text)):  # with no branch, since cells end at no rhythm that could be predicted
        edges[count] = at + 1
        outside ^= text[at] == _QUOTE
        count += np.uint64(outside & ((text[at] == separator) | (text[at] == _NEWLINE)))
    return int(count)
