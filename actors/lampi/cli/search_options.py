"""The options of `lampi learn --structure`."""

import csv
from typing import Annotated, Any

from typer import Option

from lampi.errors import InputError

_LINK = "PARENT,CHILD"


def search_options(
    require: Annotated[
        list[str] | None, Option(metavar=_LINK, help="A link that the search must make; may be repeated.")
    ] = None,
    forbid: Annotated[
        list[str] | None, Option(metavar=_LINK, help="A link that it must not make; may be repeated.")
    ] = None,
    tier: Annotated[
        list[str] | None,
        Option(metavar="NODE,...", help="Give each tier in turn. No link will lead to an earlier one."),
    ] = None,
    max_parents: Annotated[
        int | None, Option(help="The most parents that the search may give a node.")
    ] = None,
    bootstrap: Annotated[
        int | None, Option(metavar="N", help="Report how sure each link is, from N resamples.")
    ] = None,
) -> dict[str, Any]:
    rules = {"required": pairs(require or []), "forbidden": pairs(forbid or [])}
    given = rules | {
        "tiers": list(map(_names, tier or [])),
        "max_parents": max_parents,
        "bootstrap": bootstrap,
    }
    return {name: value for name, value in given.items() if value not in (None, [])}


def pairs(texts: list[str]) -> list[tuple[str, str]]:
    for text in texts:
        if len(_names(text)) != 2:
            raise InputError(f"a link is written {_LINK}, got {text!r}")
    return [(parent, child) for parent, child in map(_names, texts)]


def _names(text: str) -> list[str]:
    """A name that has a comma goes in double quotes, as in a CSV file."""
    return [name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row]
