"""Writing pictures as a video."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np
from PIL.Image import Image

_TICKS_PER_SECOND = 90_000
_USUAL_GAP = 0.04  # seconds between pictures whose own times do not advance


def write_video(images: Iterator[tuple[float, Image]], file: BinaryIO, comment: str) -> None:
    """Encode as H.264. Each image comes with its time in seconds, and the video keeps those intervals."""
    first = next(images)
    tick = Fraction(1, _TICKS_PER_SECOND)
    with av.open(file.name, "w", "mp4") as container, ThreadPoolExecutor(1) as encoder:
        container.metadata["comment"] = comment
        stream = container.add_stream("libx264", 25, {"preset": "veryfast", "crf": "20"})
        stream.codec_context.width, stream.codec_context.height = first[1].size
        stream.codec_context.time_base = tick
        clock, before, encoding = -_USUAL_GAP, first[0], None
        for time, image in itertools.chain([first], images):
            clock += time - before if time - before > 2 * tick else _USUAL_GAP
            before = time
            frame = av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")
            frame.pts, frame.time_base = round(clock * _TICKS_PER_SECOND), tick
            container.mux(encoding.result() if encoding else [])
            encoding = encoder.submit(stream.encode, frame)  # while the next picture is drawn
        assert encoding
        container.mux(encoding.result() + stream.encode())
