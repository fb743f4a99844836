import threading

import numpy as np

import lampi

PICTURES = [np.full((8, 8, 3), level, np.uint8) for level in (10, 20, 30)]


def results(*plugins):
    nodes = [lampi.Node(plugin.name.title(), feature=plugin.name, bins=[0, 15, 99]) for plugin in plugins]
    return list(lampi.Scenario(lampi.Network(nodes), plugins=plugins).run(PICTURES))


def test_it_runs_beside_the_others_and_ends_before_those_that_need_it():
    meeting = threading.Barrier(2, timeout=2)

    @lampi.extractor
    def level(frame: lampi.Frame) -> float:
        return frame.image.mean()

    @lampi.extractor(parallel=True)
    def slow(frame: lampi.Frame) -> float:
        meeting.wait()
        return frame.index

    @lampi.extractor
    def beside(level: float) -> float:
        meeting.wait()
        return level

    @lampi.extractor
    def after(slow: float, beside: float) -> float:
        return slow + beside

    assert [result.values["after"] for result in results(level, slow, beside, after)] == [10, 21, 32]


def test_it_fails_and_hangs_like_any_other():
    release = threading.Event()

    @lampi.extractor(parallel=True, timeout=0.1)
    class Faulty:
        def __call__(self, frame: lampi.Frame) -> float:
            if frame.index == 0:
                raise OSError("broken")
            return release.wait(1)

    events = [(event.kind, event.detail) for result in results(Faulty) for event in result.events]
    release.set()
    assert [kind for kind, _ in events] == ["failure", "timeout", "timeout"]
    assert "still busy" in events[2][1]
