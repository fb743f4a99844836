from pathlib import Path

import openpyxl
import pytest

import lampi


@pytest.mark.parametrize(
    ("table", "outcome"),
    [
        ("start (ms),duration,Switch\n80,80,up\n", [2, 3]),
        ("start (ms),end,Switch\n80,160,up\n", [2, 3]),
        ("start,end,Switch\n0,3,up\n", "is read as seconds"),
        ("source_video,frame,Switch\nother.avi,1,up\nclip.avi,2,up\n", [2]),
        ("recording,frame,Switch\nother.avi,1,up\n", "no row"),
        ("file,clip,Switch\nclip.avi,0:00-0:01,up\n", "seems to hold times"),
    ],
)
def test_evidence_does_not_spread_beyond_its_frames(desk, table, outcome):
    Path("evidence.csv").write_text(table)
    run = lampi.scenario("lamp.py").run("mon/clip.avi", evidence="evidence.csv")
    if isinstance(outcome, str):
        with pytest.raises(lampi.InputError, match=outcome):
            run.finish()
    else:
        assert [result.frame for result in run if result.outside] == outcome


def test_a_formula_with_no_result_is_not_an_empty_cell(desk):
    book = openpyxl.Workbook()
    for row in (["start_frame", "end_frame", "Switch"], [0, "=A2+1", "up"]):
        book.active.append(row)
    book.save("evidence.xlsx")
    with pytest.raises(lampi.InputError, match="formula in cell B2"):
        lampi.scenario("lamp.py").run("mon/clip.avi", evidence="evidence.xlsx").finish()
