import asyncio
import io
import json

import attrs
import cv2
import gate
import numpy as np
import pytest

import lampi
from lampi.labelling.screen import LabellingScreen, keys_for


def rows(path):
    return path.read_text().splitlines()[1:]


def test_a_few_answers_teach_what_all_would_and_learn_reads_them(tmp_path):
    session = lampi.Labelling(gate.scenario, None, path := tmp_path / "labels.csv")
    assert session.standing.too_few
    for count in range(1, 8):
        session.answer(gate.state(session.question.frame))
        assert len(rows(path)) == count
    learned = session.learn().network
    assert gate.accuracy(learned) > 0.99
    again = lampi.learn(gate.scenario, lampi.observe(gate.scenario, None, path), unlabelled=True)
    assert again.network.model == learned.model
    carried_on = lampi.Labelling(gate.scenario, None, path)
    assert (carried_on.question, carried_on.standing) == (session.question, session.standing)


def test_spans_skips_undoing_and_answers_that_are_refused(tmp_path):
    session = lampi.Labelling(gate.scenario, None, path := tmp_path / "labels.csv")
    first = session.question
    session.skip()
    assert abs(session.question.frame - first.frame) > 2
    session.answer("OPEN", (0, 14))
    for state, span, cause in [
        ("shut", (10, 20), "frame 10 is already labelled open"),
        ("shut", (290, 300), "which is 0 to 299"),
        ("opne", None, "did you mean 'open'"),
    ]:
        with pytest.raises(lampi.InputError, match=cause):
            session.answer(state, span)
    assert (rows(path), session.standing.labelled) == (["0,14,open"], 15)
    session.undo()
    session.undo()
    assert (rows(path), session.standing.labelled, session.question) == ([], 0, first)


@pytest.mark.parametrize(
    "how", [lampi.Column("view", {"clear": "open", "barred": "shut"}), lambda row, _: row["view"] == "clear"]
)
def test_a_state_under_the_name_of_the_node_holds_however_the_scenario_reads_labels(how):
    assert attrs.evolve(gate.scenario, labels={"Gate": how}).label({"Gate": "shut"}, {}) == {"Gate": "shut"}


def test_a_second_folder_of_stills_is_added_to_the_same_file(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        for at in range(12, 18):
            cv2.imwrite(str(tmp_path / name / f"{at}.png"), np.full((8, 8, 3), at, np.uint8))
        session = lampi.Labelling(gate.scenario, tmp_path / name, path := tmp_path / "labels.csv")
        assert session.standing.labelled == 0
        asked = session.question
        assert session.questions.picture(session.position)[0, 0, 0] == 12 + asked.frame
        session.answer("open")
        assert rows(path)[-1] == f"{name}/{asked.file},{asked.frame},{asked.frame},open"
    (path := tmp_path / "plain.csv").write_text("frame,Gate\n")
    with pytest.raises(lampi.InputError, match="need a column 'file'"):
        lampi.Labelling(gate.scenario, [tmp_path / "a", tmp_path / "b"], path, workers=0)


def test_the_command_asks_a_line_at_a_time(tmp_path, monkeypatch, lampi_command):
    monkeypatch.setattr("sys.stdin", io.StringIO("o 0-14\nmaybe\nskip\nshut\nundo\nshut 20 to 30\nopen\n"))
    path, output = tmp_path / "labels.csv", tmp_path / "gate.toml"
    status, out, err = lampi_command(
        "label", gate.__file__, "--labels", path, "-o", output, "--json", "--count", 2
    )
    assert (status, rows(path)[0], len(rows(path))) == (0, "0,14,open", 2)
    frames = [json.loads(line)["frame"] for line in out.splitlines()]
    assert len(frames) == 4
    assert frames[1] == frames[2] != frames[3]
    assert "Not taken: no state 'maybe'" in err
    assert "too few" in err
    assert lampi.load(output).model.nodes["Gap"].tables[0].counts.sum() == pytest.approx(300)


def test_one_key_answers_on_the_screen(tmp_path):
    session = lampi.Labelling(gate.scenario, None, path := tmp_path / "labels.csv")
    asked = session.question.frame
    key, step = ("right", 1) if asked < 100 else ("left", -1)

    async def run():
        async with LabellingScreen(session).run_test(size=(80, 24)) as pilot:
            await pilot.press("o", "u", "space", key, key, "h")

    asyncio.run(run())
    assert rows(path) == ["{},{},shut".format(*sorted([asked, asked + 2 * step]))]
    assert keys_for(["yes", "no", "nothing", "us"]) == {"y": "yes", "n": "no", "o": "nothing", "1": "us"}
