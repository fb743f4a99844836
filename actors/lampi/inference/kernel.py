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

Each kernel that holds `_contract` takes seconds to compile, so `run` and `read` are parts of the one `sweep`.
"""

import math
from typing import Any

import numpy as np

from lampi.inference.arrays import Codes, Ints, Packed, Program
from lampi.inference.pointers import Pointer, pointer
from lampi.jit import compiled, helper, inlined
from lampi.model.table import Floats

LINEAR, LOG, MAX, SCALED = range(4)
"""The kinds of arithmetic. LINEAR sums products, LOG does the same in logarithms, and MAX takes the largest
product in logarithms. SCALED, which only `sweep` takes, is LINEAR with each message rescaled."""

BLOCK = 512
_MOST_SCRATCH = 2**18
_SAFE = 1e-270
# The layouts. A block meets a table in stretches, whose starts an index lists. A stretch is one and the same
# entry, or a run of adjacent entries. Where those are too short to pay, the index lists every entry.
_SAME, _RUN, _SCATTERED = range(3)
_SHORTEST_STRETCH, _SHORTEST_SUM = 12, 3
# An operand's walk: where the block starts in its table, its layout, and the stretches' number and length.
_START, _LAYOUT, _STRETCHES, _LENGTH = range(4)
# Each lane has scales: the divisors of its inward messages, as a product and a logarithm, and the smallest
# of the entries that need to be accurate.
_PRODUCT, _LOGARITHM, _LEAST = range(3)
_NO_ROWS, _NO_CODES, _NO_CONSTANTS = np.empty(0, np.int64), np.empty((0, 0), np.int16), np.empty(0)
_NO_CASES = np.empty((0, 0))


@helper()
def _multiply(
    arithmetic: int, store: Pointer, walk: Pointer, index: Pointer, row: Pointer, out: Pointer, lost: Pointer
) -> None:
    """Multiply `row` by a block of a table, into `out`. `lost` keeps the rounding errors of logarithms."""
    table, layout, length = pointer(store, walk[_START]), walk[_LAYOUT], walk[_LENGTH]
    for stretch in range(walk[_STRETCHES]):
        entries = pointer(table, 0 if layout == _SCATTERED else index[stretch])
        for j in range(length):
            entry = entries[index[j] if layout == _SCATTERED else j if layout == _RUN else 0]
            if arithmetic == LINEAR:
                out[j] = row[j] * entry
            else:  # Kahan's summation, as there may be thousands of terms
                term = entry - lost[j]
                out[j] = row[j] + term
                lost[j] = (out[j] - row[j]) - term if out[j] > -np.inf else 0.0
        row, out, lost = pointer(row, length), pointer(out, length), pointer(lost, length)


@helper(fastmath={"reassoc"})
def _deposit(
    arithmetic: int, store: Pointer, walk: Pointer, index: Pointer, left: Pointer, right: Pointer
) -> None:
    """Add the product of `left` and `right` to a block of a table or, for MAX, keep the larger."""
    table, layout, length = pointer(store, walk[_START]), walk[_LAYOUT], walk[_LENGTH]
    for stretch in range(walk[_STRETCHES]):
        entries = pointer(table, 0 if layout == _SCATTERED else index[stretch])
        if arithmetic != LINEAR:
            for j in range(length):
                at = index[j] if layout == _SCATTERED else j if layout == _RUN else 0
                old, new = entries[at], left[j] + right[j]
                high, low = (old, new) if old > new else (new, old)
                if arithmetic == LOG and low > high - 40:
                    high += math.log(1 + math.exp(low - high))
                entries[at] = high
        elif layout == _SCATTERED:
            for j in range(length):
                entries[index[j]] += left[j] * right[j]
        elif layout == _RUN:
            for j in range(length):
                entries[j] += left[j] * right[j]
        else:
            total = 0.0
            for j in range(length):
                total += left[j] * right[j]
            entries[0] += total
        left, right = pointer(left, length), pointer(right, length)


@helper()
def _locate(
    table: Any,
    is_output: bool,
    sizes: Pointer,
    members: Pointer,
    states: Pointer,
    lanes: int,
    axes: Pointer,
    rank: int,
    inner: int,
    walk: Pointer,
    strides: Pointer,
    index: Pointer,
) -> None:
    """Fill in an operand's walk, its strides along the axes, and its index. The `inner` axes make a block."""
    stride = 1 if table.constant else lanes
    start = table.offset * stride
    same, run = lanes == 1 or table.constant != 0, lanes == 1 or table.constant == 0
    for lane in range(lanes):
        index[lane] = 0 if table.constant else lane
    for axis in range(rank):
        strides[axis] = 0
    for at in range(table.last - 1, table.first - 1, -1):
        variable = members[at]
        known = pointer(states, variable * lanes)
        if known[0] < 0:
            axis = 0
            while axes[axis] != variable:
                axis += 1
            strides[axis] = stride
        elif lanes == 1:
            start += known[0] * stride
        else:
            for lane in range(lanes):
                index[lane] += known[lane] * np.int32(stride)
            same = run = False
        stride *= sizes[variable]
    length, axis = lanes, 0
    while axis < inner and ((same and strides[axis] == 0) or (run and strides[axis] == length)):
        same, run = strides[axis] == 0, strides[axis] != 0
        length, axis = length * sizes[axes[axis]], axis + 1
    shortest = _SHORTEST_SUM if same and is_output else _SHORTEST_STRETCH
    is_scattered = not (same or run) or (axis < inner and length < shortest)
    listed = lanes if is_scattered else 1
    for outer in range(0 if is_scattered else axis, inner):
        stride, size, further = strides[outer], sizes[axes[outer]], pointer(index, listed)
        for j in range(listed * (size - 1)):
            further[j] = index[j] + stride
        listed *= size
    walk[_START], walk[_LAYOUT] = start, _SCATTERED if is_scattered else _SAME if same else _RUN
    walk[_STRETCHES], walk[_LENGTH] = (1, listed) if is_scattered else (listed, length)


