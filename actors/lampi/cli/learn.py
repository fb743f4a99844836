"""`lampi learn`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lampi.cli.experiment import Inputs, Only, Output, grouped, learning_options
from lampi.cli.options import Overwrite
from lampi.cli.search_options import pairs, search_options
from lampi.errors import InputError


@grouped(inputs=Inputs, options=learning_options, search=search_options)
def learn(
    inputs: Inputs,
    options: dict[str, Any],
    search: dict[str, Any],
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
        Option(
            help="Learn the links too: search, chow-liu, tan, polytree or naive. NETWORK may be left out."
        ),
    ] = None,
    root: Annotated[str | None, Option(help="The root of the tree, or the class of a tan.")] = None,
    link: Annotated[
        list[str] | None,
        Option(metavar="PARENT,CHILD", help="In place of NETWORK, your own link; may be repeated."),
    ] = None,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="How many times each case counts.")] = None,
) -> None:
    """Learn a network's tables from labelled frames or a table of cases."""
    from lampi.experiments import learn as learning
    from lampi.experiments.learn_links import learn_structure
    from lampi.learning.columns import linked_network_for
    from lampi.network import Network, load

    path = inputs.destination(output, "learned", overwrite, merge or ())
    others = [load(other) for other in merge or ()]
    if (structure and (add or only or link)) or ((root or search) and not structure):
        raise InputError(
            "--root and the options of a search go with --structure; --add, --only and --link do not"
        )
    if link and (inputs.name or not inputs.cases):
        raise InputError("--link takes the place of NETWORK, and needs --cases")
    given = None if (structure or link) and inputs.cases and not inputs.name else inputs.open()
    options |= {"weights": weights}
    if others and given and not (inputs.cases or inputs.all_sources):
        inputs.save(learning.merge(given, *others), path)
        return
    with inputs.data(given) as data:
        learned: learning.Learned
        if structure:
            learned = learn_structure(data, structure, root, nodes=given, **search, **options)
            print(learned.network, end="\n\n")
        else:
            if link:
                model, data = linked_network_for(data, pairs(link))
                given = Network.of(model)
            learned = learning.learn(given, data, add=add, only=only, **inputs.columns, **options)
        inputs.save(learning.merge(learned.network, *others), path, learned)
