"""Names that tell the sources of an archive apart, in file names and in joined results."""

import collections
import csv
import io
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from lampi.files import replacing, spreadsheet_text
from lampi.results.file import RESULTS, SEPARATORS


def distinct_paths(paths: Sequence[Path]) -> list[Path]:
    """The shortest ending of each path that no other source has: "a.mp4", or "p1/video.mp4"."""
    endings = [_endings(path) for path in paths]
    uses = collections.Counter(str(ending).casefold() for each in endings for ending in each)
    return [next((it for it in each if uses[str(it).casefold()] == 1), each[-1]) for each in endings]


def file_names(path: Path, distinct: Path) -> Iterator[str]:
    """Names for a source's files, best first: "video", then "p1-video", then "p1-video-2" and so on."""
    depth = len(distinct.parts)
    for ending in _endings(path)[depth - 1 : depth + 1]:
        name = "-".join([*ending.parts[:-1], ending.name if path.is_dir() else ending.stem])
        yield name
    yield from (f"{name}-{number}" for number in itertools.count(2))


def _endings(path: Path) -> list[Path]:
    parts = (path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name).parts[1:]
    return [Path(*parts[-depth:]) for depth in range(1, len(parts) + 1)] or [Path("root")]


def join(parts: Sequence[tuple[Path, Path]], whole: Path, overwrite: bool) -> None:
    """Join results files. Each comes with the folders to put before the `source` of its records."""
    separator = SEPARATORS.get(whole.suffix.lower())
    with replacing(whole, RESULTS, overwrite) as file, io.TextIOWrapper(file, "utf-8", newline="") as output:
        table = csv.writer(output, delimiter=separator or ",", lineterminator="\n")
        for at, (part, folders) in enumerate(parts):
            prefix = "".join(f"{name}/" for name in folders.parts).encode(errors="replace").decode()
            with part.open(encoding="utf-8", newline="") as lines:
                if separator and (header := next(lines)) and not at:
                    output.write(header)
                if not prefix:
                    output.writelines(lines)
                elif separator:
                    for frame, source, *rest in csv.reader(lines, delimiter=separator):
                        table.writerow([frame, spreadsheet_text(prefix + source), *rest])
                else:
                    for record in map(json.loads, lines):
                        output.write(json.dumps(record | {"source": prefix + record["source"]}) + "\n")
