"""Samples and answers as pandas, polars and Arrow tables."""

import numpy as np
import pandas
import polars
import pyarrow
import pytest

from lampi import Link, Network, Node

DOOR = Network(
    [
        Node("Door", ["shut", "open"], table=[0.7, 0.3], link=Link(persistence=5)),
        Node("Seen", ["shut", "open", "gone"], "Door", [[0.8, 0.2, 0], [0.1, 0.9, 0]]),
    ]
)
SEEN = {"Seen": ["open", None, "gone", "shut"]}
ANSWERS = {
    "sample": lambda: DOOR.sample(5),
    "query": lambda: DOOR.query(),
    "estimate": lambda: DOOR.estimate(samples=1000),
    "joint": lambda: DOOR.joint(["Seen", "Door"]),
    "batch": lambda: DOOR.query_batch(SEEN),
    "smooth": lambda: DOOR.smooth(SEEN, 1.0),
    "path": lambda: DOOR.most_probable_sequence({"Seen": ["open", None, "shut"]}, 1.0),
}


@pytest.mark.parametrize("kind", ANSWERS)
def test_every_library_gets_the_same_table(kind):
    answer = ANSWERS[kind]()
    columns = answer.to_arrow().to_pydict()
    assert answer.to_polars().to_dict(as_series=False) == columns
    assert pyarrow.table(answer).to_pydict() == columns
    assert pyarrow.Table.from_pandas(answer.to_pandas()).to_pydict() == columns


@pytest.mark.parametrize("kind", ["sample", "query", "batch"])
def test_pandas_is_stopped_from_making_a_column_of_node_names(kind):
    with pytest.raises(TypeError, match="to_pandas"):
        pandas.DataFrame(ANSWERS[kind]())


def test_the_columns_hold_the_answers():
    cases = DOOR.sample(50)
    assert cases.to_pandas()["Seen"].tolist() == cases["Seen"].tolist()
    assert cases.to_pandas()["Seen"].cat.categories.tolist() == ["shut", "open", "gone"]
    assert polars.DataFrame(cases)["Seen"].to_list() == cases["Seen"].tolist()
    batch = DOOR.query_batch(SEEN, "Door").to_pandas()
    assert list(batch) == ["P(Door=shut)", "P(Door=open)", "log_evidence", "impossible"]
    np.testing.assert_allclose(batch["P(Door=open)"], [0.27 / 0.41, 0.3, np.nan, 0.03 / 0.59])
    assert batch["impossible"].tolist() == [False, False, True, False]
    smoothed, path = ANSWERS["smooth"](), ANSWERS["path"]()
    assert smoothed.to_pandas()["P(Door=open)"][1] == smoothed["Door"][1, 1]
    assert path.to_pandas()["Door"].tolist() == path["Door"].tolist()
    assert ANSWERS["joint"]().to_arrow().to_pylist()[1] == {
        "Seen": "shut",
        "Door": "open",
        "probability": pytest.approx(0.03),
    }
