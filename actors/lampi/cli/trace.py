"""`lampi trace`."""

import contextlib
import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lampi.cli.options import End, Overwrite, Start, open_scenario
from lampi.errors import InputError

if TYPE_CHECKING:
    from lampi.export.selection import Pictures
    from lampi.trace import Trace
    from lampi.views.picture import Picture

trace = typer.Typer(
    help="Ask questions about a recorded run: show, why, what-if, numbers, messages, diff, export."
)

TraceFile = Annotated[Path, Argument(metavar="TRACE", help="A trace file.")]
FrameNumber = Annotated[int | None, Option("--frame", help="Counted from 0. Default: the last.")]
NodeName = Annotated[str | None, Option("--node", help="Default: the network's subject.")]
Bars = Annotated[bool, Option("--bars", help="Add the weight of each message, in log-odds.")]
ObjectId = Annotated[
    int | None, Option("--object", min=0, metavar="ID", help="Ask about this tracked object.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
FullSize = Annotated[
    str | None, Option("--source", help="The run's video or folder, for full-size pictures.")
]


@trace.command()
def show(
    path: TraceFile,
    frame: Annotated[int | None, Option(help="Show this frame, not the whole run.")] = None,
    node: NodeName = None,
    object_id: ObjectId = None,
    as_json: Json = False,
) -> None:
    """Summarise a run, or show one frame's beliefs, findings and values."""
    from lampi.views.overview import frame_record, frame_view, run_record, run_view

    with _open(path, object_id) as opened:
        name = opened.layout.resolve(node)
        if frame is None:
            _print(run_record(opened) if as_json else run_view(opened, name), as_json)
        elif as_json:
            _print(frame_record(opened, opened[frame], node), as_json)
        else:
            _print(frame_view(opened, opened[frame], node, _picture(opened, frame, node, among_others=True)))


@trace.command()
def why(
    path: TraceFile,
    frame: FrameNumber = None,
    node: NodeName = None,
    state: Annotated[str | None, Option(help="Weigh this state. Default: the most believed.")] = None,
    against: Annotated[str | None, Option(help="The state to weigh it against. Default: the next.")] = None,
    changed: Annotated[bool, Option("--changed", help="Explain the change since the frame before.")] = False,
    since: Annotated[int | None, Option(help="Explain the change since this frame.")] = None,
    event: Annotated[bool, Option("--event", help="Explain the event that holds the frame.")] = False,
    bars: Bars = False,
    depth: Annotated[int, Option(min=1, help="How many levels of the network the bars explain.")] = 4,
    object_id: ObjectId = None,
    as_json: Json = False,
) -> None:
    """Explain a belief, a change in it or an event, down to the measured values."""
    from lampi.views.objects import speaker_note
    from lampi.views.why import WhyView

    with _open(path, object_id) as opened:
        frame = _or_last(opened, frame)
        if event and (node or state or against or changed or since is not None):
            raise InputError("--event chooses its own node and state, so it takes only --frame and --depth")
        if event:
            answer = opened.why_event(frame, depth=depth)
        elif changed or since is not None:
            answer = opened.why_changed(frame, node, state, against, since=since, depth=depth)
        else:
            answer = opened.why(frame, node, state, against, depth=depth)
        hint, result = "--bars adds the weight of each message.", opened[answer.frame]
        if as_json:
            _print(answer.as_record(), as_json)
        else:
            notes = speaker_note(opened.layout, result, answer.node, "--object names another")
            picture = _picture(opened, answer.frame, answer.node)
            _print(WhyView(answer, picture, bars=bars, hint=hint, notes=notes))


@trace.command("what-if")
def what_if(
    path: TraceFile,
    findings: Annotated[
        list[str] | None,
        Argument(metavar="[NODE=VALUE]...", help="A state, a number, or likelihoods: 0.7,0.3."),
    ] = None,
    without: Annotated[
        list[str] | None, Option(metavar="NODE", help="Withdraw this finding; may be repeated.")
    ] = None,
    frame: FrameNumber = None,
    node: Annotated[str | None, Option(help="Take this node's most believed state as the decision.")] = None,
    object_id: ObjectId = None,
    as_json: Json = False,
) -> None:
    """Try other findings. With none, show what would flip the decision, conflicts and what to measure."""
    from lampi.cli.query import read_case
    from lampi.views.whatif import outcome_view

    with _open(path, object_id) as opened:
        frame = _or_last(opened, frame)
        if evidence := read_case(opened.model, findings or []) | dict.fromkeys(without or ()):
            outcome = opened.what_if(frame, evidence)
            _print(outcome.as_record() if as_json else outcome_view(opened[frame], outcome), as_json)
        else:
            _print(opened.sensitivity(frame, node), as_json)


@trace.command()
def numbers(
    path: TraceFile,
    frame: FrameNumber = None,
    node: NodeName = None,
    count: Annotated[int, Option(min=1, help="How many entries to list.")] = 8,
    object_id: ObjectId = None,
    as_json: Json = False,
) -> None:
    """List the table entries that a belief depends on most, and the smallest change that flips it."""
    with _open(path, object_id) as opened:
        _print(opened.numbers(_or_last(opened, frame), node, count=count), as_json)


@trace.command()
def messages(
    path: TraceFile,
    frame: FrameNumber = None,
    node: Annotated[str | None, Option(help="Only those to, from or about this node.")] = None,
    object_id: ObjectId = None,
    as_json: Json = False,
) -> None:
    """List the λ and π messages of one frame, in logical time."""
    from lampi.views.messages import message_table

    with _open(path, object_id) as opened:
        sent = opened.messages(_or_last(opened, frame), node)
        _print(sent if as_json else message_table(sent, opened.layout), as_json)


@trace.command()
def diff(
    path: TraceFile,
    other: Annotated[Path, Argument(help="Another run of the same source.")],
    frame: Annotated[int | None, Option(help="Explain this frame's difference.")] = None,
    node: Annotated[str | None, Option(help="Compare only this node's belief.")] = None,
    labels: Annotated[
        Path | None, Option(help="Say which of these frames were mended, and which broken.")
    ] = None,
    scenario: Annotated[
        str | None, Option(help="The scenario that knows what the labels' columns mean.")
    ] = None,
    bars: Bars = False,
    object_id: ObjectId = None,
    as_json: Json = False,
) -> None:
    """Compare two runs: their set-up, and the frames, beliefs and features that differ."""
    from lampi.views.why import WhyView

    with _open(path, object_id) as first, _open(other, object_id) as second:
        reader = open_scenario(scenario) if scenario else None
        difference = first.diff(second, node, frame, labels=labels, scenario=reader)
        _print(difference, as_json)
        if difference.why and not as_json:
            _print("")
            picture = _picture(second, difference.why.frame, difference.why.node)
            _print(WhyView(difference.why, picture, headed=False, bars=bars))


@trace.command()
def export(
    path: TraceFile,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A .csv, .tsv, .jsonl, .html, .mp4, .png or MOT .txt. Default: print CSV.",
        ),
    ] = None,
    frame: Annotated[
        list[int] | None, Option(help="Only this frame; in a report, explain it too. May be repeated.")
    ] = None,
    start: Start = None,
    end: End = None,
    node: Annotated[
        str | None, Option(help="Only this node, in a table, events, a plot or a report.")
    ] = None,
    events: Annotated[
        bool, Option("--events", help="One row per event: start, end and peak belief.")
    ] = False,
    plot: Annotated[bool, Option("--plot", help="Plot the beliefs, as .png, .svg or .pdf.")] = False,
    features: Annotated[bool, Option("--features", help="Add the measured values.")] = False,
    smooth: Annotated[bool, Option("--smooth", help="Let beliefs use the later frames too.")] = False,
    most_probable: Annotated[
        bool, Option("--most-probable", help="Add the most probable sequence of states.")
    ] = False,
    object_id: ObjectId = None,
    source: FullSize = None,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON Lines in place of CSV.")] = False,
) -> None:
    """Write a table of results or events, a report, an annotated video or picture, tracks or a plot."""
    from rich.console import Console
    from rich.progress import Progress

    from lampi.sources.content import paths_of

    if output is None and not sys.stdout.isatty() and isinstance(sys.stdout, io.TextIOWrapper):
        # A table in a pipe is the same as in a file.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    quiet = output is None or not sys.stderr.isatty()
    with (
        _open(path, object_id) as opened,
        Progress(console=Console(stderr=True), transient=True, disable=quiet) as bar,
    ):
        opened.export(
            output,
            frame=frame,
            start=start,
            end=end,
            node=node,
            events=events,
            plot=plot,
            features=features,
            smooth=smooth,
            most_probable=most_probable,
            json=as_json,
            overwrite=overwrite,
            inputs=paths_of(source),
            pictures=full_size(source, opened),
            progress=lambda results, count: bar.track(results, count, description="exporting"),
        )


def full_size(source: str | None, opened: "Trace") -> "Pictures | None":
    if source is None:
        return None
    from lampi.cli.pictures import SourcePictures  # loads OpenCV

    return SourcePictures(source, opened)


@contextlib.contextmanager
def _open(path: Path, object_id: int | None) -> Iterator["Trace"]:
    from lampi.trace import open_trace

    with open_trace(path) as whole:
        yield whole if object_id is None else whole.object(object_id)


def _or_last(opened: "Trace", frame: int | None) -> int:
    if not (span := opened.span):
        raise InputError(f"{opened.path} has no frames")
    return span[-1] if frame is None else frame


def _picture(opened: "Trace", frame: int, node: str | None, among_others: bool = False) -> "Picture | None":
    if not sys.stdout.isatty():
        return None
    from lampi.inspector.scene import traced_picture

    return traced_picture(opened, frame, node, among_others)


def _print(answer: object, as_json: bool = False) -> None:
    from lampi.results.wording import jsonable, plain

    if as_json:
        print(json.dumps(jsonable(answer), indent=2))
    elif sys.stdout.isatty():
        from rich.console import Console

        Console(highlight=False).print(answer)
    else:
        print(plain(answer))
