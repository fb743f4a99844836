"""Cameras and network streams, which are opened again when they drop."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Generator, Iterator
from time import perf_counter, sleep
from typing import Any

import av
import cv2
from numpy.typing import NDArray

from lampi.errors import InputError, LampiError
from lampi.sources.addresses import public_name, stream_address
from lampi.sources.arrays import Arrays
from lampi.sources.converter import Converter
from lampi.sources.decoder import packets_of
from lampi.sources.source import Span
from lampi.sources.video import CONTAINERS, open_container, video_in

Connection = Generator[NDArray[Any] | None, None, None]
"""Yields pictures, and None while there is none. It raises ConnectionError if it drops."""

_CAMERA_PATIENCE = 10.0  # seconds without a frame
_STREAM_PATIENCE = 30.0
_RECONNECT_AFTER = 0.2
_LONGEST_GAP = 2.0  # seconds between frames; a longer one is taken for a break
_POLL_AFTER = 0.01
_SILENT = 0  # OpenCV's LOG_LEVEL_SILENT
_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "rtp", "http", "https", "tcp", "udp")
_STREAM_OPTIONS = {
    "protocol_whitelist": ",".join([*_SCHEMES, "tls", "crypto"]),  # a playlist cannot name a local file
    "format_whitelist": f"{CONTAINERS},rtsp,rtp,hls,mpjpeg",
    "analyzeduration": "500000",  # microseconds; by default the first frame may wait for five seconds
}


class Feed(Arrays):
    """The frames of a camera or stream, timed as they arrive. The first connection is made at once."""

    def __init__(self, source: Any, span: Span, bit_depth: int | None) -> None:
        self._connect: Callable[[], Connection]
        if address := stream_address(source):
            name, self._patience = public_name(address), _STREAM_PATIENCE
            self._connect = functools.partial(_open_stream, address)
        else:
            name, self._patience = f"camera {source}", _CAMERA_PATIENCE
            self._connect = functools.partial(_open_camera, str(source))
        super().__init__(self._pictures(self._connect()), span, None, bit_depth, live=True)
        self.name = name

    def _pictures(self, first: Connection) -> Iterator[NDArray[Any]]:
        connection: Connection | None = first
        latest = perf_counter()
        while not self._closed.is_set():
            with contextlib.suppress(ConnectionError, _CannotConnect):
                with contextlib.closing(connection or self._connect()) as pictures:
                    connected = perf_counter()
                    for picture in pictures:
                        if picture is not None:
                            latest = perf_counter()
                            yield picture
                        elif (
                            self._closed.is_set()
                            or perf_counter() - max(latest, connected) > self._patience / 3
                        ):
                            raise ConnectionError
                return
            if perf_counter() - latest > self._patience:
                raise LampiError(f"{self.name} has sent no frame for {self._patience:g} s")
            connection = None
            self._closed.wait(_RECONNECT_AFTER)


class _CannotConnect(InputError):
    """This is an error at the first attempt. After a drop, it only means that we try again."""


def _open_camera(camera: str) -> Connection:
    level = cv2.utils.logging.setLogLevel(_SILENT)  # otherwise every backend that is tried prints a complaint
    capture = cv2.VideoCapture(int(camera) if camera.isdecimal() else camera)
    cv2.utils.logging.setLogLevel(level)
    if not capture.isOpened():
        raise _CannotConnect(f"cannot open camera {camera}; is it connected, and free?")
    return _captured(capture)


def _captured(capture: cv2.VideoCapture) -> Connection:
    try:
        while True:
            arrived, image = capture.read()
            if not arrived:
                sleep(_POLL_AFTER)
            yield image if arrived else None
    finally:
        capture.release()


def _open_stream(address: str) -> Connection:
    name = public_name(address)
    if address.partition(":")[0] not in _SCHEMES:
        raise InputError(f"cannot open {name}: the address of a stream starts with {', '.join(_SCHEMES)}")
    options = _STREAM_OPTIONS | ({"rtsp_flags": "prefer_tcp"} if address.startswith("rtsp") else {})
    try:
        container = open_container(address, options, timeout=_STREAM_PATIENCE / 3)
    except av.FFmpegError as error:  # its own message holds the whole address
        cause = "it sent no video in time" if isinstance(error, av.ExitError) else error.strerror
    else:
        try:
            return _received(video_in(container), name)
        except InputError as error:
            container.close()
            cause = str(error)
    raise _CannotConnect(f"cannot open {name}: {cause}")


def _received(stream: Any, name: str) -> Connection:
    container, converter = stream.container, Converter(stream)
    duration, is_playlist = (container.duration or 0) / av.time_base, container.format.name == "hls"
    is_recording = duration > 0 or ((container.size or 0) > 0 and not is_playlist)
    stream.codec_context.thread_type = "SLICE"  # a thread per frame would hold frames back
    origin, reached = -math.inf, 0.0
    with container:
        for picture in _decoded(stream):
            # Recordings and playlists arrive in bursts, faster than they are meant to be played.
            if picture and picture.pts is not None and (is_recording or is_playlist):
                reached = float(picture.pts * stream.time_base)
                if abs(origin + reached - perf_counter()) > _LONGEST_GAP:
                    origin = perf_counter() - reached
                sleep(max(origin + reached - perf_counter(), 0))
            yield picture and converter.pixels(picture)
    if not is_recording:
        raise ConnectionError
    if reached + _LONGEST_GAP < duration:  # connecting again would play the recording from its start
        raise LampiError(f"{name} broke off at {reached:.1f} s of a stated {duration:.1f} s")


def _decoded(stream: Any) -> Iterator[Any]:
    """Pictures, and None for each packet that gives no whole one, as those before the first keyframe do."""
    for packet in itertools.chain(packets_of(stream), [None]):
        try:
            pictures = [picture for picture in stream.codec_context.decode(packet) if not picture.is_corrupt]
        except av.FFmpegError:
            pictures = []
        yield from pictures or [None]
