"""What `lampi plugins` prints."""

import inspect
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rich.columns import Columns
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from lampi.export.annotate import draw_regions
from lampi.export.picture import write_picture
from lampi.files import Kind
from lampi.model.values import Uncertain
from lampi.runs.survey import Survey
from lampi.sensing.conformance import PluginTrial
from lampi.sensing.outputs import declared_values, field_names
from lampi.sensing.plugin import AnyPlugin
from lampi.sensing.registry import Entry
from lampi.sensing.signature import describe
from lampi.views.picture import Picture

_BARS = " ▁▂▃▄▅▆▇█"
SHEET = Kind.marked("sheet of frames", ".png", ".jpg", ".jpeg")
_HISTOGRAM_BINS = 24


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def print_listing(plugins: Sequence[Entry], scenarios: Sequence[Entry]) -> None:
    console = _console()
    for kind, entries in (("plugin", plugins), ("scenario", scenarios)):
        for entry in entries:
            what = entry.loaded.kind if kind == "plugin" and not entry.error else kind
            console.print(
                Text.assemble((entry.name, "bold"), (f"  {what} from {entry.origin}", "dim")), soft_wrap=True
            )
            rivals = [each.origin for each in entries if each.name == entry.name and each is not entry]
            if entry.error:
                console.print(f"  error: could not be loaded: {entry.error}", style="red", soft_wrap=True)
            elif rivals:
                console.print(
                    f"  error: the name is also taken by {', '.join(rivals)}", style="red", soft_wrap=True
                )
            if kind == "plugin" and not entry.error:
                console.print(*_details(entry.loaded), sep="\n", soft_wrap=True)


def _details(plugin: AnyPlugin) -> list[str]:
    signature = plugin.signature
    lines = (inspect.getdoc(plugin.function) or "").splitlines()[:1]
    if plugin.kind == "relation":
        inputs = [f"{name}: {describe(kind)}" for name, kind in signature.inputs.items()]
        inputs += [f"{describe(signature.rest)}, ..."] * (signature.rest is not None)
        lines.append(f"feature  {plugin.name}({', '.join(inputs)}): {describe(signature.returns)}")
    else:
        lines += [f"needs    {name}" for name in signature.inputs]
        features = declared_values(plugin.name, signature.output)
        each = ", for each candidate" * signature.gives_candidates
        if signature.objects:
            fields = field_names(signature.returns) if isinstance(signature.returns, type) else ()
            names = [f"{plugin.name}.{field}" for field in fields] or [plugin.name]
            lines, features = [*lines, *(f"feature  {name}, for each object" for name in names)], {}
        lines += [f"feature  {name}: {describe(kind)}{each}" for name, kind in features.items()]
    for name, setting in signature.settings.items():
        value = f" = {plugin.settings[name]!r}" if name in plugin.settings else ", required"
        lines.append(f"setting  {name}: {describe(setting.kind)}{value}")
    return [f"  {line}" for line in lines]


def print_trials(plugin: AnyPlugin, trials: Sequence[PluginTrial]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(justify="right", no_wrap=True)
    for trial in trials:
        verdict = Text("\n".join(trial.problems), "red") if trial.problems else Text("ok", "green")
        table.add_row(Text(f"  {trial.name}"), f"{1000 * trial.seconds:.2f} ms", verdict)
    _console().print(Text(plugin.name, "bold"), table)


def print_survey(survey: Survey, output: Path | None, overwrite: bool) -> None:
    console = _console()
    summary = survey.summary
    console.print(f"\n{summary.frames} frames, {1000 * summary.seconds / summary.frames:.2f} ms each")
    console.print(*summary.lines()[1:], sep="\n", style="yellow")
    width = max(min(console.width // 3 - 2, 48), 16)
    pictures = [
        Group(
            Text(frame.source[-width:] or f"frame {frame.index}"), Picture(frame.image, regions, width=width)
        )
        for frame, regions in survey.examples
    ]
    table = Table.grid(padding=(0, 1))
    table.add_column()
    table.add_column(justify="right")
    for name, values in survey.values.items():
        table.add_row(Text(name, "bold"), *map(Text, _histogram(values, summary.frames)))
    console.print(Columns(pictures), "", table)
    if output:
        _save_sheet(survey, output, overwrite)


def _histogram(values: list[Any], frames: int) -> list[str]:
    """The lowest number, a bar for each bin, the highest, and counts of whatever is not a number."""
    numbers: list[float] = []
    others: Counter[str] = Counter()
    for value in values:
        if (
            isinstance(value, int | float | Uncertain)
            and not isinstance(value, bool)
            and math.isfinite(value)
        ):
            numbers.append(float(value))
        elif value is None or isinstance(value, str | bool | float):
            others["nothing" if value is None else str(value)] += 1
        else:
            others[type(value).__name__.lower()] += 1
    others += Counter(missing=frames - len(values))
    counted = ", ".join(f"{count} {name}" for name, count in others.most_common(6))
    if not numbers:
        return ["", counted]
    counts, _ = np.histogram(numbers, _HISTOGRAM_BINS)
    bars = "".join(_BARS[math.ceil(count / counts.max() * (len(_BARS) - 1))] for count in counts)
    return [f"{min(numbers):.3g}", bars, f"{max(numbers):.3g}", counted]


def _save_sheet(survey: Survey, path: Path, overwrite: bool) -> None:
    tiles = [draw_regions(frame.image, regions) for frame, regions in survey.examples]
    width, height = (max(sizes) for sizes in zip(*(tile.size for tile in tiles), strict=True))
    sheet = Image.new("RGB", (width * min(len(tiles), 3), height * math.ceil(len(tiles) / 3)))
    for at, tile in enumerate(tiles):
        sheet.paste(tile, (at % 3 * width, at // 3 * height))
    write_picture(sheet, path, SHEET, overwrite)