@inlined
def _contract(
    program: Program, step: Any, arithmetic: int, constants: Floats, work: Floats, states: Codes, scratch: Any
) -> None:
    """Sum the product of a step's inputs onto its outputs.

    The reply to a child's message leaves that message out of the product. Products of the inputs before
    and after each one give all the replies in linear time, and without dividing.
    """
    sizes, members, tables = pointer(program.sizes, 0), pointer(program.members, 0), program.tables
    operands, known, flat = pointer(program.operands, step.first), pointer(states, 0), pointer(work, 0)
    rows, index, strides, walks = scratch
    lanes, inputs, count = work.shape[1], step.inputs, step.inputs + step.outputs
    axes, counter = pointer(strides, count), pointer(strides, count + 1)
    ones, lost = pointer(rows, 0), pointer(rows, inputs + 3)

    scope, rank, inner, width = tables[step.scope], 0, 0, lanes
    for at in range(scope.last - 1, scope.first - 1, -1):
        variable = members[at]
        if known[variable * lanes] < 0:
            if inner == rank and width * sizes[variable] <= index.shape[1]:
                inner, width = inner + 1, width * sizes[variable]
            axes[rank], counter[rank] = variable, 0
            rank += 1
    for k in range(count):
        table = tables[operands[k]]
        walk, own_strides, own_index = pointer(walks, k), pointer(strides, k), pointer(index, k)
        _locate(
            table, k >= inputs, sizes, members, known, lanes, axes, rank, inner, walk, own_strides, own_index
        )
        if k >= inputs:
            entries = pointer(work, table.offset)
            for j in range(table.size * lanes):
                entries[j] = 0.0 if arithmetic == LINEAR else -np.inf
    for j in range(width):
        ones[j], lost[j] = 1.0 if arithmetic == LINEAR else 0.0, 0.0

    stale = 0  # row k is the product of the first k inputs, and holds until one of them moves
    while True:
        for k in range(stale, inputs - (step.replies == step.outputs)):
            store = pointer(constants, 0) if tables[operands[k]].constant else flat
            before, product = pointer(rows, k), pointer(rows, k + 1)
            _multiply(arithmetic, store, pointer(walks, k), pointer(index, k), before, product, lost)
        after = ones
        for out in range(count - 1, inputs - 1, -1):
            k = min(out - step.replies, inputs)
            _deposit(arithmetic, flat, pointer(walks, out), pointer(index, out), pointer(rows, k), after)
            if k < inputs < out:
                product = pointer(rows, inputs + 1 + k % 2)
                _multiply(arithmetic, flat, pointer(walks, k), pointer(index, k), after, product, lost)
                after = product

        axis, stale = inner, inputs
        while axis < rank:
            counter[axis] += 1
            wraps = counter[axis] == sizes[axes[axis]]
            move = 1 - counter[axis] if wraps else 1
            for k in range(count):
                stride = pointer(strides, k)[axis]
                pointer(walks, k)[_START] += move * stride
                if k < stale and stride:
                    stale = k
            if not wraps:
                break
            counter[axis] = 0
            axis += 1
        if axis == rank:
            return


