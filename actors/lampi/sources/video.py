"""Video files, decoded by FFmpeg through PyAV."""

import contextlib
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import av
import cv2
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from lampi.errors import InputError
from lampi.sensing.frame import Frame
from lampi.sources.decoder import Decoder, packets_of
from lampi.sources.pixels import MOST_PIXELS, MOST_SAMPLED, Depth
from lampi.sources.source import DEFAULT_FPS, Recording, Skipped, Span

# Left to itself, FFmpeg also plays text files, and follows playlists to other files and hosts.
_CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,h264,hevc,m4v,mjpeg,flv,asf,ogg,mxf,dv,nut,ivf,yuv4mpegpipe"
)
# PyAV 18 fails on tags that are not UTF-8 unless it is given this argument, which 19 no longer has.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_SHORTFALL = 2.5  # an undamaged video may be this many frames shorter than its header says


class Video(Recording):
    """Frames at their own timestamps, counted from the first, or at `fps` if that is given."""

    def __init__(self, path: Path, span: Span, fps: float | None, bit_depth: int | None) -> None:
        self._path, self._fps = path, fps
        with _opened(path) as stream:
            self._rate = float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)
            self._duration = _stated_duration(stream)
            count = round(self._duration * float(stream.average_rate or self._rate))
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
        with _opened(self._path) as stream:
            decoder, converter = Decoder(stream, self._rate), _Converter()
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
        with _opened(self._path) as stream:
            stream.codec_context.thread_count = 1  # so that each packet gives its picture at once
            converter, due = _Converter(), 0.0
            for index, packet in enumerate(packets_of(stream)):
                if packet.is_keyframe and index >= due:
                    due = index + self._duration * self._rate / MOST_SAMPLED
                    with contextlib.suppress(av.FFmpegError):
                        yield from map(converter.pixels, stream.decode(packet))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """The video stream, with its decoder ready."""
    limits = {"max_pixels": str(MOST_PIXELS)}
    allowed = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
    try:
        container = av.open(f"file:{path}", options=limits, container_options=allowed, **_ANY_METADATA)
    except av.FFmpegError as error:
        cause = (
            error.strerror
            if isinstance(error, OSError)
            else "it is not a video, or was cut short before its index"
        )
        raise InputError(f"cannot read {path}: {cause}") from None
    with container:
        stream: Any = container.streams.best("video")
        if (
            stream is None
            or stream.codec_context is None
            or stream.disposition.attached_pic in stream.disposition
        ):
            raise InputError(f"cannot read {path}: it has no video that can be decoded")
        codec = stream.codec_context
        if not 0 < codec.width * codec.height <= MOST_PIXELS:  # FFmpeg gives 0 for a size that it refuses
            raise InputError(
                f"cannot read {path}: its frames are damaged, or over the limit of {MOST_PIXELS:,} pixels"
            )
        codec.thread_type = "AUTO"
        # Unlike the others, the JPEG decoder does not mark a picture that it could only partly decode.
        codec.options = limits | ({"err_detect": "explode"} if codec.name == "mjpeg" else {})
        yield stream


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


class _Converter:
    """Decoded pictures as upright BGR arrays."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._matrix: tuple[int, ...] | None = None

    def pixels(self, picture: Any) -> NDArray[Any]:
        layout = picture.format
        if layout.components[0].bits == 16 and not layout.name.startswith("yuv"):
            target = "bgr48le"
        else:
            target = "bgra" if any(part.is_alpha for part in layout.components) else "bgr24"
        pixels: NDArray[Any] = self._reformatter.reformat(picture, format=target, threads=1).to_ndarray()
        if picture.interlaced_frame:  # its two fields show different moments
            pixels = cv2.resize(pixels[::2], (picture.width, picture.height))
        return self._upright(pixels, picture)

    def _upright(self, pixels: NDArray[Any], picture: Any) -> NDArray[Any]:
        # The matrix is read only once, since reading side data keeps a picture alive until it is collected.
        if self._matrix is None:
            data = picture.side_data.get("DISPLAYMATRIX")
            self._matrix = struct.unpack("9i", bytes(data)) if data else (1, 0, 0, 0, 1)
        x_to_x, x_to_y, _, y_to_x, y_to_y = self._matrix[:5]
        if abs(x_to_y) > abs(x_to_x):
            pixels, x_to_x, y_to_y = cv2.transpose(pixels), y_to_x, x_to_y
        if x_to_x < 0:
            pixels = cv2.flip(pixels, 1)
        return cv2.flip(pixels, 0) if y_to_y < 0 else pixels
