import csv
import io
import json

import numpy as np
import pytest
from recordings import record_evidence

import lampi
from lampi import Node, Rule
from lampi.store.reader import TraceReader

DOOR = [
    Node("Door", ["open", "shut"], table=[0.5, 0.5], link=lampi.Link(persistence=0.3, renewal=0)),
    Node("Seen", ["open", "shut"], "Door", [[0.8, 0.2], [0.2, 0.8]]),
]


def door_trace(path, seed, count):
    """Its rules wait and linger, and two of them share an interpretation."""
    random = np.random.default_rng(seed)
    timing = [dict(zip(("after", "linger"), random.choice([0, 0.2, 0.5], 2), strict=True)) for _ in range(3)]
    rules = [
        Rule("P(Door=open) > 0.9", "open", "shout", **timing[0]),
        Rule("P(Door=open) > 0.6", "open", "look", **timing[1]),
        Rule("P(Door=shut) > 0.8", "shut", **timing[2]),
    ]
    seen = [{"Seen": ["open", "shut"][it % 2]} for it in (random.random(count) < 0.2).cumsum()]
    return record_evidence(path, lampi.Network(DOOR, rules=rules), seen)


@pytest.fixture
def export(capsys):
    def records(trace, **options):
        capsys.readouterr()
        trace.export(None, json=True, **options)
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return records


@pytest.mark.parametrize("seed", range(4))
def test_the_events_of_a_range_are_those_of_the_whole_run(tmp_path, export, seed):
    with lampi.open_trace(door_trace(tmp_path / "t.db", seed, 60)) as trace:
        for node in (None, "Door"):
            whole = export(trace, events=True, node=node)
            for frame in range(0, 60, 2):
                holding = [it for it in whole if it["start_frame"] <= frame <= it["end_frame"]]
                assert export(trace, events=True, node=node, frame=frame) == holding


def test_a_range_reads_little_of_the_rest(tmp_path, export, monkeypatch):
    read, results = [], TraceReader.results
    monkeypatch.setattr(
        TraceReader, "results", lambda *given: (read.append(it) or it for it in results(*given))
    )
    with lampi.open_trace(door_trace(tmp_path / "t.db", 0, 600)) as trace:
        assert export(trace, events=True, start=300, end=305) and len(export(trace, start=300, end=305)) == 5
    assert max(it.frame for it in read) < 350 and len(read) < 250


@pytest.mark.parametrize(
    ("options", "frames"),
    [
        ("--start 3 --end 6", [3, 4, 5]),
        ("--start 0.12s --end 0:00.24", [3, 4, 5]),
        ("--start 00:00:00:08", [8, 9]),
        ("--end 2", [0, 1]),
        ("--frame 7 --frame 2", [2, 7]),
    ],
)
def test_a_range_has_the_smoothed_beliefs_of_the_whole_run(lamp, lampi_command, options, frames):
    def rows(*more):
        return list(
            csv.DictReader(io.StringIO(lampi_command("trace", "export", lamp.path, "--smooth", *more)[1]))
        )

    whole = rows()
    assert rows(*options.split()) == [whole[frame] for frame in frames]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--start 5s", "it goes from frame 0 (0.00 s) to frame 9 (0.36 s)"),
        ("--start 5 --end 5", "the end must come after the start"),
        ("--start 1.5", "a frame number, or a time"),
        ("--start 5 --frame 2", "frame 2 is not between"),
        ("-o tracks.txt", "tracked no objects"),
    ],
)
def test_what_cannot_be_exported_is_refused(lamp, lampi_command, options, message):
    status, _, error = lampi_command("trace", "export", lamp.path, *options.split())
    assert status == 2 and message in " ".join(error.split())
