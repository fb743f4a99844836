"""`lampi convert`: a network from one file format to another."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lampi.cli.options import Overwrite
from lampi.files import check_output, printable

if TYPE_CHECKING:
    from lampi.model.model import Model


def convert(
    network: Annotated[Path, typer.Argument(help="The network file to read.")],
    output: Annotated[Path, typer.Argument(help="The file to write; its extension names the format.")],
    overwrite: Overwrite = False,
) -> None:
    """Convert a network between TOML, BIF, XMLBIF, NET, XDSL and UAI, or draw it as SVG or DOT."""
    from lampi.formats import drawing
    from lampi.formats.files import check_network_output, format_of, read_model, write_model

    if drawing.is_drawing(output):
        check_output(output, drawing.DRAWING, overwrite, [network])
        drawing.write(model := read_model(network), output, overwrite)
        print(f"drew {printable(str(output))}: {len(model.nodes):,} nodes")
        return
    keeps_everything = format_of(output) == "toml"
    check_network_output(output, overwrite, [network])
    model = read_model(network)
    write_model(model, output, overwrite)
    print(
        f"wrote {printable(str(output))}: {len((model if keeps_everything else model.split).nodes):,} nodes"
    )
    if not keeps_everything and (lost := _beyond_probabilities(model)):
        print(f"lampi: left out, since only .toml holds them: {', '.join(lost)}", file=sys.stderr)


def _beyond_probabilities(model: "Model") -> list[str]:
    nodes = model.nodes.values()
    present = {
        "counts": any(table.counts is not None for node in nodes for table in node.tables),
        "features": model.features,
        "bins": any(node.bins for node in nodes),
        "links in time": any(node.link for node in nodes),
        "scores": any(node.scores for node in nodes),
        "rules": model.rules,
    }
    return [name for name, found in present.items() if found]
