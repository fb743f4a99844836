import attrs
import numpy as np
import pytest

import lampi
from lampi import Node

# An "odd" shape rules out every state of Ball. Frame 2 has only such candidates.
SHAPES = [
    ["odd", "flat"],
    ["flat", "round", "odd"],
    ["odd", "odd"],
    ["round"],
    ["flat", "flat"],
    ["odd", "round"],
]


@attrs.frozen
class Blob:
    shape: str


@lampi.extractor
def blobs(frame: lampi.Frame) -> list[Blob]:
    return [Blob(shape) for shape in SHAPES[frame.index]]


def frames():
    for at in range(len(SHAPES)):
        yield lampi.Frame(np.zeros((4, 4), np.uint8), at, at / 10, labels={"Ball": ["no", "yes"][at % 2]})


@pytest.mark.parametrize("link", [None, lampi.Link(persistence=0.3)])
def test_evaluate_scores_the_beliefs_of_a_run_also_where_candidates_are_impossible(link):
    nodes = [
        Node("Ball", ["yes", "no"], table=[0.3, 0.7], link=link),
        Node(
            "Shape", ["round", "flat", "odd"], "Ball", [[0.8, 0.2, 0], [0.1, 0.9, 0]], feature="blobs.shape"
        ),
    ]
    scenario = lampi.Scenario(lampi.Network(nodes), [blobs], source=frames)
    results = list(scenario.run())
    assert [result.propagation.chosen for result in results] == [1, 1, 0, 0, 0, 1]
    assert results[0].beliefs["Ball"]["yes"] == pytest.approx(0.3 * 0.2 / (0.3 * 0.2 + 0.7 * 0.9))
    scored = lampi.evaluate(scenario, lampi.observe(scenario))
    assert list(scored.beliefs[:, 0]) == pytest.approx([result.beliefs["Ball"]["yes"] for result in results])
