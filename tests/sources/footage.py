"""Pictures and videos made with real encoders, whose frames show their own numbers."""

from fractions import Fraction

import av
import numpy as np

from lampi.sources.opening import open_source
from lampi.sources.reading import Reading
from lampi.sources.source import Skipped

WIDTH, HEIGHT, BITS = 96, 64, 8


def picture(number=0):
    """BGR: the number in binary along the bottom, red in the top left corner and grey elsewhere."""
    image = np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
    image[:24, :32] = 30, 60, 220
    bits = (number >> np.arange(BITS)) & 1
    image[32:] = np.repeat(60 + 140 * bits, WIDTH // BITS)[None, :, None]
    return image


def number_in(frame):
    return int((frame.grey[48, 6 :: WIDTH // BITS] > 128) @ (1 << np.arange(BITS)))


def looks_like(frame, image, tolerance=4):
    return frame.image.shape == image.shape and np.abs(frame.image.astype(int) - image).mean() < tolerance


def write_video(path, count=30, codec="libx264", pix_fmt="yuv420p", times=None, images=None, **choices):
    """At 25 frames per second, or at `times` in milliseconds."""
    images = [picture(number) for number in range(count)] if images is None else images
    with av.open(str(path), "w", options=choices.get("muxer", {})) as container:
        quiet = {"x265-params": "log-level=none:keyint=10"} if codec == "libx265" else {}
        stream = container.add_stream(codec, 25, {"g": "10"} | quiet | choices.get("encoder", {}))
        height, width = images[0].shape[:2]
        settings = {"height": height, "width": width, "pix_fmt": pix_fmt} | choices.get("tags", {})
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if "turn" in choices:
            stream.set_display_rotation(choices["turn"], hflip=choices.get("mirror", False))
        for at, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "bgr24" if image.shape[2:] == (3,) else pix_fmt)
            frame.pts = times[at] if times else at
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read(source, first=0, **options):
    """The frames, and what was skipped."""
    items = list(open_source(source, Reading(**options), first))
    return [it for it in items if not isinstance(it, Skipped)], [
        it for it in items if isinstance(it, Skipped)
    ]


def write_scenario(folder):
    """A script for `lampi run`, with one plugin."""
    (folder / "lit.py").write_text("""
import lampi

@lampi.extractor
def level(frame: lampi.Frame) -> float:
    return float(frame.grey.mean())

node = lampi.Node("Level", ["low", "high"], feature="level", bins=[0, 128, 256])
scenario = lampi.Scenario(lampi.Network([node]), [level])
""")
    return folder / "lit.py"
