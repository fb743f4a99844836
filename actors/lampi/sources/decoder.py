"""Decoding a video stream so that every frame keeps its number and time, whatever is lost before it."""

import contextlib
import heapq
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import av

_PROGRESSIVE = (0, 1)  # field orders: unknown and progressive
_MOST_HELD_PACKETS = 1000


def packets_of(stream: Any) -> Iterator[Any]:
    """The packets up to the first error. The caller finds out from their times if they end early."""
    with contextlib.suppress(av.FFmpegError):
        yield from (packet for packet in stream.container.demux(stream) if packet.size)


class Decoder:
    """Pairs pictures with the timestamps of the packets, so that a picture that is lost leaves a gap."""

    def __init__(self, stream: Any, rate: float) -> None:
        self._stream, self._codec = stream, stream.codec_context
        self._tick, self._period = float(stream.time_base), 1 / rate
        self._awaited: list[tuple[float, bool]] = []  # a heap of stamps, and whether each is a keyframe's
        self._origin: float | None = None
        self._time = -self._period
        self._keyframe_lost = False
        self.reached = 0.0
        """How many seconds of video the packets read so far cover."""
        layout = stream.container.format
        # AVI and bare streams stamp packets in decoding order, but B-frames are shown in another order.
        unstamped = av.format.Flags.no_timestamps.value & layout.flags or layout.name in ("avi", "mpeg")
        self._stamps_in_order = not (unstamped and self._codec.has_b_frames)
        # Interlaced video may have a packet for each field, and VP8 has packets that are never shown.
        whole = self._codec.field_order in _PROGRESSIVE and self._codec.name != "vp8"
        may_restart_clock = av.format.Flags.ts_discont.value & layout.flags
        self._packet_per_picture = self._stamps_in_order and whole and not may_restart_clock

    def pictures(self, is_early: Callable[[int, float], bool]) -> Iterator[tuple[float, Any]]:
        """Yield each frame's time and picture. The picture is None if it is damaged.

        It may also be None where `is_early(index, time)` says that the frame comes before those wanted.
        """
        packets = self._awaiting()
        if self._packet_per_picture:
            packets = self._from_keyframe(packets, is_early)
        for packet in itertools.chain(packets, [None]):
            try:
                pictures = self._codec.decode(packet)
            except av.FFmpegError:
                pictures = []
                if not self._packet_per_picture:
                    yield self._next(None)
            for picture in pictures:
                yield from self._up_to(picture)
        while self._awaited and self._packet_per_picture:
            yield self._next(None)

    def _awaiting(self) -> Iterator[Any]:
        """Yield the packets, and note the timestamp of each as one whose picture is awaited."""
        start, end = None, 0.0
        for packet in packets_of(self._stream):
            stamp = packet.pts if self._stamps_in_order else packet.dts
            time = end if stamp is None else stamp * self._tick
            if not packet.is_discard:
                if self._packet_per_picture or not self._stamps_in_order:
                    heapq.heappush(self._awaited, (time, packet.is_keyframe and self._packet_per_picture))
                start = time if start is None else min(start, time)
                end = time + ((packet.duration or 0) * self._tick or self._period)
                self.reached = max(self.reached, end - start)
            if not (packet.is_corrupt and self._packet_per_picture):
                yield packet

    def _from_keyframe(self, packets: Iterator[Any], is_early: Callable[[int, float], bool]) -> Iterator[Any]:
        """Leave out packets that no wanted frame depends on. Counting them keeps frame numbers exact."""
        before: list[Any] = []  # frames just ahead of a keyframe may depend on the keyframe before it
        latest: list[Any] = []
        for packet in packets:
            if packet.is_keyframe:
                before, latest = latest, []
            latest.append(packet)
            if len(latest) > _MOST_HELD_PACKETS or not is_early(len(self._awaited) - 1, self.reached):
                break
        return itertools.chain(before, latest, packets)

    def _up_to(self, picture: Any) -> Iterator[tuple[float, Any]]:
        """The frames that should have been shown before this picture, and then its own."""
        stamp = None if picture.pts is None else picture.pts * self._tick
        if self._packet_per_picture and stamp is not None:
            if not self._awaited or stamp < self._awaited[0][0]:
                return  # it was given up for lost, and has come too late
            while len(self._awaited) > 1 and self._awaited[0][0] < stamp:
                yield self._next(None)
        yield self._next(None if picture.is_corrupt else picture, stamp)

    def _next(self, picture: Any, own_stamp: float | None = None) -> tuple[float, Any]:
        stamp, is_keyframe = heapq.heappop(self._awaited) if self._awaited else (own_stamp, False)
        if stamp is None:
            self._time += self._period
        else:
            if self._origin is None or round(stamp - self._origin, 9) < self._time:
                self._origin = stamp - self._time - self._period  # the first frame, or the clock went back
            self._time = abs(round(stamp - self._origin, 9))
        if is_keyframe:
            self._keyframe_lost = picture is None  # the decoder would build what follows on another scene
        return self._time, None if self._keyframe_lost else picture
