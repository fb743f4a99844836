"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lampi.errors import InputError

if TYPE_CHECKING:
    from lampi.runs.scenario import Scenario

ScenarioName = Annotated[
    str, Argument(metavar="SCENARIO", help="A registered name (see `lampi plugins list`), script or network.")
]
Sources = Annotated[
    list[str] | None,
    Option(
        "--source",
        help="A video, folder, image, camera, stream, table, file of boxes or trace; may be repeated.",
    ),
]
MoreSources = Annotated[
    list[str] | None, Argument(metavar="[SOURCE]...", help="More sources, so that --source *.mp4 works.")
]
NetworkFile = Annotated[Path | None, Option("--network", help="Use this network in place of the scenario's.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="PLUGIN.SETTING=VALUE", help="Change a plugin's setting; may be repeated."),
]
Stills = Annotated[bool, Option("--stills", help="Treat the frames as unrelated.")]
Fps = Annotated[
    float | None, Option(help="Frames per second of a folder. For a video or table, replaces its times.")
]
Start = Annotated[str | None, Option(help="The first frame, or a time such as 12.5s, 1:30 or 00:01:30:12.")]
End = Annotated[str | None, Option(help="Stop before this frame or time.")]
Stride = Annotated[int, Option(min=1, help="Take one frame in this many.")]
BitDepth = Annotated[int | None, Option(help="How many bits of a 16-bit picture are used.")]
Detections = Annotated[
    list[str] | None,
    Option(metavar="[NAME=]FILE", help="One detector's boxes in the source's pictures; may be repeated."),
]
Size = Annotated[
    str | None, Option(metavar="WxH", help="The pictures' size, for boxes that come without them.")
]
Kinds = Annotated[
    list[str] | None,
    Option("--kind", metavar="CLASS", help="Read only boxes of this class; may be repeated."),
]
TimeColumn = Annotated[
    str | None, Option("--time", metavar="COLUMN", help="A table's column of times. Default: found by name.")
]
SequenceColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="A table's column of sequences. Default: found by name.")
]
Strict = Annotated[bool, Option("--strict", help="Stop at the first plugin that fails.")]
Timeout = Annotated[float | None, Option(help="Seconds that a plugin may take per frame. Default: 5.")]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Replace a trace, or a file of another kind. An input is never replaced."),
]
Workers = Annotated[int | None, Option(min=1, help="Processes for several sources. Default: one per core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run several sources on this Dask cluster.")]


def read_settings(assignments: list[str] | None) -> dict[str, dict[str, str]]:
    settings: dict[str, dict[str, str]] = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        plugin, dot, setting = name.strip().partition(".")
        if not (equals and dot):
            raise InputError(f"--set takes PLUGIN.SETTING=VALUE, got {assignment!r}")
        settings.setdefault(plugin, {})[setting] = value
    return settings


def open_scenario(name: str, network: Path | None = None, settings: list[str] | None = None) -> "Scenario":
    from lampi.runs.registry import scenario

    found = scenario(name).with_settings(read_settings(settings))
    return found.with_network(network) if network else found
