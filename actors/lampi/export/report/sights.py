"""What a report shows of one frame: its picture, and the boxes that the page draws over it."""

import base64
import io
from typing import Any

from lampi.export.annotate import as_image, believed_objects, object_colour, scene_regions
from lampi.export.report.overview import file_name
from lampi.export.selection import Pictures
from lampi.model.model import TARGET
from lampi.sensing.region import Region
from lampi.store.reader import TraceReader
from lampi.store.thumbnail import WHOLE, Thumbnail
from lampi.views.picture import region_colours

_QUALITY = 78


def sight(trace: TraceReader, frame: int, pictures: Pictures | None, side: int) -> dict[str, Any]:
    """A picture is shrunk to at most `side` pixels each way. Boxes are in fractions of the picture."""
    result = trace[frame]
    picture = Thumbnail(pictures(result)) if pictures else trace.thumbnail(frame)
    view, regions = picture.view if picture else WHOLE, scene_regions(trace.model, result)
    colours = region_colours(regions)
    return {
        "time": round(result.time, 3),
        "source": result.source if trace.header.get("table") else file_name(result.source),
        "size": picture.pixels.shape[1::-1] if picture else result.crowd and result.crowd.values.size,
        "picture": picture and _as_address(picture, side),
        "regions": [(name, colours[name], _box(it, view), name == TARGET) for name, it in regions.items()],
        "objects": [
            (it.id, object_colour(it.id), _box(it.box, view), it.seen, it.interpretation)
            for it in believed_objects(result)
        ],
    }


def _as_address(picture: Thumbnail, side: int) -> str:
    image, encoded = as_image(picture.pixels), io.BytesIO()
    image.thumbnail((side, side))
    image.save(encoded, "JPEG", quality=_QUALITY, optimize=True)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _box(region: Region, view: Region) -> list[float]:
    """Left, top, width and height."""
    across, down = (region.x0 - view.x0, region.width), (region.y0 - view.y0, region.height)
    return [
        round(it, 4) for x, y in zip(across, down, strict=True) for it in (x / view.width, y / view.height)
    ]
