"""Drawing regions and objects on a picture."""

import colorsys
import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from lampi.explain.provenance import regions_in
from lampi.files import printable
from lampi.model.model import TARGET, Model
from lampi.results.crowd import BELIEVED, TrackedObject
from lampi.results.result import Result
from lampi.sensing.region import Region
from lampi.store.thumbnail import WHOLE, Thumbnail
from lampi.views.picture import region_colours

Path = Sequence[tuple[float, float]]
"""Points in fractions of the frame, oldest first."""

_GROUND_SIDE, _GROUND_GREY = 768, 48
_GOLDEN = 0.381966  # of a turn: ids that are close get hues that are far apart

font_of = functools.lru_cache(16)(ImageFont.load_default)


def as_image(pixels: NDArray[np.uint8]) -> Image.Image:
    """From BGR. Pillow swaps the channels several times as fast as numpy."""
    return Image.frombytes("RGB", pixels.shape[1::-1], pixels.tobytes(), "raw", "BGR")


def draw_regions(
    pixels: NDArray[np.uint8], regions: Mapping[str, Region], view: Region = WHOLE
) -> Image.Image:
    """Draw a box for each region and a cross for the target. The BGR `pixels` show `view` of a frame."""
    image = as_image(pixels)
    pen, unit = ImageDraw.Draw(image), max(image.width // 320, 1)
    font = font_of(max(image.width // 45, 10))
    for (name, region), colour in zip(regions.items(), region_colours(regions).values(), strict=True):
        left, top, x, y, right, bottom = _in_pixels(
            [(region.x0, region.y0), (region.x, region.y), (region.x1, region.y1)], view, image
        )
        if name == TARGET:
            pen.line((x - 10 * unit, y, x + 10 * unit, y), colour, 2 * unit)
            pen.line((x, y - 10 * unit, x, y + 10 * unit), colour, 2 * unit)
        else:
            pen.rectangle((left - unit, top - unit, right + unit, bottom + unit), outline=colour, width=unit)
            corner = max(left, 0) + 2 * unit, max(top, 0) + unit
            pen.text(corner, printable(name), colour, font, stroke_width=1, stroke_fill="black")
    return image


def object_colour(object_id: int) -> str:
    red, green, blue = (round(255 * it) for it in colorsys.hsv_to_rgb(object_id * _GOLDEN % 1, 0.6, 1))
    return f"#{red:02x}{green:02x}{blue:02x}"


def draw_objects(
    image: Image.Image,
    objects: Iterable[TrackedObject],
    view: Region = WHOLE,
    paths: Mapping[int, Path] | None = None,
) -> None:
    """Draw each object's box, id and interpretation on an image that shows `view` of a frame.

    An object that no detector saw has only the corners of its box. `paths` are by id.
    """
    pen, unit = ImageDraw.Draw(image), max(image.width // 380, 1)
    font = font_of(max(image.width // 64, 10))
    for each in objects:
        box, colour = each.box, object_colour(each.id)
        left, top, right, bottom = _in_pixels([(box.x0, box.y0), (box.x1, box.y1)], view, image)
        if len(path := (paths or {}).get(each.id, ())) > 1:
            pen.line(_in_pixels(path, view, image), colour, unit, "curve")
        if each.seen:
            pen.rectangle((left, top, right, bottom), outline=colour, width=unit)
        else:
            arm = min(right - left, bottom - top) / 4
            for x, across in (left, arm), (right, -arm):
                for y, down in (top, arm), (bottom, -arm):
                    pen.line((x + across, y, x, y, x, y + down), colour, unit)
        if right > 0 and bottom > 0:
            label = f" {each.id} {printable(each.interpretation or '')}".rstrip() + " "
            width, height = pen.textlength(label, font), pen.textbbox((0, 0), "g", font)[3]
            x, y = max(left, 0), max(top - height - unit, 0)
            pen.rectangle((x, y, x + width, y + height + unit), colour if each.seen else "black")
            pen.text((x, y), label, "black" if each.seen else colour, font)


def believed_objects(result: Result) -> list[TrackedObject]:
    """Those that are worth drawing. In the trace of one object, it is drawn however little it is believed."""
    return [it for it in result.objects if it.belief > BELIEVED or result.object is not None]


def foot(box: Region) -> tuple[float, float]:
    """The point of a box that a path follows."""
    return box.x, box.y1


def scene_regions(model: Model, result: Result) -> dict[str, Region]:
    """The regions to draw, without those of the one object that speaks for a frame of many."""
    if result.crowd:
        return regions_in(model, result.crowd.values.common)
    return regions_in(model, result.values)


def plain_ground(result: Result) -> Thumbnail | None:
    """What stands for the picture when the objects' boxes came without one."""
    if result.crowd is None:
        return None
    width, height = result.crowd.values.size
    ratio = _GROUND_SIDE / max(width, height)
    return Thumbnail(
        np.full((max(round(height * ratio), 1), max(round(width * ratio), 1), 3), _GROUND_GREY, np.uint8)
    )


def _in_pixels(points: Path, view: Region, image: Image.Image) -> list[float]:
    scale = np.divide(image.size, (view.width, view.height))
    return ((np.array(points) - (view.x0, view.y0)) * scale).ravel().tolist()
