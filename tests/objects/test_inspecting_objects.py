import csv

import lampi
from lampi.inspector.app import Inspector
from lampi.inspector.corrections import Corrections
from objects import yard
from piloting import drive, screen


def test_picking_objects_and_labelling_one(trace, tmp_path):
    labels = tmp_path / "labels.csv"
    app = Inspector(trace, 20, corrections=Corrections(trace, labels))

    async def script(see):
        pilot = await see("2 objects")
        shown = " ".join(screen(app).translate(dict.fromkeys(map(ord, "▁▂▃▄▅▆▇"))).split())
        assert all(it.sentence in shown for it in trace.why(20).main_reasons)
        await pilot.click("#picture", offset=(1 + 16, 1 + 1))  # the picture is 21 by 7 cells
        await see("· object 2 ·")
        await see(f"frames 10-{trace.object(2).span[-1]}")
        await see("frame 10 ·", "home")
        await see("Present=no for object 2", "w")
        await see("objects with Present=yes", "escape")
        await see("close-up─", "o")
        await see("•", "v")
        await see("frame 10 · 1.00 s · object 2", "home", "i", "2", "enter")

    drive(app, script)
    [row] = csv.DictReader(labels.read_text().splitlines())
    assert (row["start_frame"], row["Present"], row["object"]) == ("10", "no", "2")
    assert row["object_box"] == "0.7500 0.1000 0.8500 0.3000"


def test_learning_gives_each_correction_to_its_own_object(trace, tmp_path):
    corrections = Corrections(trace, tmp_path / "labels.csv")
    for who, state in (1, "no"), (2, "yes"):
        corrections.add(trace.object(who)[20], "High", state)
    frames = lampi.observe(yard.scenario(), trace.path, corrections.path, cache=False)
    labels = frames.dataset(yard.scenario()).labels
    assert labels.code("High")[labels.informed("High")].tolist() == [1, 0]
