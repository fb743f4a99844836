import pandas
import pytest


@pytest.mark.parametrize("one_object", [False, True])
def test_a_trace_as_a_data_frame_is_its_exported_table(trace, tmp_path, one_object):
    trace = (
        trace.object(next(result for result in trace if result.objects).objects[0].id)
        if one_object
        else trace
    )
    trace.export(tmp_path / "table.csv", features=True)
    exported, frame = pandas.read_csv(tmp_path / "table.csv"), trace.to_pandas()
    assert list(frame) == list(exported) == trace.to_polars().columns
    numbers = ["frame", "time", *(name for name in frame if name.startswith("P("))]
    pandas.testing.assert_frame_equal(frame[numbers], exported[numbers])
    assert frame["advice"].dropna().tolist() == exported["advice"].dropna().tolist()
