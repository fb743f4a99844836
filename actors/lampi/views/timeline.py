"""One belief over a stretch of frames, coloured by interpretation."""

import functools
import itertools
import math
import statistics
from collections.abc import Iterator

import attrs
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from lampi.results.crowd import BELIEVED
from lampi.store.reader import TraceReader
from lampi.views.text import TROUBLE, fitted, text

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_COLOURS = ("cyan", "magenta", "yellow", "blue", "green", "red")
_SAMPLES = 4


@attrs.frozen
class Timeline:
    """A chart in which each column stands for an equal share of `frames`, and averages up to four of them.

    A key stands above the chart. Beneath it, ▲ marks the `cursor`, and ! marks a failed plugin, a skipped
    frame or impossible findings. For a node that stands for each of many objects,
    it counts those in its first state.
    """

    trace: TraceReader
    node: str
    frames: range
    rows: int = 3
    cursor: int | None = attrs.field(default=None, eq=False)

    @property
    def is_count(self) -> bool:
        return self.trace.object_id is None and self.node in self.trace.layout.of_each

    def share(self, column: int, width: int) -> range:
        """The frame numbers that a column stands for."""
        start, stop = (len(self.frames) * it // width for it in (column, column + 1))
        return self.frames[start : max(stop, start + 1)]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self.frames:
            return
        shares = [self.share(column, options.max_width) for column in range(options.max_width)]
        key, chart = (_counts if self.is_count else _beliefs)(self, options.max_width)
        ends = text((f" frames {self.frames[0]}-{self.frames[-1]}", "dim"))
        yield fitted(key, max(options.max_width - ends.cell_len, 1)) + ends
        yield from chart
        yield text(*self._marks(shares))

    def _marks(self, shares: list[range]) -> Iterator[tuple[str, str]]:
        under = [at for at, share in enumerate(shares) if self.cursor is not None and self.cursor in share]
        trouble: int | None = -1
        for column, share in enumerate(shares):
            if trouble is not None and trouble < share.start:
                trouble = self.trace.next_trouble(share.start - 1)
            if under and column == under[len(under) // 2]:
                yield "▲", "bold"
            else:
                yield ("!", TROUBLE) if trouble is not None and trouble < share.stop else ("─", "dim")


@functools.lru_cache(1)  # scrubbing moves only the cursor
def _beliefs(timeline: Timeline, width: int) -> tuple[Text, list[Text]]:
    colours, columns = _colours(timeline.trace), []
    for share in (timeline.share(column, width) for column in range(width)):
        seen = timeline.trace.glimpses(share[:: math.ceil(len(share) / _SAMPLES)], timeline.node)
        colour = colours.get(statistics.mode(said for said, _ in seen) or "", _COLOURS[0])
        columns.append((statistics.fmean(belief[0] for _, belief in seen), colour))
    swatches = (text(("  ■ ", colour), (name, "dim")) for name, colour in colours.items())
    state = timeline.trace.layout.nodes[timeline.node].states[0]
    return text((f"P({timeline.node}={state})", "bold"), *swatches), _chart(columns, timeline.rows)


@functools.lru_cache(1)
def _counts(timeline: Timeline, width: int) -> tuple[Text, list[Text]]:
    trace, node = timeline.trace, timeline.node

    @functools.cache
    def count(frame: int) -> int:
        crowd = trace[trace.neighbour(frame + 1, backwards=True) or 0].crowd
        if crowd is None:
            return 0
        beliefs = crowd.lanes.beliefs[trace.layout.spans[node].start]
        return int(((beliefs > BELIEVED) & (crowd.existence > BELIEVED) & crowd.is_listed).sum())

    counts = [count(timeline.share(column, width)[0]) for column in range(width)]
    most, state = max(counts), trace.layout.nodes[node].states[0]
    key = text((f"objects with {node}={state}", "bold"), (f"  0 to {most}", "dim"))
    return key, _chart([(it / max(most, 1), _COLOURS[0]) for it in counts], timeline.rows)


def _chart(fills: list[tuple[float, str]], rows: int) -> list[Text]:
    """Each column is filled to a fraction, in a colour."""
    columns = [(round(1 + fill * (8 * rows - 1)), colour) for fill, colour in fills]
    return [
        text(*((_EIGHTHS[min(max(height - 8 * row, 0), 8)], colour) for height, colour in columns))
        for row in reversed(range(rows))
    ]


def _colours(trace: TraceReader) -> dict[str, str]:
    """A colour per interpretation. Those that test the subject's belief are the commonest, so come first."""
    model = trace.model
    rules = sorted(
        model.rules,
        key=lambda rule: all(it.belief is None or it.belief[0] != model.subject for it in rule.when),
    )
    named = dict.fromkeys(
        rule.interpretation
        for rule in rules
        if rule.interpretation and (rule.each or trace.object_id is None)
    )
    return dict(zip(named, itertools.cycle(_COLOURS)))
