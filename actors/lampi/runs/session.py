"""A scenario that its caller feeds one frame at a time."""

import copy
import math
import threading
from collections.abc import Mapping
from time import monotonic
from typing import Any, Self

import anyio.to_thread
import attrs
from numpy.typing import ArrayLike

from lampi.errors import InputError, LampiError
from lampi.inference.evidence import stated
from lampi.loops.blocking import OwnLoop
from lampi.loops.calls import Calls
from lampi.model.model import Model
from lampi.results.result import Result
from lampi.runs.identity import Identity
from lampi.runs.setup import Setup
from lampi.runs.stages import Stages
from lampi.sensing.frame import Frame
from lampi.sensing.wiring import Wiring
from lampi.sources.pixels import Depth
from lampi.tables.times import read_seconds

Picture = ArrayLike | Frame
Outside = Mapping[str, Any] | None


class Session:
    """Takes one frame at a time, as in a robot's control loop.

    Call `step` in a `with` block. In an `async with` block call `astep`, and the tasks run in your own loop.
    """

    def __init__(self, name: str, model: Model, wiring: Wiring, setup: Setup, identity: Identity) -> None:
        self._stages = Stages(model, wiring, setup, {"scenario": name, "source": "steps"}, identity)
        self.summary = self._stages.summary
        self._model, self._setup = model, setup
        self._started, self._latest_time, self._depth = monotonic(), -math.inf, Depth(None)
        self._own_loop: OwnLoop | None = None
        self._callers_loop: Calls | None = None
        self._block = self._stages.running()
        self._starting = threading.Lock()

    def step(
        self, image: Picture, time: float | None = None, evidence: Outside = None, cut: bool = False
    ) -> Result:
        """Beliefs and advice for the next picture: grey, or blue, green and red as OpenCV gives them.

        `time` is in seconds; by default a Frame's own, or else the clock's. `evidence` gives findings
        from outside the picture, which take the place of a plugin's. `cut` forgets the frames before.
        A step that is refused changes nothing.
        """
        return self._loop().call(self._step, image, time, evidence, cut)

    async def astep(
        self, image: Picture, time: float | None = None, evidence: Outside = None, cut: bool = False
    ) -> Result:
        """`step` for async callers. A step that has begun is finished even if it is cancelled."""
        if self._callers_loop is None:
            return await anyio.to_thread.run_sync(self.step, image, time, evidence, cut)
        return await self._callers_loop.call(self._step, image, time, evidence, cut)

    def _loop(self) -> OwnLoop:
        with self._starting:
            if self._stages.closed:
                raise LampiError("this session has ended; call step() inside its `with` block")
            if self._callers_loop:
                raise LampiError("inside `async with`, call `await astep(...)` in place of step()")
            if self._own_loop is None:
                self._own_loop = OwnLoop(self._setup.backend)
                self._own_loop.enter(self._block)
            return self._own_loop

    async def _step(self, image: Picture, time: float | None, evidence: Outside, cut: bool) -> Result:
        read = {name: self._model.nodes[name].finding(value) for name, value in stated(evidence)}
        outside = {name: finding for name, finding in read.items() if finding is not None}
        await self._stages.recorder.wait_for_disk()
        frame = self._frame(image, time, cut)
        result = await self._stages.judge(await self._stages.sense(frame, outside))
        self._stages.recorder.add(result, frame)
        return result

    def _frame(self, image: Picture, time: float | None, cut: bool) -> Frame:
        if time is None:
            time = image.time if isinstance(image, Frame) else monotonic() - self._started
        time = read_seconds(time)
        # A copy, since a camera driver may refill its buffer while a plugin still remembers it.
        frame = image if isinstance(image, Frame) else self._depth.frame(copy.copy(image))
        frame = attrs.evolve(frame, index=self.summary.frames, time=time, cut=cut or frame.cut)
        if time < self._latest_time and not (frame.cut or self._setup.stills):
            raise InputError(
                f"time went back from {self._latest_time} to {time}; pass cut=True to start afresh"
            )
        self._latest_time = time
        return frame

    def close(self, error: BaseException | None = None) -> None:
        try:
            if self._own_loop:
                self._own_loop.close()
        finally:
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
