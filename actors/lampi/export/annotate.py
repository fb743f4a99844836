"""Drawing regions and results on a picture."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from lampi.explain.provenance import regions_in
from lampi.files import printable
from lampi.model.model import TARGET, Model
from lampi.results.result import Result
from lampi.results.wording import chance, decision
from lampi.sensing.region import Region
from lampi.store.thumbnail import WHOLE, Thumbnail
from lampi.views.picture import region_colours

_LEAST_WIDTH = 480
_MOST_BARS = 6
_PANEL, _INK, _FAINT, _BAR = "#14181d", "#f0f0f0", "#39424c", "#00afd7"


def draw_regions(
    pixels: NDArray[np.uint8], regions: Mapping[str, Region], view: Region = WHOLE
) -> Image.Image:
    """Draw a box for each region and a cross for the target. The BGR `pixels` show `view` of a frame."""
    image = Image.fromarray(pixels[..., ::-1])
    pen, unit = ImageDraw.Draw(image), max(image.width // 320, 1)
    font = ImageFont.load_default(max(image.width // 45, 10))
    for (name, region), colour in zip(regions.items(), region_colours(regions).values(), strict=True):
        left, x, right = (
            (it - view.x0) / view.width * image.width for it in (region.x0, region.x, region.x1)
        )
        top, y, bottom = (
            (it - view.y0) / view.height * image.height for it in (region.y0, region.y, region.y1)
        )
        if name == TARGET:
            pen.line((x - 10 * unit, y, x + 10 * unit, y), colour, 2 * unit)
            pen.line((x, y - 10 * unit, x, y + 10 * unit), colour, 2 * unit)
        else:
            pen.rectangle((left - unit, top - unit, right + unit, bottom + unit), outline=colour, width=unit)
            corner = max(left, 0) + 2 * unit, max(top, 0) + unit
            pen.text(corner, printable(name), colour, font, stroke_width=1, stroke_fill="black")
    return image


def annotated_frames(
    model: Model, frames: Iterable[tuple[Result, Thumbnail]]
) -> Iterator[tuple[float, Image.Image]]:
    """The time and the annotated picture of each frame. The first picture sets the size of all."""
    size = None
    for result, picture in frames:
        if size is None:
            height, width = picture.pixels.shape[:2]
            half = max(_LEAST_WIDTH / max(width, height), 1) / 2  # encoders need even sides
            size = max(2 * round(width * half), _LEAST_WIDTH), max(2 * round(height * half), 2)
        yield result.time, _annotated(model, result, picture, size)


def _annotated(model: Model, result: Result, picture: Thumbnail, size: tuple[int, int]) -> Image.Image:
    """The picture fitted into `size`, with its regions, above a panel of the advice and beliefs."""
    height, width = picture.pixels.shape[:2]
    ratio = min(size[0] / width, size[1] / height)
    fitted = Image.fromarray(picture.pixels).resize(
        (max(round(width * ratio), 1), max(round(height * ratio), 1)), Image.Resampling.BICUBIC
    )
    drawn = draw_regions(np.asarray(fitted), regions_in(model, result.values), picture.view)
    line = 2 * max(size[0] // 56, 10)  # even, as video encoders need
    bars = list(result.beliefs.items())[:_MOST_BARS]
    canvas = Image.new("RGB", (size[0], size[1] + line * (2 + (len(bars) + 1) // 2)), _PANEL)
    canvas.paste(drawn, ((size[0] - drawn.width) // 2, (size[1] - drawn.height) // 2))
    pen, font, top = ImageDraw.Draw(canvas), ImageFont.load_default(line * 0.62), size[1] + line
    pen.text(
        (line / 2, top), printable(decision(result.interpretation, result.advice)), "#5fff5f", font, "lm"
    )
    pen.text((size[0] - line / 2, top), f"frame {result.frame}   {result.time:.2f} s", _INK, font, "rm")
    for at, (node, belief) in enumerate(bars):
        state = next(iter(belief)) if len(belief) == 2 else max(belief, key=lambda it: belief[it])
        left, y = at % 2 * size[0] / 2 + line / 2, top + line * (1 + at // 2)
        right = left + size[0] / 2 - line
        pen.rectangle((left, y + line * 0.34, right, y + line * 0.46), _FAINT)
        pen.rectangle((left, y + line * 0.34, left + (right - left) * belief[state], y + line * 0.46), _BAR)
        pen.text((left, y), printable(f"{node} = {state}")[:28], _INK, font, "lm")
        pen.text((right, y), chance(belief[state]), _INK, font, "rm")
    return canvas
