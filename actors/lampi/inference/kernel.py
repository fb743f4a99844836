"""The message kernel: multiply some tables, and sum the product onto others.

Every message and belief of both engines is one `_contract`. It never stores a clique's table, but walks
it in blocks that fit the processor's cache. Several cases are solved side by side, each in its own "lane".
Tables that differ from case to case lie in `work` with the lanes as their fastest axis, so a block spans
many cases or many entries of one. A variable that has a state in `states` is sliced out of every table.

Probabilities are multiplied as they are, with no rescaling. Whatever underflows is then a share of the
joint distribution below 1e-308, which cannot matter while P(evidence) is above `_SAFE`. A case that is
less probable than that is marked, and the caller runs it again in logarithms. Rescaling cannot replace
logarithms, because later evidence may bring back a state that was lost to underflow. It does make them
unnecessary when no entry of any message came near to underflowing.

numba counts the references to arrays with atomic operations, and can optimise those away only where the
control flow is simple. So the helpers of `_contract` branch inside their loops, which the compiler undoes,
and never return early. Written the other way, queries take up to twice as long.
"""

import math
from typing import Any

import numpy as np

from lampi.inference.arrays import Codes, Ints, Packed, Program
from lampi.jit import ZERO, compiled, helper
from lampi.model.table import Floats

LINEAR, LOG, MAX, SCALED = range(4)
"""The kinds of arithmetic. LINEAR sums products, LOG does the same in logarithms, and MAX takes the largest
product in logarithms. SCALED, which only `sweep` takes, is LINEAR with each message rescaled."""

BLOCK = 512
_MOST_SCRATCH = 2**18
_SAFE = 1e-270
# A block reads one and the same entry of a table, a run of adjacent entries, or entries listed in an index.
_SAME, _RUN, _SCATTERED = range(3)


@helper(forceinline=True)
def _at(layout: int, index: Any, j: int) -> Any:
    return index[j] if layout == _SCATTERED else np.uint32(j if layout == _RUN else 0)


@helper(forceinline=True)
def _multiply(
    arithmetic: int,
    layout: int,
    table: Floats,
    index: Any,
    row: Floats,
    out: Floats,
    lost: Floats,
    width: int,
) -> None:
    """Multiply `row` by a block of the table, into `out`. `lost` keeps the rounding errors of logarithms."""
    for j in range(width):
        entry = table[_at(layout, index, j)]
        if arithmetic == LINEAR:
            out[j] = row[j] * entry
        else:  # Kahan's summation, as there may be thousands of terms
            term = entry - lost[j]
            out[j] = row[j] + term
            lost[j] = (out[j] - row[j]) - term if out[j] > -np.inf else 0.0


@helper(forceinline=True, fastmath={"reassoc"})
def _deposit(
    arithmetic: int, layout: int, table: Floats, index: Any, left: Floats, right: Floats, width: int
) -> None:
    """Add the product of `left` and `right` to a block of the table or, for MAX, keep the larger."""
    total = 0.0
    for j in range(width):
        if arithmetic != LINEAR:
            old, new = table[_at(layout, index, j)], left[j] + right[j]
            high, low = (old, new) if old > new else (new, old)
            if arithmetic == LOG and low > high - 40:
                high += math.log(1 + math.exp(low - high))
            table[_at(layout, index, j)] = high
        elif layout == _SAME:
            total += left[j] * right[j]
        elif layout == _RUN:
            table[j] += left[j] * right[j]
        else:
            table[index[j]] += left[j] * right[j]
    table[0] += total


@helper(forceinline=True)
def _locate(
    program: Program, table: Any, states: Codes, axes: Ints, rank: int, inner: int, strides: Ints, index: Any
) -> tuple[int, int]:
    """Fill in a table's strides along the axes and its index for each lane. Return its start and layout."""
    sizes, members = program.sizes, program.members
    lanes = states.shape[1]
    stride = 1 if table.constant else lanes
    start = table.offset * stride
    same, run = lanes == 1 or table.constant, lanes == 1 or not table.constant
    for lane in range(lanes):
        index[lane] = 0 if table.constant else lane
    for axis in range(rank):
        strides[axis] = 0
    for at in range(table.last - 1, table.first - 1, -1):
        variable = members[at]
        if states[variable, 0] < 0:
            axis = 0
            while axes[axis] != variable:
                axis += 1
            strides[axis] = stride
        elif lanes == 1:
            start += states[variable, 0] * stride
        else:
            for lane in range(lanes):
                index[lane] += states[variable, lane] * np.int32(stride)
            same = run = False
        stride *= sizes[variable]
    width = lanes
    for axis in range(inner):
        same, run = same and strides[axis] == 0, run and strides[axis] == width
        width *= sizes[axes[axis]]
    return start, _SAME if same else _RUN if run else _SCATTERED


@helper(forceinline=True)
def _scatter(sizes: Ints, axes: Ints, inner: int, strides: Ints, index: Any, lanes: int) -> None:
    """Extend the index of a scattered table from the lanes to all the axes of a block."""
    width = lanes
    for axis in range(inner):
        stride, size = strides[axis], sizes[axes[axis]]
        for j in range(width * (size - 1) if width < 16 else 0):
            index[np.uint64(width + j)] = index[j] + stride
        for state in range(1, 0 if width < 16 else size):
            for j in range(width):
                index[np.uint64(state * width + j)] = index[j] + state * stride
        width *= size


