import pytest
from recordings import NETWORK, record_evidence

import lampi
from lampi.inspector.app import Inspector
from lampi.store.writer import TraceWriter
from piloting import drive


@pytest.mark.parametrize("size", [(80, 24), (150, 45)])
def test_moving_through_frames_messages_and_answers(lamp, size):
    async def script(see):
        for shown in (
            "frame 0 ·",
            "q quit",
            "Lamp is most probably on",
            "glow.where",
            "frames 0-9",
        ):
            await see(shown)
        await see("A/C/F back", "question_mark")
        await see("log-odds of on against off", "b")
        await see("Lamp is most probably on", "b")
        await see("frame 3 ·", "a")
        await see("frame 4 ·", "f")
        await see("no later failure", "f")
        await see("went from", "left", "tab")
        await see("λ Level → Light", *"..")
        await see("waiting")
        await see("would change", "escape", "down", "down", "e")
        pilot = await see("frame 8 ·", "g", "8", "enter")
        await pilot.click("#timeline", offset=(1, 2))
        await see("frame 0 ·")
        await see("frame 9 ·", "p")

    drive(Inspector(lamp), script, size)


def test_jumping_to_a_conflict(tmp_path):
    network = lampi.Network(node.replace(feature=None) for node in NETWORK.nodes.values())
    cases = [{"Level": "bright", "Switch": switch} for switch in ("up", "up", "down", "down", "up", "down")]

    async def script(see):
        await see("frame 2 ·", "c")
        await see("frame 5 ·", "c")
        await see("frame 3 ·", "C")

    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, cases)) as trace:
        drive(Inspector(trace), script)


def test_following_a_run_from_before_its_first_frame(tmp_path, lamp):
    async def script(see):
        await see("no frames yet", "right", "a", "c", "full_stop", "e", "plus", "escape", "l")
        for result in lamp.results(0, 1):
            writer.add(result)
            writer.commit()
            await see(f"frame {result.frame} ·")

    with (
        TraceWriter(tmp_path / "t.db", lamp.model, lamp.slots, {}) as writer,
        lampi.open_trace(writer.path) as trace,
    ):
        drive(Inspector(trace), script)


def test_it_needs_a_terminal(lamp_path, lampi_command):
    status, _, error = lampi_command("inspect", lamp_path)
    assert status == 2 and "needs a terminal" in error
