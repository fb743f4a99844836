import threading
from pathlib import Path
from typing import Literal

import anyio
import attrs
import numpy as np
import pytest

import lampi
from lampi.loops.blocking import OwnLoop
from lampi.model.feature import Feature
from lampi.model.rules import conditions
from lampi.sensing.sensor import Sensor
from lampi.sensing.wiring import wire


@attrs.frozen
class Light:
    level: float
    where: lampi.Region | None


@lampi.extractor
def light(frame: lampi.Frame, gain: float = 1.0) -> Light:
    level = float(frame.grey.mean())
    if level == 13:
        raise ZeroDivisionError("unlucky")
    if level == 14:
        raise lampi.CannotLook
    return Light(level * gain, lampi.Region.around(level / 100, 0.5) if level else None)


@lampi.relation
def gap(a: lampi.Region, b: lampi.Region) -> float:
    return a.x - b.x


def wired(plugins, features=(), **more):
    return wire(
        plugins, dict.fromkeys(part for text in features for part in Feature.parse(text).parts()), **more
    )


def measure(plugins, levels, features=(), cut=(), times=None, **options):
    with Sensor(wired(plugins, features), conditions(cut), **options) as sensor, OwnLoop() as loop:
        return [
            loop.call(
                sensor.measure,
                lampi.Frame(np.full((4, 4), level, np.uint8), at, times[at] if times else at / 10),
            )
            for at, level in enumerate(levels)
        ]


def column(measurements, feature):
    return [each.candidates[0].get(feature, "missing") for each in measurements]


def test_a_failure_is_missing_evidence_and_an_event_but_not_being_able_to_look_is_no_failure():
    measured = measure([light], [10, 13, 14, 20])
    assert column(measured, "light.level") == [10, "missing", "missing", 20]
    assert [[attrs.astuple(event) for event in each.events] for each in measured] == [
        [],
        [("failure", "light", "ZeroDivisionError: unlucky")],
        [],
        [],
    ]


def test_a_strict_run_stops_at_the_first_failure():
    with pytest.raises(lampi.PluginError, match="'light' failed: ZeroDivisionError"):
        measure([light], [10, 13], strict=True)


def test_a_relation_across_frames_is_nothing_or_missing_as_its_parts_are():
    feature = "gap(light.where, light.where[-1])"
    measured = measure([light, gap], [10, 30, 0, 13, 50], [feature])
    assert column(measured, feature) == ["missing", pytest.approx(0.2), None, "missing", "missing"]


def test_looking_back_in_seconds_follows_the_clock_and_not_the_count():
    measured = measure([light], [1, 2, 3, 4, 5], ["light.level[-1s]"], times=[0, 0.9, 1, 2.1, 9])
    assert column(measured, "light.level[-1s]") == ["missing", "missing", 1, 3, "missing"]


def test_a_cut_forgets_the_frames_before():
    measured = measure([light], [1, 2, 99, 4], ["light.level[-1]"], cut="light.level > 50")
    assert column(measured, "light.level[-1]") == ["missing", 1, "missing", 99]
    assert [each.elapsed is None for each in measured] == [True, False, True, False]


def test_shared_work_is_done_once_a_frame_and_found_beside_the_plugin_that_needs_it():
    calls = []

    @lampi.extractor
    def doubled(light: Light) -> float:
        calls.append(light.level)
        return 2 * light.level

    @lampi.extractor
    def plus_one(doubled: float) -> float:
        return doubled + 1

    @lampi.extractor
    def minus_one(doubled: float) -> float:
        return doubled - 1

    measured = measure([plus_one, minus_one, doubled], [5, 13])
    assert (column(measured, "plus_one"), column(measured, "minus_one")) == ([11, "missing"], [9, "missing"])
    assert calls == [5]


@pytest.mark.parametrize(("stills", "totals"), [(False, [1, 3, 6]), (True, [1, 2, 3])])
def test_a_class_is_built_once_and_sees_frames_in_order(stills, totals):
    built = []

    @lampi.extractor
    class RunningTotal:
        def __init__(self):
            built.append(self)
            self.reset()

        def reset(self):
            self.total = 0

        def __call__(self, frame: lampi.Frame) -> int:
            self.total += int(frame.grey[0, 0])
            return self.total

    assert column(measure([RunningTotal], [1, 2, 3], stills=stills), "running_total") == totals
    assert len(built) == 1


def test_each_candidate_is_measured_alone_and_none_at_all_is_nothing():
    @lampi.extractor
    def spots(frame: lampi.Frame) -> list[Light]:
        return [Light(at, lampi.Region.around(at / 10, 0)) for at in range(frame.grey[0, 0])]

    @lampi.extractor
    def squared(spots: Light) -> float:
        return spots.level**2

    @lampi.extractor
    def count(spots: list[Light]) -> int:
        return len(spots)

    @lampi.extractor
    def optional(spots: list[Light] | None) -> int:
        return len(spots or ())

    three, none = measure([spots, squared, count, optional], [3, 0], ["spots.level"])
    assert [each["optional"] for each in three.candidates] == [3, 3, 3]
    assert [(each["squared"], each["count"], each["target.x"]) for each in three.candidates] == [
        (0, 3, 0),
        (1, 3, 0.1),
        (4, 3, 0.2),
    ]
    assert [(each["spots.level"], each["squared"], each["count"]) for each in none.candidates] == [
        (None, None, 0)
    ]


