"""A column of pandas, polars or Arrow gives what the same values in a list give."""

import datetime
from decimal import Decimal

import anyio
import numpy as np
import pandas
import polars
import pyarrow
import pytest

import lampi
from lampi import Node

DAYS = [datetime.datetime(2024, 5, day) for day in (1, 2)]
WAITS = [datetime.timedelta(seconds=count) for count in (1, 2)]
KINDS = {
    "text": ({"states": ["b", "a"]}, ["b", "a"]),
    "whole": ({"states": [2, 1]}, [2, 1]),
    "truth": ({"states": ["yes", "no"]}, [True, False]),
    "fraction": ({"states": ["0.1", "0.70"]}, [0.1, 0.7]),
    "measure": ({"bins": [0, 0.7, 1]}, [0.1, 0.7]),
    "date": ({"states": DAYS}, DAYS),
    "wait": ({"states": WAITS}, WAITS),
    "soft": ({"states": ["b", "a"]}, [[0.5, 0.25], [0.125, 1.0]]),
}
TYPES = {
    "text": (
        [object, "string", "category", pandas.ArrowDtype(pyarrow.large_string())],
        [polars.String, polars.Categorical, polars.Enum(["b", "a", "unused"]), polars.Object],
        [pyarrow.string_view(), pyarrow.binary(), pyarrow.dictionary(pyarrow.int8(), pyarrow.string())],
    ),
    "whole": (
        ["Int8", float, "category", "Sparse[float]"],
        [polars.UInt8, polars.Int128, polars.Decimal(5, 2)],
        [pyarrow.decimal128(5, 0), pyarrow.dictionary(pyarrow.int8(), pyarrow.int64())],
    ),
    "truth": (["boolean", object, "category"], [polars.Boolean], [pyarrow.bool_()]),
    "fraction": (["float32", "Float32"], [polars.Float32], [pyarrow.float32()]),
    "measure": (["float32", "Float64", "category"], [polars.Float32], [pyarrow.float32()]),
    "date": (["datetime64[ns]", "datetime64[s, UTC]"], [polars.Datetime("ns")], [pyarrow.timestamp("ms")]),
    "wait": (["timedelta64[ns]"], [polars.Duration("ns")], [pyarrow.duration("ns")]),
    "soft": (
        [object],
        [polars.List(polars.Float32), polars.Array(polars.Float64, 2)],
        [pyarrow.list_(pyarrow.float64()), pyarrow.list_(pyarrow.float32(), 2)],
    ),
}


def network_with(**leaf):
    root = Node("Root", ["on", "off"], table=[0.5, 0.5], link=lampi.Link(persistence=1))
    return lampi.Network([root, Node("Leaf", parents="Root", table=[[0.9, 0.1], [0.2, 0.8]], **leaf)])


def tables(kind, values):
    """Yield each table with its rows, in the forms that its library gives them."""
    of_pandas, of_polars, of_arrow = TYPES[kind]
    for dtype in of_pandas:
        frame = pandas.DataFrame({"Leaf": pandas.Series(values, dtype=dtype)})
        yield frame, [frame.iloc[at] for at in range(len(values))]
        yield frame, [{"Leaf": frame["Leaf"][at]} for at in range(len(values))]
    for dtype in of_polars:
        frame = polars.DataFrame({"Leaf": polars.Series(values, dtype=dtype)})
        yield frame, [frame[at] for at in range(len(values))]
    for dtype in of_arrow:
        table = pyarrow.table({"Leaf": pyarrow.array(values, dtype)})
        yield table, [{"Leaf": cell} for cell in table["Leaf"]]
    if kind in ("fraction", "measure"):
        frame = pandas.DataFrame({"Leaf": [value and Decimal(str(value)) for value in values]})
        yield frame, list(frame.itertuples())
        yield polars.from_pandas(frame).lazy(), frame.to_dict("records")


@pytest.mark.parametrize("kind", KINDS)
def test_any_column_is_as_its_values_in_a_list(kind):
    leaf, (first, second) = KINDS[kind]
    network, values = network_with(**leaf), [first, None, second, second]
    likelihoods = [first, second] if kind == "soft" else np.eye(2)
    on, off = (np.array([[0.9, 0.1], [0.2, 0.8]]) @ np.transpose(likelihoods)).tolist()
    expected = [on[0] / (on[0] + off[0]), 0.5, *[on[1] / (on[1] + off[1])] * 2]
    smoothed = [each["Root"]["on"] for each in network.smooth([{"Leaf": value} for value in values], 0.5)]
    counted = network.update({"Root": ["on"] * 4, "Leaf": values}).nodes["Leaf"].table
    for table, rows in tables(kind, values):
        assert network.query_batch(table)["Root"][:, 0] == pytest.approx(expected), table
        assert network.query_batch(rows)["Root"][:, 0] == pytest.approx(expected), table
        assert [network.query(row)["Root"]["on"] for row in rows] == pytest.approx(expected), table
        assert [each["Root"]["on"] for each in network.smooth(table, 0.5)] == smoothed, table
        column = (table.collect() if isinstance(table, polars.LazyFrame) else table)["Leaf"]
        assert network.update({"Root": ["on"] * 4, "Leaf": column}).nodes["Leaf"].table == pytest.approx(
            counted
        )


