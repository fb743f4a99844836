import itertools
import json
import os
import signal
import subprocess
import sys
import threading

import doors
import numpy as np
import pytest

import lampi
from lampi import Network, Node, Rule
from lampi.explain.event_story import event_at
from lampi.store import reader


def switch(*rules):
    """The belief is the column itself."""
    nodes = [Node("Door", ["open", "shut"]), Node("Seen", ["1", "0"], "Door", np.eye(2))]
    return lampi.Scenario(Network(nodes, rules=rules))


def is_open(**timing):
    return Rule("P(Door=open) > 0.5", "open", "alert", **timing)


def changes(run):
    return [*(change for result in run for change in result.changes), *run.summary.closing]


def spans(found):
    return [
        (start.interpretation, start.time, end.time)
        for start, end in zip(found[::2], found[1::2], strict=True)
    ]


def by_hindsight(seen, times, after, linger):
    """Close the short gaps between runs of ones, and then drop the short runs."""
    runs = []
    for at in np.flatnonzero(seen):
        if runs and (runs[-1][1] == at - 1 or times[at] - times[runs[-1][1] + 1] < linger):
            runs[-1][1] = at
        else:
            runs.append([at, at])
    ends = [*times[1:], times[-1]]
    return [("open", times[first], ends[last]) for first, last in runs if times[last] - times[first] >= after]


