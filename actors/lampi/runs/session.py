"""A scenario that its caller feeds one frame at a time."""

import contextlib
import copy
import functools
import math
import threading
from collections.abc import AsyncIterator, Iterable, Mapping
from time import monotonic
from typing import Any, Self

import anyio.to_thread
import attrs
from numpy.typing import ArrayLike

from lampi.errors import InputError, LampiError, listed
from lampi.inference.evidence import stated
from lampi.loops.blocking import OwnLoop
from lampi.loops.calls import Calls
from lampi.loops.nursery import Nursery, open_nursery
from lampi.model.model import Model
from lampi.model.objects import scored_detectors
from lampi.results.result import Result
from lampi.runs.identity import Identity
from lampi.runs.objects import ScoreRanges
from lampi.runs.setup import Setup
from lampi.runs.stages import Stages
from lampi.runs.summary import Summary
from lampi.sensing.boxes import detections_of, score_range
from lampi.sensing.frame import Frame
from lampi.sensing.wiring import Wiring
from lampi.sources.pixels import Depth
from lampi.sources.reading import Reading
from lampi.tables.times import read_seconds

Picture = ArrayLike | Frame | None
Outside = Mapping[str, Any] | None

_SIZE_FOR_FRACTIONS = (1280, 720)


class Session:
    """Takes one frame at a time, as in a robot's control loop.

    Call `step` in a `with` block. In an `async with` block call `astep`, and the tasks run in your own loop.
    """

    def __init__(
        self,
        name: str,
        model: Model,
        wiring: Wiring,
        setup: Setup,
        identity: Identity,
        detectors: Iterable[str] = (),
        reading: Reading = Reading(),
    ) -> None:
        about = {"scenario": name, "source": "steps"}
        self._open = functools.partial(Stages, model, wiring, setup, about, identity, live=True)
        self._model, self._setup, self._size, self._fps = model, setup, reading.size, reading.fps
        self._detectors: ScoreRanges = dict.fromkeys(detectors, (0.0, 1.0))
        # The network gets a leaf for each detector, so unless they are known it waits for the first step.
        is_ready = not model.objects or self._detectors or wiring.choosers
        self._stages = self._open(detectors=self._detectors) if is_ready else None
        self._started, self._latest_time, self._depth = monotonic(), -math.inf, Depth(None)
        self._own_loop: OwnLoop | None = None
        self._callers_loop: Calls | None = None
        self._block = self._running()
        self._starting, self._has_tasks, self._closed = threading.Lock(), False, False

    @property
    def summary(self) -> Summary:
        return self._stages.summary if self._stages else Summary()

    def step(
        self,
        image: Picture = None,
        time: float | None = None,
        evidence: Outside = None,
        cut: bool = False,
        *,
        detections: Any = None,
    ) -> Result:
        """Beliefs and advice for the next picture: grey, or blue, green and red as OpenCV gives them.

        `time` is in seconds; by default that of the session's `fps`, a Frame's own, or else the clock's.
        `evidence` gives findings from outside the picture, in place of a plugin's.
        `cut` forgets the frames before.
        `detections` are a detector's boxes, or several detectors' by name; they need no picture.
        A step that is refused changes nothing.
        """
        return self._loop().call(self._step, image, time, evidence, cut, detections)

    async def astep(
        self,
        image: Picture = None,
        time: float | None = None,
        evidence: Outside = None,
        cut: bool = False,
        *,
        detections: Any = None,
    ) -> Result:
        """`step` for async callers. A step that has begun is finished even if it is cancelled."""
        if self._callers_loop is None:
            step = functools.partial(self.step, image, time, evidence, cut, detections=detections)
            return await anyio.to_thread.run_sync(step)
        return await self._callers_loop.call(self._step, image, time, evidence, cut, detections)

    @contextlib.asynccontextmanager
    async def _running(self) -> AsyncIterator[Nursery]:
        async with open_nursery() as self._nursery:
            yield self._nursery

    def _loop(self) -> OwnLoop:
        with self._starting:
            if self._closed:
                raise LampiError("this session has ended; call step() inside its `with` block")
            if self._callers_loop:
                raise LampiError("inside `async with`, call `await astep(...)` in place of step()")
            if self._own_loop is None:
                self._own_loop = OwnLoop(self._setup.backend)
                self._own_loop.enter(self._block)
            return self._own_loop

    async def _step(
        self, image: Picture, time: float | None, evidence: Outside, cut: bool, detections: Any
    ) -> Result:
        nodes = (self._stages.model if self._stages else self._model).nodes
        read = {name: nodes[name].finding(value) for name, value in stated(evidence)}
        outside = {name: finding for name, finding in read.items() if finding is not None}
        frame = self._frame(image, time, cut, detections)
        stages = await self._stages_for(frame)
        await stages.recorder.wait_for_disk()
        self._latest_time = frame.time
        result = await stages.judge(await stages.sense(frame, outside))
        stages.recorder.add(result, frame)
        return result

    async def _stages_for(self, frame: Frame) -> Stages:
        if self._stages is None:
            given = {name: score_range(boxes.scores) for name, boxes in frame.detections.items()}
            if not given:
                raise InputError("the scenario tracks objects, so give `detections=`, or give it a detector")
            expected = scored_detectors(self._model)  # those may yet come, unless these are others altogether
            given = (dict.fromkeys(expected, (0.0, 1.0)) if expected & given.keys() else {}) | given
            self._stages = await anyio.to_thread.run_sync(lambda: self._open(detectors=given))
            self._detectors = given
        if strangers := sorted(frame.detections.keys() - self._detectors.keys()):
            raise InputError(
                f"this session does not expect the boxes of {listed(strangers)}; name all the detectors in "
                "start(detectors=[...])"
                if self._model.objects
                else "this scenario tracks no objects, so it has no use for detections"
            )
        if not self._has_tasks:
            self._stages.start_tasks(self._nursery)
            self._has_tasks = True
        return self._stages

    def _frame(self, image: Picture, time: float | None, cut: bool, detections: Any) -> Frame:
        if hasattr(image, "xyxy") and detections is None:
            image, detections = None, image
        if time is None and self._fps:
            time = self.summary.frames / self._fps
        elif time is None:  # in whole milliseconds the gaps recur, and their transitions are kept
            time = image.time if isinstance(image, Frame) else round(monotonic() - self._started, 3)
        time = read_seconds(time)
        fields: dict[str, Any] = {"index": self.summary.frames, "time": time, "cut": bool(cut)}
        if isinstance(image, Frame):
            fields["cut"] |= image.cut
            frame = attrs.evolve(image, **fields)
        elif image is not None:  # a copy, since a camera driver may refill what a plugin still remembers
            frame = self._depth.frame(copy.copy(image), **fields)
        elif detections is None:
            raise InputError("a step needs a picture, or detections")
        else:
            frame = Frame.blank(*self._size or _SIZE_FOR_FRACTIONS, **fields)
        if detections is not None:
            size = self._size if image is None else frame.size
            frame = attrs.evolve(frame, detections=detections_of(detections, size))
        if time < self._latest_time and not (frame.cut or self._setup.stills):
            raise InputError(
                f"time went back from {self._latest_time} to {time}; pass cut=True to start afresh"
            )
        return frame

    def close(self, error: BaseException | None = None) -> None:
        self._closed = True
        try:
            if self._own_loop:
                self._own_loop.close()
        finally:
            if self._stages:
                self._stages.close(error, for_good=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(error)

    async def __aenter__(self) -> Self:
        self._callers_loop = Calls(await self._block.__aenter__())
        return self

    async def __aexit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        try:
            await self._block.__aexit__(kind, error, traceback)
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self.close, error)
