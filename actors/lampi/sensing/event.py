"""Things that happen during a run and that a person should hear of."""

import attrs


@attrs.frozen
class Event:
    kind: str
    """"failure" or "timeout" of a plugin, or one left "uncalled"; "outside" the bins; "impossible" findings;
    a "cut"; a frame "skipped" or "dropped"; a "stall" of a live source."""
    subject: str
    """The plugin, node or file concerned."""
    detail: str = ""
