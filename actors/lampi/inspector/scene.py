"""What is drawn on the picture of a frame. The commands share it, so it does without Textual."""

import math

import attrs

from lampi.export.annotate import believed_objects, foot, object_colour, plain_ground, scene_regions
from lampi.model.model import Model
from lampi.results.lanes import speaker
from lampi.results.result import Result
from lampi.store.reader import TraceReader
from lampi.store.thumbnail import Thumbnail
from lampi.views.picture import Picture

_POINTS_IN_PATH = 100


def scene_picture(
    model: Model, result: Result, thumbnail: Thumbnail | None, chosen: int | None = None
) -> Picture | None:
    """The frame with its regions and believed objects. The `chosen` object is drawn last, believed or not."""
    if (ground := thumbnail or plain_ground(result)) is None:
        return None
    objects = [it for it in believed_objects(result) if it.id != chosen]
    objects += [it for it in result.objects if it.id == chosen]
    return Picture(
        ground.pixels,
        scene_regions(model, result),
        ground.view,
        objects={it: object_colour(it.id) for it in objects},
        chosen=chosen,
    )


def path_of(trace: TraceReader) -> dict[int, tuple[float, float]]:
    """By frame, where the object of this trace stood. A long life is sampled."""
    frames = trace.frames
    sampled = [*frames[:: math.ceil(len(frames) / _POINTS_IN_PATH)], frames[-1]]
    return {frame: foot(it.box) for frame in sampled for it in trace[frame].objects}


def traced_picture(trace: TraceReader, frame: int, node: str | None, among_others: bool) -> Picture | None:
    """The thumbnail with the object that `node` is about and, in the trace of that object, its path."""
    chosen = speaker(trace.layout, trace[frame], node)
    picture = scene_picture(trace.model, trace.whole[frame], trace.thumbnail(frame), chosen)
    if picture and chosen is not None and not among_others:
        picture = attrs.evolve(
            picture, objects={it: ink for it, ink in picture.objects.items() if it.id == chosen}
        )
    if picture and trace.object_id is not None:
        picture = attrs.evolve(picture, path=list(path_of(trace).values()))
    return picture
