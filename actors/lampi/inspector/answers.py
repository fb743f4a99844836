"""The inspector's answers about the chosen frame and node."""

from collections.abc import Callable

from rich.console import Group, RenderableType

from lampi.errors import LampiError
from lampi.explain.provenance import provenance_of, regions_in
from lampi.inspector.position import Position
from lampi.model.model import TARGET
from lampi.sensing.region import Region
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


def chosen_regions(position: Position) -> dict[str, Region]:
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
