"""The inspector's answers and picture for the chosen frame and node."""

from collections.abc import Callable

import attrs
from rich.columns import Columns
from rich.console import Group, RenderableType

from lampi.errors import LampiError
from lampi.explain.provenance import provenance_of, regions_in
from lampi.inspector.position import Position
from lampi.inspector.scene import scene_picture
from lampi.model.model import TARGET
from lampi.model.objects import WHERE
from lampi.results.lanes import speaker
from lampi.sensing.region import Region
from lampi.store.thumbnail import Thumbnail
from lampi.views.picture import Picture
from lampi.views.text import TROUBLE, text
from lampi.views.whatif import outcome_view
from lampi.views.why import WhyView

TABS = ("why", "why it changed", "what if")


def answer(tab: str, position: Position, bars: bool) -> Callable[[], RenderableType]:
    """A function that computes the answer for the position as it is now. It may run in another thread."""
    trace, frame, node, edits = position.trace, position.frame, position.explained, dict(position.edits)

    def work() -> RenderableType:
        try:
            if tab != "what if":
                why = (trace.why if tab == "why" else trace.why_changed)(frame, node)
                return WhyView(why, headed=False, bars=bars, worded=not bars)
            if not edits:
                found = trace.sensitivity(frame, None if node == trace.model.subject else node)
                return Group(found, "", text(("Choose a node and press e to try another finding.", "dim")))
            tried = ", ".join(f"{name} were {state or 'withdrawn'}" for name, state in edits.items())
            outcome = outcome_view(trace[frame], trace.what_if(frame, edits))
            return Group(text((f"If {tried}", "bold"), ("  (esc undoes it)", "dim")), outcome)
        except LampiError as error:
            return text((str(error), TROUBLE))

    return work


def state_choices(position: Position) -> Group:
    states = position.trace.layout.nodes[position.explained].states
    question = f"Which state is {position.explained} really in? Type its name or number, and enter."
    return Group(
        text((question, "bold")),
        Columns(text((f"#{at} ", "bold cyan"), state, " ") for at, state in enumerate(states, 1)),
    )


def picture(position: Position, thumbnail: Thumbnail | None) -> Picture | None:
    """The frame with all its objects, and with the regions of the chosen node."""
    trace, result = position.trace, position.result
    assert result
    who = speaker(trace.layout, result, position.node) if trace.object_id is None else trace.object_id
    scene = position.scene[result.frame] if result.crowd else result
    if (found := scene_picture(trace.model, scene, thumbnail, who)) is None:
        return None
    box = result.values.get(WHERE) if result.crowd else None
    drawn = box if result.objects else None  # as an object, and so not again as a region
    regions = {name: it for name, it in _chosen_regions(position).items() if it != drawn}
    subjects = [it for name, it in regions.items() if name != TARGET] or list(regions.values())
    focus = _around([box] if box and who is not None else subjects) if position.close_up else None
    return attrs.evolve(found, regions=regions, focus=focus, path=position.path(), key_lines=1)


def _around(regions: list[Region]) -> Region | None:
    if not regions:
        return None
    x0, y0, x1, y1 = zip(*map(attrs.astuple, regions), strict=True)
    return Region(min(x0), min(y0), max(x1), max(y1))


def _chosen_regions(position: Position) -> dict[str, Region]:
    """The target, and the regions that the chosen node and those beneath it were measured in."""
    layout, result = position.trace.layout, position.result
    assert result
    beneath, cited = [position.node], {TARGET}
    seen = set(beneath)
    for name in beneath:  # grows as it is walked
        beneath += [child for child in layout.children[name] if child not in seen]
        seen.update(layout.children[name])
        if measurement := provenance_of(layout, name, result):
            cited.update(measurement.regions)
    return {name: region for name, region in regions_in(layout.model, result.values).items() if name in cited}
