"""Beliefs over time, as a figure."""

import itertools
from collections.abc import Iterable
from typing import Any, BinaryIO

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from lampi.results.result import Result
from lampi.store.reader import TraceReader

_MOST_NODES = 6
_MOST_STATES = 8
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


def plot_beliefs(
    trace: TraceReader, results: Iterable[Result], node: str | None, file: BinaryIO, suffix: str, creator: str
) -> None:
    """A panel for `node`, or for the subject and a few more nodes, under a strip of interpretations."""
    others = trace.layout.reported if node is None else ()
    names = list(dict.fromkeys([trace.layout.resolve(node), *others]))[:_MOST_NODES]
    columns = np.r_[tuple(trace.layout.spans[name] for name in names)]
    rows = [(it.frame, it.time, it.interpretation, it.propagation.beliefs[columns]) for it in results]
    frames, times, said, beliefs = zip(*rows, strict=True)
    timed = not trace.header.get("stills") and bool((np.diff(times) > 0).all())
    x = np.array(times if timed else frames, float)
    curves = iter(np.transpose(beliefs))
    with matplotlib.rc_context(_STYLE):
        figure = Figure((10, 1 + 1.3 * len(names)), dpi=120, layout="constrained")
        strip, *panels = figure.subplots(len(names) + 1, sharex=True, height_ratios=[1] + [5] * len(names))
        edges = np.append(x, x[-1] + (x[-1] - x[-2] if len(x) > 1 else 1))
        for at, what in enumerate(dict.fromkeys(filter(None, said))):
            strip.stairs([it == what for it in said], edges, fill=True, color=f"C{(at + 2) % 10}", label=what)
        strip.set_axis_off()
        if any(said):
            strip.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=8, frameon=False)
        for name, panel in zip(names, panels, strict=True):
            states = trace.layout.nodes[name].states
            own = list(itertools.islice(curves, len(states)))
            for state, curve in list(zip(states, own, strict=True))[
                : 1 if len(states) == 2 else _MOST_STATES
            ]:
                panel.plot(x, curve, "-" if len(x) > 1 else "o", linewidth=1.1, label=f" {state}")
            panel.set(ylim=(-0.04, 1.04), yticks=(0, 0.5, 1), ylabel=name)
            panel.grid(axis="y", alpha=0.3)
            panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        panels[-1].set_xlabel("seconds" if timed else "frame")
        figure.savefig(file, format=suffix[1:], metadata={"Creator": creator})
