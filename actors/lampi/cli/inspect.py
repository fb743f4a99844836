"""`lampi inspect`."""

import sys
from typing import Annotated

from typer import Option

from lampi.cli.trace import FullSize, NodeName, TraceFile, full_size
from lampi.errors import InputError


def inspect(
    path: TraceFile,
    frame: Annotated[int | None, Option(help="The frame to open at. Default: the first.")] = None,
    node: NodeName = None,
    source: FullSize = None,
    follow: Annotated[
        bool, Option("--follow", help="Stay on the newest frame of a run in progress.")
    ] = False,
) -> None:
    """Explore a trace: scrub through the frames, step through the messages, ask why and what if."""
    from lampi.inspector.app import Inspector
    from lampi.trace import open_trace

    with open_trace(path) as trace:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise InputError("the inspector needs a terminal; `lampi trace show` prints to a pipe")
        inspector = Inspector(trace, frame, node, full_size(source, trace), follow)
        inspector.run()
    if inspector.return_code:
        raise SystemExit(inspector.return_code)
