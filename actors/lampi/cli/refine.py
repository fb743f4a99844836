"""`lampi refine`."""

from collections.abc import Iterable
from typing import Annotated, Any

from typer import Option

from lampi.cli.experiment import AsJson, Inputs, Only, Output, grouped, learning_options
from lampi.cli.options import Overwrite
from lampi.errors import InputError


@grouped(inputs=Inputs, options=learning_options)
def refine(
    inputs: Inputs,
    options: dict[str, Any],
    output: Output = None,
    overwrite: Overwrite = False,
    only: Only = None,
    create: Annotated[
        list[str] | None,
        Option(metavar="A,B=NAME", help="Name the common cause of two siblings; may be a column."),
    ] = None,
    replace: Annotated[
        list[str] | None, Option(metavar="A,B=FEATURE", help="Try this feature, or column, in their place.")
    ] = None,
    rho: Annotated[float, Option(min=0, max=1, help="The threshold for Pearson's ρ and Cramér's V.")] = 0.3,
    tau: Annotated[float, Option(min=0, max=1, help="The threshold for Kendall's τ.")] = 0.25,
    folds: Annotated[int, Option(min=2, help="For cross-validating the remedies.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Test a network's independence assumptions, and mend those that fail."""
    from lampi.experiments.refine import refine as mend

    path, given = inputs.destination(output, "refined", overwrite), inputs.open()
    causes, functions = _by_pair(create), _by_pair(replace)
    with inputs.data(given, functions.values()) as data:
        options |= {"only": only, **inputs.columns}
        refined = mend(
            given, data, create=causes, replace=functions, rho=rho, tau=tau, folds=folds, **options
        )
        inputs.save(refined.network, path, refined, as_json)


def _by_pair(assignments: list[str] | None) -> dict[Iterable[str], Any]:
    found: dict[Iterable[str], Any] = {}
    for assignment in assignments or ():
        names, _, value = assignment.partition("=")
        pair = tuple(name.strip() for name in names.split(","))
        if len(pair) != 2 or not value.strip():
            raise InputError(f"expected two nodes and a name, as in Mean,Variance=Shade, got {assignment!r}")
        found[pair] = value.strip()
    return found