@inlined
def _scratch(program: Program, first: int, last: int, lanes: int) -> Any:
    count, rank, size = 1, 1, 1
    for at in range(first, last):
        step = program.steps[at]
        scope = program.tables[step.scope]
        count = max(count, step.inputs + step.outputs)
        rank, size = max(rank, scope.last - scope.first), max(size, scope.size)
    width = (
        lanes if lanes >= BLOCK // 8 else max(lanes, min(size * lanes, min(BLOCK, _MOST_SCRATCH // count)))
    )
    rows = np.empty((count + 3, width + 4), np.float64)  # padded, or all rows would share a cache set
    index, strides = np.empty((count, width), np.uint32), np.empty((count + 2, rank), np.int64)
    return rows, index, strides, np.empty((count, 4), np.int64)


@helper()
def _rescale(
    values: Pointer, size: int, lanes: int, is_message: bool, is_inward: bool, scales: Pointer
) -> None:
    """Bring the largest entry of a message to 1, in each lane. A wanted table only has its accuracy noted."""
    for lane in range(lanes):
        least, most, scale = 1.0, 0.0, pointer(scales, 3 * lane)
        for entry in range(size):
            least, most = min(least, values[entry * lanes + lane]), max(most, values[entry * lanes + lane])
        scale[_LEAST] = min(scale[_LEAST], least if is_message else most)
        if is_message and most >= _SAFE:
            for entry in range(size):
                values[entry * lanes + lane] /= most
            if is_inward:
                scale[_PRODUCT] *= most
                if not 1e-30 < scale[_PRODUCT] < 1e30:
                    scale[_LOGARITHM] += math.log(scale[_PRODUCT])
                    scale[_PRODUCT] = 1.0


@helper()
def _normalise(
    arithmetic: int, values: Pointer, size: int, lanes: int, out: Pointer, cases: int, spare: Pointer
) -> None:
    """Write a table as probabilities into `out`, whose rows have `cases` columns."""
    peak, total = spare, pointer(spare, lanes)
    for lane in range(lanes):
        peak[lane], total[lane] = -np.inf, 0.0
    for entry in range(0 if arithmetic == LINEAR else size):
        for lane in range(lanes):
            peak[lane] = max(peak[lane], values[entry * lanes + lane])
    for entry in range(size):
        for lane in range(lanes):
            value = values[entry * lanes + lane]
            out[entry * cases + lane] = value if arithmetic == LINEAR else math.exp(value - peak[lane])
            total[lane] += out[entry * cases + lane]
    for entry in range(size):
        for lane in range(lanes):
            out[entry * cases + lane] /= total[lane]


@helper()
def _log_evidence(arithmetic: int, totals: Ints, work: Floats, lane: int, scale: Pointer) -> float:
    """It is NaN if underflow may have spoilt the lane's answers."""
    product, logarithm = scale[_PRODUCT], scale[_LOGARITHM]
    for root in totals:
        value = work[root, lane]
        if arithmetic != LINEAR:
            logarithm += value
        elif value < _SAFE:
            logarithm = np.nan
        elif product > 1e-30:
            product *= value
        else:
            product, logarithm = value, logarithm + math.log(product)
    logarithm += math.log(product)
    return np.nan if scale[_LEAST] < _SAFE and logarithm < math.log(_SAFE) else logarithm


@inlined
def _load(rows: Ints, codes: Codes, given: Floats, case: int, states: Codes, work: Floats) -> None:
    """Put the findings of the cases from `case` into the lanes."""
    for variable in range(len(rows)):
        known = pointer(states, variable)
        known[0] = -1
        if rows[variable] >= 0:
            column = pointer(pointer(codes, rows[variable]), case)
            for lane in range(work.shape[1]):
                known[lane] = column[lane]
    for row in range(len(given)):
        entries, values = pointer(work, row), pointer(pointer(given, row), case)
        for lane in range(work.shape[1]):
            entries[lane] = values[lane]


