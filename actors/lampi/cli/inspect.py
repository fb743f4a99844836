"""`lampi inspect`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from lampi.cli.trace import FullSize, NodeName, ObjectId, TraceFile, full_size
from lampi.errors import InputError
from lampi.files import printable


def inspect(
    path: TraceFile,
    frame: Annotated[int | None, Option(help="The frame to open at. Default: the first.")] = None,
    node: NodeName = None,
    object_id: ObjectId = None,
    source: FullSize = None,
    follow: Annotated[
        bool, Option("--follow", help="Stay on the newest frame of a run in progress.")
    ] = False,
    labels: Annotated[
        Path | None, Option(help="Where the key w adds labels. Default: NAME.labels.csv beside the trace.")
    ] = None,
) -> None:
    """Explore a trace: scrub through the frames, step through the messages, ask why and what if."""
    from lampi.inspector.app import Inspector
    from lampi.inspector.corrections import Corrections
    from lampi.results.wording import counted
    from lampi.trace import open_trace

    with open_trace(path) as trace:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise InputError("the inspector needs a terminal; `lampi trace show` prints to a pipe")
        corrections = Corrections(trace, labels, source)
        opened = trace if object_id is None else trace.object(object_id)
        inspector = Inspector(opened, frame, node, full_size(source, trace), follow, corrections)
        inspector.run()
    if corrections.added:
        added = counted(len(corrections.added), "label")
        print(printable(f"added {added} to {corrections.path}, which `lampi learn --labels` reads"))
    if inspector.return_code:
        raise SystemExit(inspector.return_code)
