"""Count the tables of the shipped bicycle network from drawn scenes, in place.

python training/learn_bicycle.py
"""

from pathlib import Path

import attrs

import lampi
import lampi_bicycle
from lampi_bicycle.scenes import drawn_scenes


def without_counts(node: lampi.Node) -> lampi.Node:
    tables = [attrs.evolve(table, counts=None) for table in node.tables]
    return node.replace(table=dict(zip(node.parents, tables, strict=True)) if node.shared else tables[0])


if __name__ == "__main__":
    bicycle = lampi.scenario("bicycle")
    subjective = bicycle.network.replace(nodes=map(without_counts, bicycle.network.nodes.values()))
    bicycle = bicycle.with_network(subjective)
    scenes = lampi.observe(bicycle, drawn_scenes(frames=1000))
    lampi.learn(bicycle, scenes).network.save(Path(lampi_bicycle.__file__).with_name("bicycle.toml"))