def test_a_hung_extractor_times_out_and_the_others_go_on():
    release = threading.Event()

    @lampi.extractor(timeout=0.2)
    def sleepy(frame: lampi.Frame) -> int:
        if frame.index == 1:
            release.wait()
        return frame.index

    measured = measure([sleepy, light], [1, 2, 3])
    release.set()
    assert column(measured, "sleepy") == [0, "missing", 2]
    assert column(measured, "light.level") == [1, 2, 3]
    assert [event.kind for event in measured[1].events] == ["timeout"]


def test_the_calls_before_a_hung_one_are_not_made_again():
    release, seen = threading.Event(), []

    @lampi.extractor
    def first(frame: lampi.Frame) -> int:
        seen.append(frame.index)
        return len(seen)

    @lampi.extractor(timeout=0.1)
    def stuck(first: int) -> int:
        release.wait()

    measured = measure([first, stuck, light], [13, 2])
    release.set()
    assert seen == [0, 1] and column(measured, "first") == [1, 2]
    assert sorted(event.kind for event in measured[0].events) == ["failure", "timeout"]


@pytest.mark.parametrize(("is_class", "most"), [(False, 3), (True, 1)])
def test_a_stuck_plugin_is_not_called_again_until_it_returns(is_class, most):
    release, called = threading.Event(), []

    def wait(frame: lampi.Frame) -> int:
        called.append((frame.index, threading.current_thread()))
        release.wait()
        return frame.index

    class Wait:
        def __call__(self, frame: lampi.Frame) -> int:
            return wait(frame)

    @lampi.extractor
    def rescue(frame: lampi.Frame) -> None:
        if frame.index == 5:
            release.set()
            for _, thread in called:
                thread.join()

    plugin = lampi.extractor(timeout=0.1)(Wait if is_class else wait)
    measured = measure([rescue, plugin], range(7))
    assert [at for at, _ in called] == [*range(most), 5, 6]
    assert column(measured, "wait") == ["missing"] * 5 + [5, 6]
    details = [each.events[0].detail for each in measured[:5]]
    assert details == ["no answer within 0.1 s"] * most + ["still busy with an earlier frame"] * (5 - most)


def test_an_async_extractor_that_blocks_its_loop_times_out_too():
    release = threading.Event()

    @lampi.extractor(timeout=0.1)
    async def blocking(frame: lampi.Frame) -> int:
        release.wait()

    measured = measure([blocking, light], [7])
    release.set()
    assert column(measured, "light.level") == [7] and measured[0].events[0].kind == "timeout"


@pytest.mark.parametrize("backend", ["trio", "asyncio"])
def test_an_async_extractor_is_awaited_and_can_time_out(backend):
    @lampi.extractor(timeout=0.3)
    async def remote(frame: lampi.Frame) -> int:
        await anyio.sleep(60 if frame.index == 1 else 0)
        return frame.index

    assert column(measure([remote], [1, 2, 3], backend=backend), "remote") == [0, "missing", 2]


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ("light.levle", "did you mean 'level'"),
        ("ligth.level", "did you mean 'light'"),
        ("light.where.z", "no field 'z'"),
        ("light", "light.level"),
        ("gap(light.where)", r"written gap\(a, b\)"),
    ],
)
def test_a_feature_that_no_plugin_gives_is_refused_before_any_frame(feature, message):
    with pytest.raises(lampi.InputError, match=message):
        wired([light, gap], [feature])


@lampi.extractor
def fussy(
    frame: lampi.Frame,
    count: int = 1,
    share: float | None = None,
    on: bool = True,
    mode: Literal["a", "b"] = "a",
    size: tuple[int, int] = (1, 1),
    file: Path = Path("x"),
    name: str = "",
) -> int:
    return count


def test_settings_are_read_as_their_types():
    typed = {"count": "3", "share": "1", "on": "no", "mode": "b", "size": "[2, 3]", "file": "y", "name": "12"}
    expected = {
        "count": 3,
        "share": 1.0,
        "on": False,
        "mode": "b",
        "size": (2, 3),
        "file": Path("y"),
        "name": "12",
    }
    assert fussy.with_settings(**typed).settings == expected
    assert fussy.with_settings(count=7)(None) == 7


@pytest.mark.parametrize(
    "bad", [{"count": "2.5"}, {"count": True}, {"on": "maybe"}, {"mode": "c"}, {"size": "12"}, {"cont": 1}]
)
def test_a_wrong_setting_is_refused_by_name(bad):
    with pytest.raises(lampi.InputError, match=next(iter(bad))):
        fussy.with_settings(**bad)


def test_a_scaled_frame_is_made_once_and_keeps_its_proportions():
    frame = lampi.Frame(np.zeros((576, 720, 3), np.uint8))
    assert frame.scaled(100) is frame.scaled(100)
    assert frame.scaled(100).grey.shape == (80, 100)
