"""Video files, decoded by FFmpeg through PyAV."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import av
from numpy.typing import NDArray

from lampi.errors import InputError, about
from lampi.sensing.frame import Frame
from lampi.sources.converter import Converter, refuse_hdr
from lampi.sources.decoder import Decoder, packets_of
from lampi.sources.pixels import MOST_PIXELS, MOST_SAMPLED, Depth
from lampi.sources.source import DEFAULT_FPS, Recording, Skipped, Span

# Left to itself, FFmpeg also plays text files, and follows playlists to other files and hosts.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,h264,hevc,m4v,mjpeg,flv,asf,ogg,mxf,dv,nut,ivf,yuv4mpegpipe"
)
# PyAV 18 fails on tags that are not UTF-8 unless it is given this argument, which 19 no longer has.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_LIMITS = {"max_pixels": str(MOST_PIXELS)}
_SHORTFALL = 2.5  # an undamaged video may be this many frames shorter than its header says


class Video(Recording):
    """Frames at their own timestamps, counted from the first, or at `fps` if that is given."""

    def __init__(self, path: Path, span: Span, fps: float | None, bit_depth: int | None) -> None:
        self._path, self._fps = path, fps
        with self._opened() as stream:
            self._rate = float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)
            self._duration = _stated_duration(stream)
            count = round(self._duration * float(stream.average_rate or self._rate))
        span = span.at_rate(fps or self._rate)
        self._depth = Depth(bit_depth, self._samples())
        super().__init__(path.name, span, len(span.indices(count, fps or self._rate)) or None)

    def _frames(self) -> Iterator[Frame | Skipped]:
        frames = self._decoded(self._is_early)
        first = next(frames, None)
        if isinstance(first, Skipped) and self._is_early(0, 0.0):
            # Some streams, such as those with intra refresh, take longer than a keyframe to recover.
            yield from self._decoded(lambda index, time: False)
        elif first:
            yield first
            yield from frames

    def _decoded(self, is_early: Callable[[int, float], bool]) -> Iterator[Frame | Skipped]:
        with self._opened() as stream:
            decoder, converter = Decoder(stream, self._rate), Converter(stream)
            index = -1
            for index, (stamped, picture) in enumerate(decoder.pictures(is_early)):
                time = self._time(index, stamped)
                if self._closed.is_set() or self._span.is_past(index, time):
                    return
                if not self._span.takes(index, time):
                    continue
                if picture is None:
                    yield Skipped(index, self.name, "the frame is damaged")
                else:
                    yield self._depth.frame(
                        converter.pixels(picture), index=index, time=time, source=self.name
                    )
            if decoder.reached + _SHORTFALL / self._rate < self._duration:
                ending = f"the video ends at {decoder.reached:.2f} s of a stated {self._duration:.2f} s"
                yield Skipped(index + 1, self.name, ending)

    def _time(self, index: int, time: float) -> float:
        return index / self._fps if self._fps else time

    def _is_early(self, index: int, time: float) -> bool:
        return self._span.is_before(index, self._time(index, time))

    def _samples(self) -> Iterator[NDArray[Any]]:
        """Keyframes from all through the video, to find how many bits of its 16-bit pixels are used."""
        with self._opened() as stream:
            stream.codec_context.thread_count = 1  # so that each packet gives its picture at once
            converter, due = Converter(stream), 0.0
            for index, packet in enumerate(packets_of(stream)):
                if packet.is_keyframe and index >= due:
                    due = index + self._duration * self._rate / MOST_SAMPLED
                    with contextlib.suppress(av.FFmpegError):
                        yield from map(converter.pixels, stream.decode(packet))

    def _container(self) -> Any:
        return open_file(f"file:{self._path}")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        with about(f"cannot read {self._path}"), self._container() as container:
            yield video_in(container)


def open_container(place: Any, options: Mapping[str, str], timeout: float | None = None) -> Any:
    return av.open(
        place, "r", options=_LIMITS, container_options=dict(options), timeout=timeout, **_ANY_METADATA
    )


def open_file(file: Any) -> Any:
    """Open a local video in a way that cannot reach the network."""
    try:
        return open_container(file, {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"})
    except av.FFmpegError as error:
        not_video = "it is not a video, or was cut short before its index"
        raise InputError(error.strerror if isinstance(error, OSError) else not_video) from None


def video_in(container: Any) -> Any:
    """The container's video stream, with its decoder ready."""
    stream = container.streams.best("video")
    codec = stream and stream.codec_context
    if codec is None or stream.disposition.attached_pic in stream.disposition:
        raise InputError("it has no video that can be decoded")
    if not 0 < codec.width * codec.height <= MOST_PIXELS:  # FFmpeg gives 0 for a size that it refuses
        raise InputError(f"its frames are damaged, or over the limit of {MOST_PIXELS:,} pixels")
    refuse_hdr(codec.color_trc)
    codec.thread_type = "AUTO"
    # Unlike the others, the JPEG decoder does not mark a picture that it could only partly decode.
    codec.options = _LIMITS | ({"err_detect": "explode"} if codec.name == "mjpeg" else {})
    return stream


def _stated_duration(stream: Any) -> float:
    """The seconds that the header claims, or 0."""
    container = stream.container
    if container.format.name == "avi":
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    with contextlib.suppress(KeyError, ValueError):  # Matroska gives the time of the end, as a tag
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - float((stream.start_time or 0) * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0