@helper()
def _contract(
    program: Program, step: Any, arithmetic: int, constants: Floats, work: Floats, states: Codes, scratch: Any
) -> None:
    """Sum the product of a step's inputs onto its outputs.

    The reply to a child's message leaves that message out of the product. Products of the inputs before
    and after each one give all the replies in linear time, and without dividing.
    """
    sizes, members, tables = program.sizes, program.members, program.tables
    operands = program.operands[step.first :]
    rows, index, strides, starts, layouts, axes, counter = scratch
    lanes = states.shape[1]
    inputs, count = step.inputs, step.inputs + step.outputs
    lost = rows[inputs + 3]

    rank, inner, width = ZERO, ZERO, lanes
    for at in range(tables[step.scope].last - 1, tables[step.scope].first - 1, -1):
        variable = members[at]
        if states[variable, 0] < 0:
            if inner == rank and width * sizes[variable] <= index.shape[1]:
                inner, width = inner + 1, width * sizes[variable]
            axes[rank], counter[rank] = variable, 0
            rank += 1
    for k in range(count):
        table = tables[operands[k]]
        starts[k], layouts[k] = _locate(program, table, states, axes, rank, inner, strides[k], index[k])
        if layouts[k] == _SCATTERED:
            _scatter(sizes, axes, inner, strides[k], index[k], lanes)
        if k >= inputs:
            for j in range(table.offset * lanes, (table.offset + table.size) * lanes):
                work[np.uint64(j)] = 0.0 if arithmetic == LINEAR else -np.inf
    for j in range(width):
        rows[0, j] = 1.0 if arithmetic == LINEAR else 0.0
        lost[j] = 0.0

    stale = 0  # row k is the product of the first k inputs, and holds until one of them moves
    while True:
        for k in range(stale, inputs - (step.replies == step.outputs)):
            entries = (constants if tables[operands[k]].constant else work)[starts[k] :]
            _multiply(arithmetic, layouts[k], entries, index[k], rows[k], rows[k + 1], lost, width)
        after = 0
        for out in range(count - 1, inputs - 1, -1):
            k = min(out - step.replies, inputs)
            _deposit(arithmetic, layouts[out], work[starts[out] :], index[out], rows[k], rows[after], width)
            if k < inputs < out:
                spare = inputs + 1 + k % 2
                _multiply(
                    arithmetic, layouts[k], work[starts[k] :], index[k], rows[after], rows[spare], lost, width
                )
                after = spare

        axis, stale = inner, inputs
        while axis < rank:
            counter[axis] += 1
            wraps = counter[axis] == sizes[axes[axis]]
            move = 1 - counter[axis] if wraps else 1
            for k in range(count):
                starts[k] += move * strides[k, axis]
                if k < stale and strides[k, axis]:
                    stale = k
            if not wraps:
                break
            counter[axis] = 0
            axis += 1
        if axis == rank:
            return


@helper()
def _scratch(program: Program, first: int, last: int, lanes: int) -> Any:
    tables, steps = program.tables, program.steps
    count, rank, size = 1, 1, 1
    for at in range(first, last):
        scope = tables[steps[at].scope]
        count = max(count, steps[at].inputs + steps[at].outputs)
        rank, size = max(rank, scope.last - scope.first), max(size, scope.size)
    width = (
        lanes if lanes >= BLOCK // 8 else max(lanes, min(size * lanes, min(BLOCK, _MOST_SCRATCH // count)))
    )
    rows = np.empty((count + 3, width + 4), np.float64)  # padded, or all rows would share a cache set
    index = np.empty((count, width), np.uint32)
    strides = np.empty((count + 4, max(rank, 1)), np.int64)
    places = np.empty((2, count), np.int64)
    return rows, index, strides, places[0], places[1], strides[count], strides[count + 1]


@helper()
def _rescale(program: Program, step: Any, work: Floats, scales: Floats) -> None:
    """Bring the largest entry of each of a step's outputs to 1.

    `scales` has a column per lane. Rows 0 and 1 gather the divisors of the inward messages, as a product
    and a logarithm. Row 2 keeps the smallest of the entries that need to be accurate.
    """
    for operand in program.operands[step.first + step.inputs :][: step.outputs]:
        table = program.tables[operand]
        is_message = table.offset >= program.wanted[-1]
        for lane in range(work.shape[1]):
            least, most = 1.0, 0.0
            for entry in range(table.offset, table.offset + table.size):
                least, most = min(least, work[entry, lane]), max(most, work[entry, lane])
            scales[2, lane] = min(scales[2, lane], least if is_message else most)
            if is_message and most >= _SAFE:
                for entry in range(table.offset, table.offset + table.size):
                    work[entry, lane] /= most
                if operand == step.scope - 2:  # the cluster's own message, which goes inward
                    scales[0, lane] *= most
                    if not 1e-30 < scales[0, lane] < 1e30:
                        scales[0, lane], scales[1, lane] = 1.0, scales[1, lane] + math.log(scales[0, lane])


