"""`lampi learn`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lampi.cli.experiment import Inputs, Only, Output, grouped, learning_options
from lampi.cli.options import Overwrite
from lampi.errors import InputError


@grouped(inputs=Inputs, options=learning_options)
def learn(
    inputs: Inputs,
    options: dict[str, Any],
    output: Output = None,
    overwrite: Overwrite = False,
    add: Annotated[
        bool, Option("--add", help="Add to the network's counts, instead of starting afresh.")
    ] = False,
    only: Only = None,
    merge: Annotated[
        list[Path] | None, Option(metavar="NETWORK", help="Add this network's counts; may be repeated.")
    ] = None,
    structure: Annotated[
        str | None,
        Option(help="Learn the links too: chow-liu, tan, polytree or naive. NETWORK may be left out."),
    ] = None,
    root: Annotated[str | None, Option(help="The root of the tree, or the class of a tan.")] = None,
) -> None:
    """Learn a network's tables from labelled frames or a table of cases."""
    from lampi.experiments import learn as learning
    from lampi.experiments.learn_links import learn_structure
    from lampi.network import load

    path = inputs.destination(output, "learned", overwrite, merge or ())
    others = [load(other) for other in merge or ()]
    if (structure and (add or only)) or (root and not structure):
        raise InputError("--root goes with --structure, and --add and --only do not")
    given = None if structure and inputs.cases and not inputs.name else inputs.open()
    if others and given and not (inputs.cases or inputs.all_sources):
        inputs.save(learning.merge(given, *others), path)
        return
    with inputs.data(given) as data:
        if structure:
            learned = learn_structure(data, structure, root, nodes=given, **options)
            print(learned.network, end="\n\n")
        else:
            learned = learning.learn(given, data, add=add, only=only, **inputs.columns, **options)
        inputs.save(learning.merge(learned.network, *others), path, learned)
