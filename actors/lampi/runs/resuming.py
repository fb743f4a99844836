"""Carrying on an interrupted run so that it gives the results of an unbroken one."""

import bisect
import contextlib
import math
from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn

from lampi.errors import InputError, listed
from lampi.results.result import Result
from lampi.results.wording import jsonable
from lampi.runs.identity import Identity, changes, is_same
from lampi.runs.setup import Setup
from lampi.sensing.frame import Frame
from lampi.sensing.row import Row
from lampi.sensing.wiring import Wiring
from lampi.sources.recorded import row_of
from lampi.store.reader import TraceReader

_ROUNDING = 1e-6


class Earlier:
    """The trace that a run carries on. Making one refuses a trace that is known to be of another run.

    What the identities leave in doubt is compared with the trace, frame by frame, before anything is added
    to it. If only the source is in doubt, as an array is, its frames must give the same thumbnails. If more
    is in doubt, or there are no thumbnails, they are also measured again and must give the same values.
    """

    def __init__(self, trace: TraceReader, identity: Identity, setup: Setup, wiring: Wiring) -> None:
        self.trace = trace
        if changed := changes(trace.identity, identity):
            self._refuse(f"this run differs in its {listed(changed, 7)}")
        self.is_proven = is_same(trace.identity, identity)
        but_for_source = ({**each, "source": "any"} for each in (trace.identity, identity))
        trusts_values = self.is_proven or (setup.thumbnails and is_same(*but_for_source))
        # A thumbnail cannot vouch for boxes. Plugins that are paced, or take beliefs or objects in
        # pictures, need all the frames.
        is_replayable = self.is_proven and all(plugin.needs_no_picture for plugin in wiring.over_objects)
        self.skips_reasoning = not (wiring.informed or wiring.paces) and (
            is_replayable if trace.model.objects else trusts_values
        )
        """Whether the run can go on from the last result, without working out the earlier ones again."""
        self.first_to_measure = _warm_up_from(trace, wiring, setup.stills) if self.skips_reasoning else 0
        self.first_to_read = self.first_to_measure if self.is_proven else 0
        self._unchecked = iter(() if self.is_proven else trace)
        self._next = next(self._unchecked, None)

    @property
    def is_confirmed(self) -> bool:
        """Whether no frame of the trace remains to be compared."""
        return self._next is None

    def rows_of_objects(self, wiring: Wiring) -> Iterator[Row]:
        """The recorded boxes, from which association finds its way to where it was."""
        for result in self.trace:
            if result.crowd:
                yield row_of(
                    result.crowd.values, wiring.choosers, time=result.time, cut=result.elapsed is None
                )

    def confirm(self, frame: Frame, result: Result | None) -> Result:
        """Compare a frame and any new result with the next result in the trace, and return that one."""
        stored = self._next
        assert stored is not None
        if stored.frame != frame.index or not self.trace.thumbnail_fits(
            stored, frame, exactly=result is None
        ):
            self._refuse(f"this run differs in its source, whose frame {stored.frame} is another picture")
        if result and not (
            _is_close(_measured(stored), _measured(result)) or _timed_out(stored) or _timed_out(result)
        ):
            self._refuse(
                f"frame {stored.frame} now gives other values, so this run differs in its source, "
                "its evidence, its plugins' code or their data files"
            )
        self._next = next(self._unchecked, None)
        return stored

    def confirm_end(self) -> None:
        if self._next:
            self._refuse(f"this run differs in its source, which has no frame {self._next.frame}")

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(f"cannot resume {self.trace.path}: {reason}")


def open_earlier(
    setup: Setup, identity: Identity, wiring: Wiring, files: contextlib.ExitStack
) -> Earlier | None:
    """The trace to carry on, if there is one yet. `files` closes it."""
    if setup.trace is None or setup.overwrite:
        raise InputError("resuming carries on a trace: name one, and do not ask to overwrite it")
    if not (Path(setup.trace).exists() and Path(setup.trace).stat().st_size):
        return None
    return Earlier(files.enter_context(TraceReader(setup.trace)), identity, setup, wiring)


def _measured(result: Result) -> Any:
    objects = result.crowd and [result.crowd.values.ids, result.crowd.values.corners]
    return jsonable([result.time, result.values, result.findings, objects])


def _timed_out(result: Result) -> bool:
    return any(event.kind == "timeout" for event in result.events)


def _is_close(old: Any, new: Any) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_is_close(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_is_close, old, new))
    if isinstance(old, float):
        return isinstance(new, Real) and math.isclose(old, new, rel_tol=_ROUNDING, abs_tol=_ROUNDING**2)
    return bool(old == new)


def _warm_up_from(trace: TraceReader, wiring: Wiring, stills: bool) -> int:
    """The first frame that the plugins, and the features that look back, need to see again."""
    if not (frames := trace.frames):
        return 0
    if stills:
        return frames[-1]
    memories = [plugin.frames_remembered for plugin in wiring.extractors if not plugin.signature.objects]
    if None in memories:
        return 0
    # One plugin may feed another, so the frames that they look back add up.
    seconds = sum(feature.seconds_back for feature in wiring.features)
    count = sum(filter(None, memories)) + sum(feature.frames_back for feature in wiring.features)
    at = len(frames) - 1 - count
    if seconds:
        then = trace[frames[max(at, 0)]].time - 2 * seconds
        at = bisect.bisect_left(frames, then, key=lambda frame: trace[frame].time) - 1 - count
    return frames[at - 1] if at > 1 else 0
