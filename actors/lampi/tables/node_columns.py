"""Which columns of a table each node reads: the one with its name, that of its feature, or its scores."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from lampi.errors import UnknownName, about, unknown
from lampi.model.model import Model
from lampi.model.sharing import nodes_and_copies
from lampi.model.table import Floats
from lampi.tables.cells import cell_text, number
from lampi.tables.columns import plain
from lampi.tables.distinct import distinct
from lampi.tables.grouping import grouping_names
from lampi.tables.headers import refuse_misspelt, renamings, resembling
from lampi.tables.numerals import parsed_numbers
from lampi.tables.places import names_a_place


def expected_columns(model: Model) -> set[str]:
    """Every name that a column may have and be read by some node."""
    nodes = nodes_and_copies(model)
    scores = {name for node in nodes.values() if node.scores for name in node.scores.names}
    features = {node.feature for node in nodes.values() if node.feature and node.name != model.subject}
    is_node = resembling(nodes if features else ())
    return {*nodes, *scores, *(feature for feature in features if not is_node(feature))}


def node_columns(columns: Mapping[str, Any], model: Model) -> dict[str, Any]:
    """Key the columns by the nodes that read them. A node's several scores are joined into one array."""
    nodes, expected = nodes_and_copies(model), expected_columns(model)
    renamed = renamings(columns, expected)
    columns = {renamed.get(name, name): column for name, column in columns.items()}
    found = {name: column for name, column in columns.items() if name in nodes}
    for name, node in model.nodes.items():
        if name not in found and node.scores and not columns.keys().isdisjoint(node.scores.names):
            for absent in (score for score in node.scores.names if score not in columns):
                raise unknown("column", absent, columns, f"the scores of node {name!r}")
            found[name] = np.column_stack([as_numbers(columns[each], each) for each in node.scores.names])
        elif name not in found and node.feature in expected and node.feature in columns:
            found[name] = columns[str(node.feature)]
    strays = [name for name in columns if name not in expected]
    placing = {*grouping_names(strays), *filter(names_a_place, strays)}
    refuse_misspelt([*found, *(name for name in strays if name not in placing)], nodes)
    refuse_only_strays(found or columns, nodes)
    return found


def evidence_columns(model: Model, columns: Collection[str]) -> set[str]:
    """Pick the nodes that a run observes: those that are measured or, if no node has a feature, all."""
    measured = {name for name, node in model.split.nodes.items() if node.feature}
    scored = {name for name, node in model.split.nodes.items() if node.scores}
    return (measured | scored).intersection(columns) if measured else set(columns)


def label_columns(model: Model) -> set[str]:
    """In a table of frames, these columns hold the truth: the subject's, and those of the linked nodes."""
    return {model.split.subject, *(name for name, node in model.nodes.items() if node.link)}


def refuse_only_strays(columns: Collection[str], nodes: Collection[str]) -> None:
    if not any(name in nodes for name in columns) and (stray := next(filter(None, columns), None)):
        raise UnknownName(f"no column is named after a node: {unknown('node', stray, nodes)}")


def as_numbers(column: Any, name: str) -> Floats:
    """Read any column as numbers, with NaN where one is missing."""
    if isinstance(column := parsed_numbers(plain(column)), np.ndarray) and column.dtype.kind in "iuf":
        return column.astype(float)
    values, positions = distinct(column)
    with about(f"column {name!r}"):
        return np.array([number(cell_text(value)) for value in values], float)[positions]
