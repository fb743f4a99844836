"""Two runs compared."""

import itertools
import shlex
from collections.abc import Callable, Iterator, Sequence

import attrs
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table

from lampi.errors import listed
from lampi.explain.diff import Difference, Gap
from lampi.results.wording import chance, counted, spoken
from lampi.views.text import AGAINST, FOR, TROUBLE, text

_MOST_ROWS = 10


@attrs.frozen
class DifferenceView:
    difference: Difference

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        found = self.difference
        first, second = found.traces
        yield text(
            (first, "bold"), " → ", (second, "bold"), (f" · {counted(found.frames, 'frame')} compared", "dim")
        )
        yield from (text(f"  {change}") for change in found.setup)
        for name, count in zip(found.traces, found.unmatched, strict=True):
            if count:
                yield text((f"  {counted(count, 'frame')} only in {name}", TROUBLE))
        yield from self._mending()
        if not (found.decisions or found.beliefs or found.features or found.objects):
            yield text("Beliefs, features and advice are the same.")
            return
        yield ""
        yield from self._decisions()
        yield from self._gaps("belief", found.beliefs, chance)
        yield from self._gaps("feature", found.features, spoken)
        if found.objects:
            yield from self._gaps("object", found.objects, spoken)
            yield text(("--object compares one of them.", "dim"))
        if found.frames > 1:
            others = [gap.frame for gap in (*found.features, *found.objects)[:1]]
            frames = found.worst_frames or others or [found.decisions[0].start]
            node = ["--node", found.node] if found.node else []
            yield ""
            command = ["lampi", "trace", "diff", first, second, "--frame", str(frames[0]), *node]
            yield text(f"The frames furthest apart: {listed(list(map(str, frames)))}. To see why:")
            yield text("  ", shlex.join(command))

    def _mending(self) -> Iterator[RenderableType]:
        if mending := self.difference.mending:
            before, after = (f"{count / mending.labelled:.1%}" for count in mending.right)
            labelled = counted(mending.labelled, "labelled frame")
            yield ""
            yield text(
                (f"{mending.node} was right on {before} of {labelled}, and is now right on {after}", "bold")
            )
            for what, frames, style in (("mended", mending.mended, FOR), ("broken", mending.broken, AGAINST)):
                places = f": {listed(_stretches(frames), _MOST_ROWS)}" if frames else ""
                yield text((f"  {counted(len(frames), 'frame')} {what}", style), places)

    def _decisions(self) -> Iterator[RenderableType]:
        stretches = self.difference.decisions
        count = sum(stretch.frames for stretch in stretches)
        yield text(
            (f"The decision differs on {counted(count, 'frame')}" if count else "The decisions agree", "bold")
        )
        longest = sorted(stretches, key=lambda stretch: -stretch.frames)[:_MOST_ROWS]
        for it in sorted(longest, key=lambda stretch: stretch.start):
            frames = f"{it.start}" if it.start == it.end else f"{it.start}-{it.end}"
            yield text(f"  {frames:>13}  {it.first} → {it.second}")
        if len(stretches) > len(longest):
            yield text((f"  and {len(stretches) - len(longest):,} shorter stretches", "dim"))

    def _gaps(self, kind: str, gaps: Sequence[Gap], say: Callable[..., str]) -> Iterator[RenderableType]:
        yield ""
        if not gaps:
            yield text((f"No {kind} differs", "bold"))
            return
        single = self.difference.frames == 1
        table = Table(
            kind, *(() if single else ("frames", "most at")), "first", "second", box=None, pad_edge=False
        )
        shown = gaps if single else gaps[:_MOST_ROWS]
        for gap in shown:
            counts = () if single else (f"{gap.frames:,}", str(gap.frame))
            table.add_row(text(gap.name), *counts, text(say(gap.first)), text(say(gap.second)))
        yield table
        if len(gaps) > len(shown):
            yield text((f"and {len(gaps) - len(shown):,} more", "dim"))


def _stretches(frames: Sequence[int]) -> list[str]:
    """Such as "3" and "7-12"."""
    runs = (
        [frame for _, frame in run]
        for _, run in itertools.groupby(enumerate(frames), lambda it: it[1] - it[0])
    )
    return [f"{run[0]}" if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