@compiled
def run(
    packed: Packed, first: int, last: int, arithmetic: int, constants: Floats, work: Floats, states: Codes
) -> None:
    """Take the steps from `first` up to `last`."""
    program = Program(*packed)
    scratch, flat = _scratch(program, first, last, states.shape[1]), work.ravel()
    for at in range(first, last):
        _contract(program, program.steps[at], arithmetic, constants, flat, states, scratch)


@compiled
def read(packed: Packed, arithmetic: int, work: Floats, answers: Floats, case: int) -> int:
    """Write the wanted tables, normalised, and then log P(evidence) into columns of `answers` from `case`.

    Returns the number of cases that must be run again in logarithms. Their log P(evidence) is NaN.
    """
    program = Program(*packed)
    ends, lanes = program.wanted, work.shape[1]
    scale, total = np.empty(lanes, np.float64), np.empty(lanes, np.float64)
    for table in range(len(ends) - 1):
        for lane in range(lanes):
            scale[lane], total[lane] = -np.inf, 0.0
        if arithmetic != LINEAR:
            for entry in range(ends[table], ends[table + 1]):
                for lane in range(lanes):
                    scale[lane] = max(scale[lane], work[entry, lane])
        for entry in range(ends[table], ends[table + 1]):
            values, out = work[entry], answers[entry - ends[0]][case:]
            for lane in range(lanes):
                out[lane] = values[lane] if arithmetic == LINEAR else math.exp(values[lane] - scale[lane])
                total[lane] += out[lane]
        for entry in range(ends[table], ends[table + 1]):
            out = answers[entry - ends[0]][case:]
            for lane in range(lanes):
                out[lane] /= total[lane]

    doubtful = 0
    for lane in range(lanes):
        product, logarithm = 1.0, 0.0
        for root in program.totals:
            value = work[root, lane]
            if arithmetic != LINEAR:
                logarithm += value
            elif value < _SAFE:
                logarithm = np.nan
            elif product > 1e-30:
                product *= value
            else:
                product, logarithm = value, logarithm + math.log(product)
        answers[-1, case + lane] = logarithm + math.log(product)
        doubtful += math.isnan(logarithm)
    return doubtful


@compiled
def sweep(
    packed: Packed,
    arithmetic: int,
    constants: Floats,
    rows: Ints,
    codes: Codes,
    given: Floats,
    work: Floats,
    answers: Floats,
    first: int,
    last: int,
) -> int:
    """The compiled engine: every step in order, and then `read`, for the cases from `first` up to `last`.

    `rows` says which row of `codes` holds each variable's states, or -1.
    """
    program = Program(*packed)
    steps, lanes, flat = program.steps, work.shape[1], work.ravel()
    plain = LINEAR if arithmetic == SCALED else arithmetic
    states, scales = np.empty((len(rows), lanes), np.int16), np.empty((3, lanes), np.float64)
    scratch = _scratch(program, ZERO, len(steps), lanes)
    doubtful = 0
    for start in range(first, last, lanes):
        case = min(start, last - lanes)
        for variable in range(len(rows)):
            states[variable, 0] = -1
            if rows[variable] >= 0:
                known, column = states[variable], codes[rows[variable]][case:]
                for lane in range(lanes):
                    known[lane] = column[lane]
        for row in range(len(given)):
            entries, values = work[row], given[row][case:]
            for lane in range(lanes):
                entries[lane] = values[lane]
        for lane in range(lanes):
            scales[0, lane], scales[1, lane], scales[2, lane] = 1.0, 0.0, 1.0
        for at in range(len(steps)):
            _contract(program, steps[at], plain, constants, flat, states, scratch)
            if arithmetic == SCALED:
                _rescale(program, steps[at], work, scales)
        doubtful += read(packed, plain, work, answers, case)
        for lane in range(lanes if arithmetic == SCALED else 0):
            answers[-1, case + lane] += scales[1, lane] + math.log(scales[0, lane])
            if scales[2, lane] < _SAFE and answers[-1, case + lane] < math.log(_SAFE):
                answers[-1, case + lane], doubtful = np.nan, doubtful + 1
    return doubtful


@compiled
def decode(packed: Packed, clusters: int, constants: Floats, work: Floats, states: Codes) -> None:
    """After an inward pass of maxima, fill `states` with their most probable values, from the roots out."""
    program = Program(*packed)
    sizes, members, tables = program.sizes, program.members, program.tables
    for cluster in range(clusters - 1, -1, -1):
        step = program.steps[cluster]
        message = tables[program.operands[step.first + step.inputs]]
        for variable in members[tables[step.scope].first : tables[step.scope].last]:
            if states[variable, 0] < 0:
                best, chosen = -np.inf, 0
                for state in range(sizes[variable]):
                    states[variable, 0] = state
                    run(packed, cluster, cluster + 1, ZERO + MAX, constants, work, states)
                    for entry in range(message.offset, message.offset + message.size):
                        if work[entry, 0] > best:
                            best, chosen = work[entry, 0], state
                states[variable, 0] = chosen