def test_times_may_be_any_column():
    network = network_with(states=["b", "a"])
    frame = pandas.DataFrame({"Leaf": ["b", pandas.NA, "a"], "time": [0, 0.04, 0.7]}, index=[7, 8, 9])
    rows, spans = [{"Leaf": "b"}, {}, {"Leaf": "a"}], pandas.to_timedelta(frame["time"], "s")
    dates = spans + pandas.Timestamp("2024-05-31")
    forms = [frame["time"].astype("float32"), spans, dates, pandas.DatetimeIndex(dates, tz="Asia/Tokyo")]
    forms += [polars.Series(dates), pyarrow.array(spans), dates.to_numpy(), iter(dates.astype(str))]
    expected = [each["Root"]["on"] for each in network.filter(rows, [0, 0.04, 0.7])]
    for times in forms:
        assert [each["Root"]["on"] for each in network.filter(frame, times)] == pytest.approx(
            expected, abs=1e-12
        )
    paths = [network.most_probable_sequence(*given) for given in ((rows, 1), (frame, WAITS[0]))]
    assert len({tuple(each.log_probability for each in path) for path in paths}) == 1
    with pytest.raises(lampi.InputError, match="row 2 has no time"):
        network.smooth(frame, [DAYS[0], pandas.NaT, DAYS[1]])


def test_steps_live_networks_and_what_if_take_rows(tmp_path):
    network, picture = network_with(bins=[0, 0.7, 1]), np.zeros((8, 8), np.uint8)
    row = pandas.Series({"Leaf": 0.7, "Root": None}, dtype="Float32")
    expected = pytest.approx(0.1 / 0.9)
    with lampi.Scenario(network).start(trace=tmp_path / "t.db") as session:
        assert (
            session.step(picture, pandas.Timestamp(DAYS[0]), {"Leaf": pandas.NaT}).beliefs["Root"]["on"]
            == 0.5
        )
        result = session.step(picture, np.datetime64(DAYS[1]), row)
    assert (result.elapsed, result.beliefs["Root"]["on"]) == (86400, expected)
    with lampi.open_trace(tmp_path / "t.db") as trace:
        assert trace.what_if(0, row).beliefs["Root"]["on"] == expected

    async def live():
        async with network.live(row) as alive:
            return alive.posterior["Root"]["on"], (await alive.observe("Leaf", pandas.NA))["Root"]["on"]

    assert anyio.run(live) == (expected, pytest.approx(0.5))


def test_an_ordered_category_keeps_its_order(tmp_path):
    order, values = ["low", "medium", "high", "extreme"], ["high", "low", "medium", None] * 5
    frame = pandas.DataFrame(
        {
            "A": pandas.Categorical(values, order, ordered=True),
            "B": pandas.Categorical(values, order),
            "C": pandas.cut(list(range(20)), [-1, 2, 10, 20]),
        }
    )
    frame[["A", "B"]].to_parquet(tmp_path / "a.parquet")
    enum = polars.DataFrame({"A": polars.Series(values, dtype=polars.Enum(order)), "B": values})
    for table in (frame, tmp_path / "a.parquet", enum):
        nodes = lampi.learn_structure(table).network.nodes
        assert (nodes["A"].states, nodes["B"].states) == (tuple(order), ("high", "low", "medium"))
    assert lampi.learn_structure(frame).network.nodes["C"].states == ("(-1, 2]", "(2, 10]", "(10, 20]")


def test_experiments_take_data_frames_and_name_the_columns_that_they_leave_out():
    draws = np.random.default_rng(0)
    root = draws.choice(["on", "off"], 40).tolist()
    lists = {"Root": root, "Leaf (V)": draws.choice([0.1, 0.7, None], 40).tolist(), "Weather": root}
    frame = polars.DataFrame(lists, {"Root": polars.Categorical, "Leaf (V)": polars.Float32, "Weather": None})
    frame = frame.with_columns(time=polars.datetime_range(DAYS[0], DAYS[1], "1s", eager=True)[:40])
    for experiment in (lampi.learn, lampi.evaluate, lampi.refine):
        network = network_with(bins=[0, 0.7, 1])
        report = experiment(network, frame, time="time")
        assert str(report) == str(experiment(network, {**lists, "time": range(40)}, time="time"))
        assert "these columns of the cases were not used: 'Weather'" in report.notes
