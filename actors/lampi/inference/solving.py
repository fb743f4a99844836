"""Following a plan for some cases: the compiled engine, the second try in logarithms, and conditioning."""

import concurrent.futures
import itertools
from collections.abc import Callable, Iterator

import numba
import numpy as np

from lampi.inference import kernel
from lampi.inference.arrays import Codes, Ints
from lampi.inference.factors import Factors, logarithm
from lampi.inference.limits import MEMORY
from lampi.inference.plan import Plan
from lampi.model.table import Floats

Engine = Callable[[Plan, int, Floats, Codes, Floats, Floats], int]
"""Takes (plan, arithmetic, constants, codes, given, answers), and does what `kernel.sweep` does."""

_CACHED_NUMBERS = 2**19
_MOST_UNSCALED = 250  # with more findings than this, their probability is likely to underflow
THREADS: int = numba.config.NUMBA_NUM_THREADS
_WORK_PER_THREAD = 2**18
_CODE = np.dtype(np.int16)


def sweep(
    plan: Plan, arithmetic: int, constants: Floats, codes: Codes, given: Floats, answers: Floats
) -> int:
    """The compiled engine."""
    if answers.shape[1] > 1:
        return _sweep_many(plan, arithmetic, constants, (plan.rows, codes, given, answers))
    rows, steps = plan.rows, len(plan.program.steps)
    work, states = np.empty((plan.space, 1)), np.empty((len(rows), 1), _CODE)
    return kernel.sweep(
        plan.packed, arithmetic, constants, work, states, 0, steps, rows, codes, given, answers, 0, 1
    )


def _sweep_many(
    plan: Plan, arithmetic: int, constants: Floats, job: tuple[Ints, Codes, Floats, Floats]
) -> int:
    """The cases are shared among threads, at most `NUMBA_NUM_THREADS`."""

    def take(first: int, last: int) -> int:
        lanes = min(last - first, kernel.BLOCK, _CACHED_NUMBERS // plan.footprint)
        lanes = lanes if lanes >= 16 else 1  # large tables fill a block by themselves
        work, states = np.empty((plan.space, lanes)), np.empty((len(plan.rows), lanes), _CODE)
        return kernel.sweep(plan.packed, arithmetic, constants, work, states, 0, steps, *job, first, last)

    steps, cases = len(plan.program.steps), job[-1].shape[1]
    worthwhile = int(cases * (plan.tree.work + plan.space)) // _WORK_PER_THREAD
    threads = min(THREADS, cases, worthwhile, MEMORY // (8 * plan.footprint))
    if threads < 2:
        return take(0, cases)
    own, *others = itertools.pairwise(cases * share // threads for share in range(threads + 1))
    with concurrent.futures.ThreadPoolExecutor(len(others)) as pool:
        shares = [pool.submit(take, *share) for share in others]
        return take(*own) + sum(share.result() for share in shares)


def solve(plan: Plan, factors: Factors, codes: Codes, given: Floats, engine: Engine = sweep) -> Floats:
    """A column for each case: the wanted tables, then log P(evidence). An impossible case has zeros and -inf.

    `given` holds the likelihoods, none above 1.
    """
    if plan.cutset and len(codes) <= plan.rows.max():  # the cutset's rows are still to be added
        return _condition(plan, factors, codes, given, engine)
    answers = np.empty((plan.answers, codes.shape[1]))
    scaled = len(codes) + len(given) > _MOST_UNSCALED and engine is sweep
    if engine(plan, kernel.SCALED if scaled else kernel.LINEAR, factors.values, codes, given, answers):
        cases = np.flatnonzero(np.isnan(answers[-1]))
        again = np.empty((plan.answers, len(cases)))
        engine(plan, kernel.LOG, factors.logs, codes.take(cases, 1), logarithm(given.take(cases, 1)), again)
        again[:-1, again[-1] == -np.inf] = 0
        answers[:, cases] = again
    return answers


def _condition(plan: Plan, factors: Factors, codes: Codes, given: Floats, engine: Engine) -> Floats:
    """Cutset conditioning: the mean of the answers for the cutset's states, weighted by their probability."""
    total = np.zeros((plan.answers, codes.shape[1]))
    total[-1] = -np.inf
    for extended in _conditions(plan, codes):
        answers = solve(plan, factors, extended, given, engine)
        total[-1] = np.logaddexp(total[-1], answers[-1])
        share = np.exp(answers[-1] - np.where(total[-1] > -np.inf, total[-1], 0))
        total[:-1] += share * (answers[:-1] - total[:-1])
    return total


def _conditions(plan: Plan, codes: Codes) -> Iterator[Codes]:
    """The codes with more rows for each combination of the cutset's states."""
    for states in itertools.product(*map(range, plan.cutset)):
        yield np.vstack([codes, np.array(states, np.int16)[:, None].repeat(codes.shape[1], axis=1)])


def states_of(plan: Plan, codes: Codes) -> Codes:
    """A row for each variable, as `kernel.run` takes them."""
    states = np.full((len(plan.rows), codes.shape[1]), -1, np.int16)
    states[plan.rows >= 0] = codes[plan.rows[plan.rows >= 0]]
    return states


def maximise(plan: Plan, logs: Floats, codes: Codes, given: Floats) -> tuple[Ints, float]:
    """The most probable state of every variable in one case, and their log probability. All is in logs."""
    clusters, work = len(plan.tree.parents), np.empty((plan.space, 1))
    work[: len(given)] = given
    best, highest = np.zeros((len(plan.rows), 1), np.int16), -np.inf
    for extended in _conditions(plan, codes):
        states = states_of(plan, extended)
        kernel.run(plan.packed, 0, clusters, kernel.MAX, logs, work, states)
        if (value := float(work[plan.program.totals].sum())) > highest:
            kernel.decode(plan.packed, clusters, logs, work, states)
            best, highest = states, value
    return best[:, 0].astype(np.int64), highest