@pytest.mark.parametrize(("after", "linger"), [(0, 0), (1, 0), (0, 0.75), (1.5, 0.5)])
def test_events_are_the_long_runs_with_short_gaps_closed(after, linger, tmp_path):
    random = np.random.default_rng(1)
    seen, times = (random.random(300) < 0.3).cumsum() % 2, (random.integers(1, 3, 300).cumsum() / 4).tolist()
    scenario, trace = switch(is_open(after=after, linger=linger), Rule([], "shut")), tmp_path / "t.db"
    found = changes(scenario.run({"time": times, "Seen": seen}, trace=trace, events=tmp_path / "e.jsonl"))
    assert [span for span in spans(found) if span[0] == "open"] == by_hindsight(seen, times, after, linger)
    assert all(one[2] <= other[1] for one, other in itertools.pairwise(spans(found)))
    lines = (tmp_path / "e.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == [change.as_record() for change in found]
    with lampi.open_trace(trace) as opened:
        assert list(opened.changes()) == found
        assert [change for result in opened for change in result.changes] == found[:-1]
        listed = [(it.what, it.start_time) for it in opened.episodes() if it.what == "open"]
        assert listed == [span[:2] for span in spans(found) if span[0] == "open"]


def test_advice_waits_and_lingers_and_a_sequence_ends_its_event():
    table = {"sequence": list("aaaaaaabb"), "time": [*range(7), 0, 1], "Seen": [1, 1, 1, 0, 1, 1, 1, 1, 1]}
    run = switch(is_open(after=2, linger=2)).run(table)
    results = list(run)
    assert [bool(it.advice) for it in results] == [0, 0, 1, 1, 1, 1, 1, 0, 0]
    told = [(it.frame, change.event, change.frame, change.source) for it in results for change in it.changes]
    assert told == [(2, "start", 0, "a"), (7, "end", 6, "a")] and not run.summary.closing


def test_why_tells_an_events_story(tmp_path, lampi_command):
    table = {"time": range(12), "Seen": [0, 1, 1, 1, 0, 1, 1, 0, 0, 0, 0, 0]}
    switch(is_open(after=2, linger=2)).run(table, trace=tmp_path / "t.db").finish()
    with lampi.open_trace(tmp_path / "t.db") as trace:
        for frame in (1, 4, 7):
            story = " ".join(trace.why_event(frame).sentences)
            assert "from 1.00 s (frame 1) to 7.00 s (frame 7)" in story and "2 s later, in frame 3" in story
            assert "bridged 1 gap of up to 1 s" in story and "not closed within 2 s" in story
        assert "not yet rule 1" in str(trace.why(2)) and "lingers" in str(trace.why(8))
        assert trace.what_if(3, {"Seen": "0"}).advice is None and trace.what_if(8, {"Seen": "1"}).advice
    assert "lasted from" in lampi_command("trace", "why", tmp_path / "t.db", "--event", "--frame", 1)[1]
    assert "in no event" in lampi_command("trace", "why", tmp_path / "t.db", "--event", "--frame", 10)[2]


def test_the_event_of_a_frame_is_found_without_reading_far_from_it(tmp_path, monkeypatch):
    seen, times = [0] * 100 + [1, 0, 0, 0, 1, 1, 0, 1, 1, 0, 0, 1] + [0] * 100, range(212)
    switch(is_open(after=2, linger=2)).run({"time": times, "Seen": seen}, trace=tmp_path / "t.db").finish()
    [(_, start, end)], read, unpack = by_hindsight(seen, times, 2, 2), [], reader.unpack_result
    monkeypatch.setattr(reader, "unpack_result", lambda *given: read.append(given[2][0]) or unpack(*given))
    with lampi.open_trace(tmp_path / "t.db") as trace:
        for frame in range(98, 115):
            story = event_at(trace, frame)
            assert (story and (story.start.frame, story.end.frame)) == (
                (start, end) if start <= frame <= end else None
            )
    assert 95 < min(read) < max(read) < 120


@pytest.mark.parametrize("damage", ["none", "ahead", "behind", "cut", "gone"])
def test_resuming_neither_loses_nor_repeats_an_event(folder, learned, damage):
    scenario, events = lampi.Scenario(learned), folder / "e.jsonl"
    scenario.run("scores.csv", events="whole.jsonl").finish()
    whole = (folder / "whole.jsonl").read_text()
    for stop in (3, 125, 200):
        for result in scenario.run("scores.csv", trace="t.db", events=events, resume=True):
            if result.frame == stop:
                break
        so_far = events.read_text()
        assert whole.startswith(so_far)
        left = {"none": so_far, "ahead": whole, "behind": "", "cut": whole[: len(so_far) + 20]}
        events.unlink() if damage == "gone" else events.write_text(left[damage])
    for _ in range(2):
        scenario.run("scores.csv", trace="t.db", events=events, resume=True).finish()
        assert events.read_text() == whole


def test_a_pipe_gets_each_event_as_it_happens_and_once_even_if_the_run_is_killed(folder, learned):
    doors.recordings(3, count=4).to_csv("long.csv", index=False)
    expected = [change.as_record() for change in changes(lampi.Scenario(learned).run("long.csv"))]
    command = [sys.executable, "-m", "lampi", "run", "door.toml", "--source", "long.csv", "--trace", "t.db"]
    command += ["--events", "/dev/stdout", "--resume"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        lines = [process.stdout.readline() for _ in range(3)]
        process.send_signal(signal.SIGKILL)
        lines += process.stdout.readlines()
    assert len(lines) < len(expected)
    lines += subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    assert list(map(json.loads, lines)) == expected


def test_a_session_announces_at_once_and_ends_its_last_event(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    lines, arrived = [], threading.Semaphore(0)

    def follow():
        with pipe.open() as file:
            for line in file:
                lines.append(json.loads(line))
                arrived.release()

    threading.Thread(target=follow, daemon=True).start()
    with switch(is_open()).start(events=pipe) as session:
        session.step(np.zeros((8, 8), np.uint8), 2.0, {"Seen": "1"})
        assert arrived.acquire(timeout=10)
    assert arrived.acquire(timeout=10)
    assert [(line["event"], line["time"], line["object"]) for line in lines] == [
        ("start", 2, None),
        ("end", 2, None),
    ]


def test_the_events_of_several_sources_are_joined(folder, lampi_command):
    (folder / "other.csv").write_text("time,Score\n" + "".join(f"{at},0.999\n" for at in range(4)))
    arguments = ["--source", "scores.csv", "other.csv", "--events", "e.jsonl", "--workers", 1]
    assert lampi_command("run", "door.toml", *arguments)[0] == 0
    sources = [json.loads(line)["source"] for line in (folder / "e.jsonl").read_text().splitlines()]
    assert sources[0] == "scores.csv/day0" and sources[-2:] == ["other.csv"] * 2


def test_events_replace_only_earlier_events(folder, lampi_command):
    (folder / "notes.txt").write_text("mine")
    run = ["run", "door.toml", "--source", "scores.csv", "--end", 30, "--no-trace", "--events"]
    assert [lampi_command(*run, name)[0] for name in ("notes.txt", "scores.csv", "e.jsonl", "e.jsonl")] == [
        2,
        2,
        0,
        0,
    ]
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("seconds", [-1, float("inf"), "1 s"])
def test_a_rules_times_must_be_seconds(seconds):
    with pytest.raises(lampi.InvalidNetwork, match="after must be a number of seconds"):
        is_open(after=seconds)
