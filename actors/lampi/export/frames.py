"""The frames of an exported video or picture: each with its regions and objects, above a panel."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from PIL import Image, ImageDraw

from lampi.errors import InputError
from lampi.export.annotate import (
    Path,
    believed_objects,
    draw_objects,
    draw_regions,
    font_of,
    foot,
    plain_ground,
    scene_regions,
)
from lampi.export.selection import Pictures
from lampi.files import printable
from lampi.model.model import Model
from lampi.results.result import Result
from lampi.results.wording import chance
from lampi.store.reader import TraceReader
from lampi.store.thumbnail import Thumbnail
from lampi.views.objects import verdict

_LEAST_WIDTH, _LEAST_WIDTH_WITH_OBJECTS = 480, 768
_PATH_SECONDS = 2.0
_MOST_BARS = 6
_PANEL, _INK, _FAINT, _BAR = "#14181d", "#f0f0f0", "#39424c", "#00afd7"


def annotated_frames(
    trace: TraceReader, results: Iterable[Result], pictures: Pictures | None
) -> Iterator[tuple[float, Image.Image]]:
    """The time and the annotated picture of each frame. The first picture sets the size of all."""
    model = trace.model
    size, least = None, _LEAST_WIDTH_WITH_OBJECTS if model.objects else _LEAST_WIDTH
    trails: dict[int, list[tuple[float, tuple[float, float]]]] = {}
    for result in results:
        picture = Thumbnail(pictures(result)) if pictures else trace.thumbnail(result.frame)
        if (picture := picture or plain_ground(result)) is None:
            raise InputError(f"{trace.path} holds no pictures; give the source that it was made from")
        if size is None:
            height, width = picture.pixels.shape[:2]
            half = max(least / max(width, height), 1) / 2  # encoders need even sides
            size = max(2 * round(width * half), _LEAST_WIDTH), max(2 * round(height * half), 2)
        since = result.time - (0 if result.elapsed is None else _PATH_SECONDS)
        trails = {
            it.id: [
                *(at for at in trails.get(it.id, ()) if since < at[0] < result.time),
                (result.time, foot(it.box)),
            ]
            for it in result.objects
        }
        paths = {who: [point for _, point in trail] for who, trail in trails.items()}
        yield result.time, _annotated(model, result, picture, size, paths)


def _annotated(
    model: Model, result: Result, picture: Thumbnail, size: tuple[int, int], paths: Mapping[int, Path]
) -> Image.Image:
    """The picture fitted into `size`, with its regions and objects, above a panel of the beliefs."""
    height, width = picture.pixels.shape[:2]
    ratio = min(size[0] / width, size[1] / height)
    fitted = Image.fromarray(picture.pixels).resize(
        (max(round(width * ratio), 1), max(round(height * ratio), 1)), Image.Resampling.BICUBIC
    )
    drawn = draw_regions(np.asarray(fitted), scene_regions(model, result), picture.view)
    objects = believed_objects(result)
    draw_objects(drawn, objects, picture.view, paths)
    said, beliefs = verdict(result), result.beliefs
    if result.crowd and result.object is None:  # the others are about just one of the objects
        beliefs = {node: it for node, it in beliefs.items() if node not in model.each_object}
    line = 2 * max(size[0] // 56, 10)  # even, as video encoders need
    bars = list(beliefs.items())[:_MOST_BARS]
    canvas = Image.new("RGB", (size[0], size[1] + line * (2 + (len(bars) + 1) // 2)), _PANEL)
    canvas.paste(drawn, ((size[0] - drawn.width) // 2, (size[1] - drawn.height) // 2))
    pen, font, top = ImageDraw.Draw(canvas), font_of(line * 0.62), size[1] + line
    pen.text((line / 2, top), printable(said), "#5fff5f", font, "lm")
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
