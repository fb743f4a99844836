"""`lampi plugins`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lampi.cli import options

plugins = typer.Typer(help="List, create and check plugins.")


@plugins.command("list")
def list_plugins(
    script: Annotated[Path | None, Argument(help="List this .py file's plugins instead.")] = None,
) -> None:
    """Show each plugin's origin, features and settings, the scenarios, and whatever failed to load."""
    from lampi.cli.plugin_views import print_listing
    from lampi.runs.registry import installed_scenarios
    from lampi.sensing.registry import installed_plugins, script_plugins

    if script:
        print_listing(script_plugins(script), [])
    else:
        print_listing(installed_plugins(), installed_scenarios())


@plugins.command()
def new(
    name: Annotated[Path, Argument(help="The folder to write, and the plugin's name.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Write an installable package with an extractor, a relation, a network, a scenario and tests."""
    from lampi.sensing.scaffold import create_package

    create_package(name, overwrite)
    place = name if name.is_absolute() else f"./{name}"
    print(f"wrote {name}. Next:\n  pip install -e {place}\n  lampi run {name.name}")


@plugins.command()
def check(
    name: Annotated[str, Argument(help="An installed plugin, a .py file, or FILE.py:NAME.")],
    source: Annotated[
        str | None, Option(help="Also draw its regions and histograms on these frames.")
    ] = None,
    frames: Annotated[int, Option(min=1, help="The most frames to take from the source.")] = 200,
    output: Annotated[Path | None, Option(help="Save the frames with their regions as this picture.")] = None,
    overwrite: options.Overwrite = False,
    settings: options.Settings = None,
    timeout: options.Timeout = None,
) -> None:
    """Try a plugin on awkward frames: types, finite and repeatable values, no change to the frame, time."""
    from lampi.cli.plugin_process import Crashed, PluginProcess
    from lampi.cli.plugin_views import SHEET, print_survey, print_trials
    from lampi.errors import InputError, PluginError
    from lampi.files import check_output, printable
    from lampi.sensing.plugin_files import files_of
    from lampi.sensing.registry import named_plugins
    from lampi.sources.content import paths_of

    if output and not source:
        raise InputError("--output saves frames from a --source; give one")
    chosen, failures = options.read_settings(settings), []
    with contextlib.closing(PluginProcess(name, chosen)) as process:
        process.try_loading()
        named = named_plugins(name, chosen)
        if output:
            check_output(output, SHEET, overwrite, [*paths_of(source), *files_of(named).certain])
        for plugin in named:
            try:
                done = process.trials(plugin.name, timeout)
                print_trials(plugin, done)
                faults = any(trial.problems for trial in done)
                if source and plugin.kind == "extractor":
                    found = process.survey(plugin.name, source, frames, timeout)
                    print_survey(found, output, overwrite)
                    faults = faults or any(problem.plugin for problem in found.summary.problems.values())
                if faults:
                    failures.append(f"{plugin.name} failed the checks")
            except Crashed as crash:
                failures.append(str(crash))
    if failures:
        raise PluginError(printable("; ".join(failures)))
