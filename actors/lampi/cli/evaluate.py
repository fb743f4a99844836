"""`lampi evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import attrs
from typer import Option

from lampi.cli.experiment import AsJson, Inputs, grouped, learning_options, show
from lampi.errors import InputError


@grouped(inputs=Inputs, options=learning_options)
def evaluate(
    inputs: Inputs,
    options: dict[str, Any],
    node: Annotated[
        str | None, Option("--node", "--target", help="The node to score. Default: the subject.")
    ] = None,
    against: Annotated[
        Path | None, Option(help="Another network, to compare with this one on the same cases.")
    ] = None,
    folds: Annotated[
        int | None, Option(min=2, help="Cross-validate: score each case by tables learned without it.")
    ] = None,
    save_folds: Annotated[
        Path | None, Option(help="A folder for the network that was learned without each fold.")
    ] = None,
    worst: Annotated[int, Option(min=0, help="How many of the worst cases to list.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Score a network on labelled frames or a table of cases."""
    from lampi.experiments.misses import Replay, as_arguments, unused_names
    from lampi.experiments.score_report import Evaluation
    from lampi.experiments.scoring import evaluate as score
    from lampi.formats.files import is_network_file
    from lampi.network import Network, load

    if not against and inputs.more_sources and is_network_file(inputs.more_sources[0]):
        against, inputs = (
            Path(inputs.more_sources[0]),
            attrs.evolve(inputs, more_sources=inputs.more_sources[1:]),
        )
    given, other = inputs.open(), load(against) if against else None
    features = [each.feature for each in other.nodes.values() if each.feature] if other else []
    with inputs.data(given, features) as data:
        scoring: dict[str, Any] = {"node": node, "folds": folds, "worst": worst}
        evaluation = score(given, data, against=other, **scoring, **inputs.columns, **options)
        if save_folds and not evaluation.folds:
            raise InputError("--save-folds needs --folds")
        if save_folds:
            evaluation.save_folds(save_folds)
        if not isinstance(evaluation, Evaluation):
            show(evaluation, as_json)
            return
        folder = str(save_folds or next(unused_names("traces/folds-{}")))
        again = as_arguments({**inputs.as_options, **scoring, **options, "save_folds": folder})
        replay = Replay(
            inputs.name,
            str(inputs.network) if inputs.network else None,
            tuple(inputs.settings or ()),
            not isinstance(given, Network),
            folder,
            () if save_folds else ("evaluate", str(inputs.name), *again),
        )
        show(attrs.evolve(evaluation, replay=replay), as_json)
