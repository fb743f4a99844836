import re
from pathlib import Path

import numpy as np
import pytest

import lampi
from lampi import Link, Node, Rule, Table
from lampi.formats import toml
from lampi.model.model import Model

MANUAL = Path(__file__).parents[2] / "docs/network-file.md"
EXAMPLE = re.search(r"```toml\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
ODD = 'a "b", [c] #é\\\n\x7f😀'


def test_the_example_in_the_manual_means_what_it_says():
    model = toml.loads(EXAMPLE)
    assert model.nodes["Distance"].states == ("0..0.1", "0.1..0.3", "0.3..1.5", "none")
    assert model.nodes["Distance"].table[0] == pytest.approx(np.array([81, 16, 5, 2]) / 104)
    assert model.split.nodes["Size@Pocket"].table.tolist() == [[0.9, 0.1], [0.4, 0.6]]
    assert model.nodes["Lumen"].link.persistence == 2
    assert [rule.advice for rule in model.rules] == ["steer left", "pull back"]


def test_every_field_survives():
    random = np.random.default_rng(0)
    expert = Table(random.dirichlet([1, 1], 3), random.random((3, 2)) * 1e20, sample_size=7, smoothing=0)
    nodes = [
        Node("B", ["x", "y"], ODD, expert, link=Link(rates=random.random((3, 2, 2))), description=ODD),
        Node(ODD, [ODD, "None", 1], link=Link(rates=random.random((3, 3)))),
        Node("Unbinned", parents=[ODD, "B"], shared=True, bins=4, nothing="absent", feature="dark.size[-2]"),
        Node("Leaf", ["low", "high"], bins=[-np.inf, 1e-9, np.inf], table={ODD: expert, "B": np.eye(2)}),
        Node("Joint", ["only"], [ODD, "B"], Table(counts=np.zeros((6, 1)), smoothing=0.5)),
    ]
    rules = [Rule(["P(B=x) > 0.5", "dark.size is missing"], ODD, ""), Rule()]
    model = Model(nodes, ODD, ODD, rules, ["dark.where"], "field.region", "B", ["scene.changed == true"])
    assert toml.loads(toml.dumps(model)) == model


def test_rows_are_written_a_line_each_beside_their_parents_states():
    nodes = [
        Node("A", ["a", "b"]),
        Node("B", ["p"]),
        Node("C", ["x", "y"], ["A", "B"], [[1, 0], [0.25, 0.75]]),
    ]
    assert "table = [\n    [1, 0],  # A=a, B=p\n    [0.25, 0.75],  # A=b, B=p\n]" in toml.dumps(Model(nodes))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nothing =", "nothnig =", "no key 'nothnig' in node 'Distance'; did you mean 'nothing'"),
        ("link.persistence", "link.persistance", "did you mean 'persistence'"),
        ("[[rules]]", "[[rule]]", "did you mean 'rules'"),
        ("advice =", "advise =", "in rule 1; did you mean 'advice'"),
        ("format = 1", "", "starts with the line `format = 1`"),
        ("format = 1", "format = 2", "has format 2"),
        ('name = "lumen"', "name = 3", "'name' in the network must be text"),
        ("[0.6, 0.4]", "[0.6, 0.3]", "node 'Lumen': row 1 of the table sums to 0.9"),
        ("[0.6, 0.4]", "[0.6 0.4]", "not valid TOML.*line 8"),
        ("[0.6, 0.4]", "[" * 5000 + "]" * 5000, "not valid TOML"),
        ("given.Pocket", "given.Pokket", "node 'Size': expected a table for each"),
        ('parents = ["Lumen"]', 'parents = ["Lumne"]', "did you mean 'Lumen'"),
        ("bins = [0, 0.02, 1]", "bins = [0, 0.02, 1]\nsmoothing = 2", "'smoothing' belongs in those"),
    ],
    ids=range(13),
)
def test_a_slip_is_refused_with_its_cause(old, new, message):
    with pytest.raises(lampi.InvalidNetwork, match=message):
        toml.loads(EXAMPLE.replace(old, new))


def test_a_file_in_toml_1_1_opens():
    text = 'format = 1\n[nodes]\nA = {\n  states = ["a", "b"],\n  table = [0.25, 0.75],\n}\n'
    assert toml.loads(text).nodes["A"].table.tolist() == [0.25, 0.75]
