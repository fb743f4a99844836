"""What the inspector's key for a wrong frame writes is what learning reads."""

import cv2
import pytest
from recordings import LAMP, pictures, record_evidence

import lampi
from lampi.inspector.app import Inspector
from lampi.inspector.corrections import Corrections
from piloting import drive


def labelled(scenario, source, labels):
    [clip] = lampi.observe(scenario, source, labels, cache=False).clips
    return {it.frame: scenario.label(it.labels, {}) for it in clip.measurements if it.labels}


@pytest.mark.parametrize("kind", ["arrays", "folder", "video"])
def test_learning_reads_a_correction_with_the_source_or_the_trace(tmp_path, kind):
    columns = {"Lamp": lampi.Column("seen", {"bright": "on", "dark": "off"})}
    scenario = lampi.Scenario(LAMP.network, plugins=LAMP.plugins, labels=columns)
    source = images = [getattr(it, "image", it) for it in pictures()]
    if kind == "folder":
        (source := tmp_path / "far" / "shots").mkdir(parents=True)
        for at, image in enumerate(images):
            cv2.imwrite(str(source / f"{at}.png"), image)
    elif kind == "video":
        source = tmp_path / "clip.avi"
        video = cv2.VideoWriter(str(source), cv2.VideoWriter_fourcc(*"MJPG"), 10, images[0].shape[1::-1])
        for image in images:
            video.write(image)
        video.release()
    scenario.run(source, trace=tmp_path / "t.db").finish()
    with lampi.open_trace(tmp_path / "t.db") as trace:
        corrections = Corrections(trace)
        for frame, state in (1, "off"), (1, "off"), (3, "on"), (5, "on"):
            corrections.add(trace[frame], "Lamp", state)
        corrections.undo()
    assert corrections.path == tmp_path / "t.labels.csv"
    assert len(corrections.path.read_text().splitlines()) == 3
    for frames in source, tmp_path / "t.db":
        assert labelled(scenario, frames, corrections.path) == {1: {"Lamp": "off"}, 3: {"Lamp": "on"}}


def test_the_right_one_of_several_states_is_typed(tmp_path):
    network = lampi.Network([lampi.Node("Sky", ["clear", "quite wet", "1"], table=[0.5, 0.3, 0.2])])

    async def script(see):
        await see("#2 quite wet", "w")
        await see("Sky=quite wet is in", *"quite wet", "enter")
        await see("Sky=1 is in", "right", "w", "1", "enter")

    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, [{}, {}])) as trace:
        drive(Inspector(trace), script)
    assert (tmp_path / "t.labels.csv").read_text() == "start_frame,end_frame,Sky\n0,0,quite wet\n1,1,1\n"


def test_a_contradiction_is_refused(lamp, tmp_path):
    Corrections(lamp, tmp_path / "l.csv").add(lamp[3], "Lamp", "on")
    with pytest.raises(lampi.InputError, match="already gives"):
        Corrections(lamp, tmp_path / "l.csv").add(lamp[3], "Lamp", "off")


def test_a_label_file_may_not_be_the_trace(lamp):
    with pytest.raises(lampi.InputError):
        Corrections(lamp, lamp.path)
