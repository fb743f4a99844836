import attrs
import numpy as np
import pytest

import lampi


def walkers(order=1):
    """Two walk along the top and two along the bottom. Ids follow the order of the boxes."""
    for at in range(20):
        corners = [(x + at / 200, y, x + at / 200 + 0.1, y + 0.2) for x in (0.1, 0.6) for y in (0.1, 0.7)]
        boxes = lampi.Boxes(corners[::order], [0.9] * 4)
        yield lampi.Frame.blank(600, 400, time=at / 10, detections={"eye": boxes})


NODES = [
    lampi.Node("Far", ["yes", "no"], link=lampi.Link(persistence=2)),
    lampi.Node("Place", parents="Far", feature="object.where.y", bins=2),
]
SCENARIO = lampi.Scenario(lampi.Network(NODES), source=walkers)


def right_and_scored(network, frames):
    scored = lampi.evaluate(network, frames)
    return int(np.sum(scored.beliefs.argmax(axis=1) == scored.truth)), len(scored.truth)


def test_answers_about_objects_are_learned_and_scored_even_if_the_ids_change(tmp_path):
    session = lampi.Labelling(SCENARIO, None, path := tmp_path / "labels.csv")
    session.answer(session.question.box.y < 0.5, session.question.life)
    for _ in range(3):
        session.answer(session.question.box.y < 0.5)
    learned = session.learn().network
    assert (
        learned.query({"Place": 0.2})["Far"]["yes"] > 0.9 > 0.1 > learned.query({"Place": 0.8})["Far"]["yes"]
    )
    frames = lampi.observe(SCENARIO, None, path)
    assert (right_and_scored(learned, frames), frames.notes) == ((23, 23), ())
    assert "--object" in str(lampi.evaluate(learned, frames))

    renumbered = attrs.evolve(SCENARIO, source=lambda: walkers(-1))
    assert right_and_scored(learned, lampi.observe(renumbered, None, path)) == (23, 23)
    by_id = [{"frame": 0, "object": int(next(iter(frames)).objects.ids[0]), "Far": "yes"}]
    assert [
        right_and_scored(learned, lampi.observe(it, None, by_id))[0] for it in (SCENARIO, renumbered)
    ] == [1, 0]


def test_stale_and_contradicting_rows_are_named():
    rows = [
        {"frame": "0-5", "Far": "yes", "object_box": "0.1 0.1 0.2 0.3"},
        {"frame": "0", "Far": "no", "object_box": "0.4 0.4 0.5 0.6"},
        {"frame": "5", "Far": "no", "object_box": "0.125 0.1 0.225 0.3"},
    ]
    assert "row(s) 2 of the labels fit no tracked object" in lampi.observe(SCENARIO, None, rows[:2]).notes[0]
    with pytest.raises(lampi.InputError, match=r"rows 1 and 3 .* different states of Far"):
        lampi.learn(SCENARIO, lampi.observe(SCENARIO, None, rows))
    with pytest.raises(lampi.InputError, match="row 1: expected"):
        lampi.observe(SCENARIO, None, [rows[0] | {"object_box": "left"}])
