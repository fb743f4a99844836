"""One source is one task, for local processes or a Dask cluster. A task that fails harms no other."""

import collections
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any, TypeVar

import attrs
import cv2

from lampi.errors import InputError, LampiError
from lampi.formats import toml
from lampi.network import Network
from lampi.runs import registry
from lampi.runs.scenario import Scenario
from lampi.sensing.registry import describe_failure
from lampi.sensing.wiring import Settings

T = TypeVar("T")

_LOCAL_ATTEMPTS = 2
_CONNECT_SECONDS = 10


@attrs.frozen
class Failed:
    """Stands for the result of a task that raised, or whose process kept dying."""

    reason: str


@attrs.frozen
class _Reloadable:
    """A scenario as another process, or machine, can make it again."""

    reference: str
    network: str
    settings: Settings

    def load(self) -> Scenario:
        network = Network.of(toml.loads(self.network))
        return attrs.evolve(registry.scenario(self.reference), network=network, settings=self.settings)


def run_tasks(
    scenario: Scenario,
    tasks: Sequence[Callable[[Scenario], T]],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[int, T | Failed]]:
    """Call each task with the scenario, in other processes: its position and result, as each finishes.

    A task whose process dies is run again, so it must be safe to repeat. A cluster's workers have their
    own working folder, so paths must be absolute. Leaving the loop early stops local workers at once.
    """
    if workers is not None and (scheduler or workers < 1):
        raise InputError("give either a number of local workers, from 1 up, or the address of a scheduler")
    portable: Scenario | _Reloadable = attrs.evolve(scenario)  # without what it has cached
    if scenario.reference:
        portable = _Reloadable(scenario.reference, toml.dumps(scenario.model), scenario.settings)
    calls = [(task, portable) for task in tasks]
    return _on_cluster(calls, scheduler) if scheduler else _on_processes(calls, workers)


def _attempt(task: Callable[[Scenario], T], scenario: Scenario | _Reloadable) -> T | Failed:
    try:
        return task(scenario if isinstance(scenario, Scenario) else scenario.load())
    except (Exception, SystemExit) as error:
        return _failed(error)


def _failed(error: BaseException) -> Failed:
    return Failed(str(error) if isinstance(error, LampiError) else describe_failure(error))


def _on_processes(tasks: Sequence[tuple[Any, ...]], workers: int | None) -> Iterator[tuple[int, Any]]:
    import loky  # unlike multiprocessing, it does not run the user's main script again

    count = min(workers or loky.cpu_count(), len(tasks))
    places: dict[Any, int] = {}

    def start(place: int) -> Any:  # a pool for each process, since a death breaks its whole pool
        pool = loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(), place, count))
        places[pool] = place
        return pool

    waiting = collections.deque(range(len(tasks)))
    attempts: collections.Counter[int] = collections.Counter()
    idle = [start(place) for place in range(count)]
    busy: dict[futures.Future[Any], tuple[int, Any]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                at, pool = waiting.popleft(), idle.pop()
                attempts[at] += 1
                busy[pool.submit(_attempt, *tasks[at])] = at, pool
            future = futures.wait(busy, return_when=futures.FIRST_COMPLETED).done.pop()
            (at, pool), error = busy.pop(future), future.exception()
            died = isinstance(error, futures.BrokenExecutor)
            idle.append(start(places.pop(pool)) if died else pool)
            if died and attempts[at] < _LOCAL_ATTEMPTS:
                waiting.appendleft(at)
            elif died:
                yield at, Failed("the process that worked on it died, twice")
            else:
                yield at, _failed(error) if error else future.result()
    finally:
        for pool in [*idle, *(pool for _, pool in busy.values())]:
            pool.shutdown(kill_workers=True)


def _serve(parent: int, place: int, count: int) -> None:
    """Leave Ctrl-C to the parent, and end with it: an orphan would go on writing under the next run."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    if hasattr(os, "sched_setaffinity"):
        # Otherwise each worker's libraries start a thread for every core, and the workers fight over them.
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, share := cores[place % len(cores) :: count])
        cv2.setNumThreads(len(share))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, name="lampi parent watch", daemon=True).start()


def _on_cluster(tasks: Sequence[tuple[Any, ...]], scheduler: str) -> Iterator[tuple[int, Any]]:
    try:
        import distributed
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        distributed.comm.addressing.get_address_host_port(scheduler)  # a client hangs on a malformed address
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
    with client:
        positions = {client.submit(_attempt, *task, pure=False): at for at, task in enumerate(tasks)}
        for future in distributed.as_completed(positions, loop=client.loop):
            try:
                outcome = future.result()
            except (Exception, futures.CancelledError) as error:
                outcome = _failed(error)
            yield positions.pop(future), outcome
