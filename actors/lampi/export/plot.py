"""Beliefs over time, as a figure."""

from collections.abc import Iterable
from typing import Any, BinaryIO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lampi.model.table import Floats
from lampi.results.advice import scene_rule
from lampi.results.crowd import BELIEVED
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.store.reader import TraceReader

_MOST_NODES = 6
_MOST_STATES = 8
_MOST_CELLS, _MOST_IDS = 1000, 24  # along each side of the objects' panel
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


def plot_beliefs(
    trace: TraceReader, results: Iterable[Result], node: str | None, file: BinaryIO, suffix: str, creator: str
) -> None:
    """A panel for `node`, or for the subject and a few more nodes, under a strip of interpretations.

    With several objects, the first of their nodes has a row for each object, beneath their number.
    """
    layout, is_of_all = trace.layout, bool(trace.model.objects) and trace.object_id is None
    names = list(dict.fromkeys([layout.resolve(node), *(layout.reported if node is None else ())]))
    own = [name for name in names if is_of_all and name in layout.of_each]
    names = [name for name in names if name not in own][:_MOST_NODES]
    objects = _Objects(layout, own[0]) if own else None
    rows = []
    for result in results:
        what = scene_rule(trace.model, result).interpretation if is_of_all else result.interpretation
        rows.append((result.frame, result.time, what, result.propagation.beliefs))
        if objects:
            objects.add(result)
    frames, times, said, beliefs = zip(*rows, strict=True)
    timed = not trace.header.get("stills") and bool((np.diff(times) > 0).all())
    x, curves = np.array(times if timed else frames, float), np.transpose(beliefs)
    edges = np.append(x, x[-1] + (x[-1] - x[-2] if len(x) > 1 else 1))
    heights = [1] + [5] * len(names) + [5, 14] * bool(objects)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((10, 0.74 + 0.26 * sum(heights)), dpi=120, layout="constrained")
        strip, *panels = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        for at, what in enumerate(dict.fromkeys(filter(None, said))):
            strip.stairs([it == what for it in said], edges, fill=True, color=f"C{(at + 2) % 10}", label=what)
        strip.set_axis_off()
        if any(said):
            strip.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=8, frameon=False)
        for name, panel in zip(names, panels, strict=False):
            states = layout.nodes[name].states
            for state in states[: 1 if len(states) == 2 else _MOST_STATES]:
                curve = curves[layout.row(name, state)]
                panel.plot(x, curve, "-" if len(x) > 1 else "o", linewidth=1.1, label=f" {state}")
            panel.set(ylim=(-0.04, 1.04), yticks=(0, 0.5, 1), ylabel=name)
            panel.grid(axis="y", alpha=0.3)
            panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        if objects:
            objects.draw(figure, panels[-2], panels[-1], edges)
        panels[-1].set_xlabel("seconds" if timed else "frame")
        figure.savefig(file, format=suffix[1:], metadata={"Creator": creator})


class _Objects:
    """Gathers each listed object's belief in the first state of a node, frame by frame."""

    def __init__(self, layout: BeliefLayout, node: str) -> None:
        self._row, self._label = layout.spans[node].start, f"P({node}={layout.nodes[node].states[0]})"
        self._frames: list[Floats] = []

    def add(self, result: Result) -> None:
        crowd = result.crowd
        assert crowd
        at = np.full(len(crowd.existence), len(self._frames))
        lanes = np.array([at, crowd.values.ids, crowd.existence > BELIEVED, crowd.lanes.beliefs[self._row]])
        self._frames.append(lanes[:, crowd.is_listed])

    def draw(self, figure: Figure, counts: Axes, lives: Axes, edges: Floats) -> None:
        """Objects that were never believed are left out."""
        table = np.hstack(self._frames)
        ids = np.unique(table[1, table[2] > 0])
        at, who, is_believed, belief = table[:, np.isin(table[1], ids)]
        counts.stairs(
            np.bincount(at.astype(int), is_believed, len(self._frames)), edges, fill=True, alpha=0.6
        )
        counts.set(ylabel="objects")
        counts.yaxis.set_major_locator(MaxNLocator(3, integer=True))
        cuts = np.unique(np.linspace(0, len(self._frames), _MOST_CELLS + 1).round().astype(int))
        rows = np.unique(np.linspace(0, max(len(ids), 1), _MOST_CELLS + 1).round().astype(int))
        cells = np.searchsorted(ids, who), at, (rows, cuts)
        with np.errstate(invalid="ignore"):  # a cell that no object is in stays blank
            means = np.histogram2d(*cells, weights=belief)[0] / np.histogram2d(*cells)[0]
        mesh = lives.pcolormesh(edges[cuts], rows, means, vmin=0, vmax=1, cmap="viridis_r", rasterized=True)
        figure.colorbar(mesh, lives.inset_axes((1.015, 0, 0.015, 1)), label=self._label)
        named = np.arange(len(ids))[:: len(ids) // _MOST_IDS + 1]
        lives.set_yticks(named + 0.5, ids[named].astype(int).astype(str).tolist())
        lives.set(ylabel="object", ylim=(rows[-1], 0))
