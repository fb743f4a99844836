"""`lampi label`."""

import contextlib
import sys
from typing import Annotated, Any

from typer import Option

from lampi.cli.experiment import Inputs, Output, grouped, learning_options
from lampi.cli.options import Overwrite
from lampi.errors import InputError
from lampi.files import printable


@grouped(inputs=Inputs, options=learning_options)
def label(
    inputs: Inputs,
    options: dict[str, Any],
    output: Output = None,
    overwrite: Overwrite = False,
    node: Annotated[str | None, Option(help="The node to ask about. Default: the subject.")] = None,
    count: Annotated[int | None, Option(min=0, help="Finish after this many answers.")] = None,
    lines: Annotated[bool, Option("--lines", help="Ask in lines of text, as without a terminal.")] = False,
    as_json: Annotated[bool, Option("--json", help="Ask in lines, each a JSON object.")] = False,
) -> None:
    """Ask about the frames that teach most, add the answers to --labels, and learn from them."""
    from lampi.labelling.lines import ask_in_lines
    from lampi.labelling.session import Labelling
    from lampi.learning.options import LearningOptions

    if inputs.cases or inputs.truth_file:
        raise InputError("labelling takes frames, and neither a table of cases nor --truth")
    if not inputs.labels or len(inputs.labels) > 1:
        raise InputError("name the one file that takes the answers, as in --labels labels.csv")
    [path], destination = inputs.labels, inputs.destination(output, "learned", overwrite)
    scenario, sources = inputs.open(), inputs.all_sources or None
    seed = LearningOptions.of(scenario.model, options).seed
    session = Labelling(scenario, sources, path, node=node, seed=seed, **inputs.measuring)
    for note in session.notes:
        print(printable(f"Note: {note}."), file=sys.stderr)
    if lines or as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        ask_in_lines(session, count, as_json)
    elif session.question and count != 0:
        from lampi.labelling.screen import LabellingScreen

        (screen := LabellingScreen(session, count)).run()
        if screen.return_code:
            raise SystemExit(screen.return_code)
    print(printable(f"Added {session.answered:,} row(s) to {path}."), file=sys.stderr)
    if not session.standing.labelled:
        print("Nothing is labelled yet, so no network was written.", file=sys.stderr)
        return
    learned = session.learn(**options)
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        inputs.save(learned.network, destination, learned)
