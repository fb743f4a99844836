"""`lampi evaluate`."""

from typing import Annotated, Any

import attrs
from typer import Option

from lampi.cli.experiment import AsJson, Inputs, grouped, learning_options, show


@grouped(inputs=Inputs, options=learning_options)
def evaluate(
    inputs: Inputs,
    options: dict[str, Any],
    node: Annotated[
        str | None, Option("--node", "--target", help="The node to score. Default: the subject.")
    ] = None,
    folds: Annotated[
        int | None, Option(min=2, help="Cross-validate: score each case by tables learned without it.")
    ] = None,
    worst: Annotated[int, Option(min=0, help="How many of the worst cases to list.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Score a network on labelled frames or a table of cases."""
    from lampi.experiments.scoring import evaluate as score

    given = inputs.open()
    with inputs.data(given) as data:
        evaluation = score(given, data, node=node, folds=folds, worst=worst, **inputs.columns, **options)
        show(attrs.evolve(evaluation, replayed_as=inputs.arguments), as_json)