@compiled
def sweep(
    packed: Packed,
    arithmetic: int,
    constants: Floats,
    work: Floats,
    states: Codes,
    first_step: int,
    last_step: int,
    rows: Ints,
    codes: Codes,
    given: Floats,
    answers: Floats,
    first_case: int,
    last_case: int,
) -> int:
    """For as many cases at a time as `work` has lanes: load their findings, take the steps, and answer.

    `rows` says which row of `codes` holds each variable's states, or -1. A case's column of `answers` gets
    the wanted tables, normalised, and then log P(evidence). That is NaN for a case that must be run again in
    logarithms, and the number of those is returned.
    """
    program, lanes, cases = Program(*packed), work.shape[1], answers.shape[1]
    plain, ends = LINEAR if arithmetic == SCALED else arithmetic, program.wanted
    scratch, scales = _scratch(program, first_step, last_step, lanes), np.empty((lanes, 3), np.float64)
    doubtful = 0
    for start in range(first_case, last_case, lanes):
        case = min(start, last_case - lanes)
        _load(rows, codes, given, case, states, work)
        for lane in range(lanes):
            scales[lane, _PRODUCT], scales[lane, _LOGARITHM], scales[lane, _LEAST] = 1.0, 0.0, 1.0
        for at in range(first_step, last_step):
            step = program.steps[at]
            _contract(program, step, plain, constants, work, states, scratch)
            for out in range(step.outputs if arithmetic == SCALED else 0):
                operand = program.operands[step.first + step.inputs + out]
                table, is_inward = program.tables[operand], operand == step.scope - 2
                values, is_message = pointer(work, table.offset), table.offset >= ends[-1]
                _rescale(values, table.size, lanes, is_message, is_inward, pointer(scales, 0))
        if cases:
            for at in range(len(ends) - 1):
                values, size = pointer(work, ends[at]), ends[at + 1] - ends[at]
                belief = pointer(pointer(answers, ends[at] - ends[0]), case)
                _normalise(plain, values, size, lanes, belief, cases, pointer(scratch[0], 0))
            for lane in range(lanes):
                found = _log_evidence(plain, program.totals, work, lane, pointer(scales, lane))
                answers[-1, case + lane] = found
                doubtful += math.isnan(found)
    return doubtful


def run(
    packed: Packed, first: int, last: int, arithmetic: int, constants: Floats, work: Floats, states: Codes
) -> None:
    """Only take the steps from `first` up to `last`."""
    lanes, none = work.shape[1], _NO_CASES
    sweep(packed, arithmetic, constants, work, states, first, last, _NO_ROWS, _NO_CODES, none, none, 0, lanes)


def read(packed: Packed, arithmetic: int, work: Floats, answers: Floats, case: int) -> int:
    """Only answer, from a work array that is solved, into the columns from `case`."""
    no_steps, no_findings = (_NO_CODES, 0, 0), (_NO_ROWS, _NO_CODES, _NO_CASES)
    work, end = np.ascontiguousarray(work), case + work.shape[1]
    return sweep(packed, arithmetic, _NO_CONSTANTS, work, *no_steps, *no_findings, answers, case, end)


@compiled
def decode(packed: Packed, clusters: int, constants: Floats, work: Floats, states: Codes) -> None:
    """After an inward pass of maxima, fill `states` with their most probable values, from the roots out."""
    program = Program(*packed)
    sizes, members, tables = program.sizes, program.members, program.tables
    scratch = _scratch(program, 0, clusters, 1)
    for cluster in range(clusters - 1, -1, -1):
        step = program.steps[cluster]
        message = tables[program.operands[step.first + step.inputs]]
        for variable in members[tables[step.scope].first : tables[step.scope].last]:
            if states[variable, 0] < 0:
                best, chosen = -np.inf, 0
                for state in range(sizes[variable]):
                    states[variable, 0] = state
                    _contract(program, step, MAX, constants, work, states, scratch)
                    for entry in range(message.offset, message.offset + message.size):
                        if work[entry, 0] > best:
                            best, chosen = work[entry, 0], state
                states[variable, 0] = chosen
