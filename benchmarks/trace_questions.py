"""Every question that a trace answers, and every export, at a usual length and at ten times that.

python benchmarks/trace_questions.py [WORD]...    about six minutes; with words, only the rows that hold one
"""

import asyncio
import functools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import lampi
from lampi.inspector.app import Inspector
from timing import duration, print_table
from traces import LAMPI, in_terminal, record_crowd

LENGTHS = (1_000, 10_000)
PUBLIC = Path(__file__).resolve().parents[2] / "shared" / "networks" / "bif"
NETWORKS = ("alarm.bif", "hepar2.bif", "andes.bif", "barley.bif.gz", "munin1.bif.gz")
KEYS = ["right"] * 6 + ["shift+right", "a", "down", "up", "o", "escape"]


def record_gate(path, count):
    """A gate that changes every two seconds or so, seen through three noisy clues. Also writes its labels."""
    random = np.random.default_rng(1)
    is_open = (random.random(count) < 1 / 60).cumsum() % 2
    clues = dict(zip("abc", is_open + random.normal(0, 0.7, (3, count)), strict=True))

    @lampi.extractor
    def sensors(frame: lampi.Frame) -> dict[str, float]:
        return {name: values[frame.index] for name, values in clues.items()}

    table, edges = [[0.05, 0.15, 0.3, 0.5], [0.5, 0.3, 0.15, 0.05]], [-9, 0, 0.5, 1, 9]
    nodes = [lampi.Node("Gate", ["open", "shut"], table=[0.5, 0.5], link=lampi.Link(persistence=2))]
    nodes += [lampi.Node(it.upper(), (), "Gate", table, feature=f"sensors.{it}", bins=edges) for it in clues]
    rules = [lampi.Rule("P(Gate=open) > 0.5", "open", "alert", after=0.2, linger=0.2), lampi.Rule([], "shut")]
    picture = random.integers(0, 255, (16, 20, 3), np.uint8).repeat(16, 0).repeat(16, 1)
    frames = (lampi.Frame(picture, at, at / 30) for at in range(count))
    lampi.Scenario(lampi.Network(nodes, rules=rules), [sensors]).run(frames, trace=path).finish()
    rows = (f"{at},{('shut', 'open')[is_open[at]]}\n" for at in range(0, count, 10))
    path.with_suffix(".csv").write_text("frame,Gate\n" + "".join(rows))


class Recorded:
    """A run, and a second one from its trace in which the subject's link lasts half a second."""

    def __init__(self, path):
        self.path, self.other, self.labels = path, path.with_suffix(".other.db"), path.with_suffix(".csv")
        self.trace = trace = lampi.open_trace(path)
        subject = trace.model.nodes[trace.model.subject].replace(link=lampi.Link(persistence=0.5))
        network = lampi.Network.of(trace.model.replace(nodes={**trace.model.nodes, subject.name: subject}))
        tracks = trace.model.objects
        self.scenario = (
            lampi.scenario("tracking").with_network(network) if tracks else lampi.Scenario(network)
        )
        self.frame = len(trace) * 7 // 10
        self.object = trace[self.frame].crowd.best_id if tracks else None

    def export(self, name, **options):
        self.trace.export(self.path.with_name(name), overwrite=True, **options)

    def command(self, *arguments):
        line = [*LAMPI, "trace", arguments[0], self.path, *arguments[1:]]
        subprocess.run(list(map(str, line)), check=True, stdout=subprocess.DEVNULL, cwd=self.path.parent)

    def diff(self, **options):
        return str(self.trace.diff(lampi.open_trace(self.other), **options))

    def labelling(self):
        self.path.with_name("answers.csv").unlink(missing_ok=True)
        return lampi.Labelling(self.scenario, self.path, self.path.with_name("answers.csv"))

    def next_question(self):
        session, start = self.labelling(), time.perf_counter()
        for at in range(6):
            session.answer(session.question.states[at % 2])
        return (time.perf_counter() - start) / 6

    async def key_press(self):
        async with Inspector(self.trace, self.frame).run_test(size=(120, 40)) as pilot:
            start = time.process_time()  # since the pilot sleeps after each key
            await pilot.press(*KEYS)
            return (time.process_time() - start) / len(KEYS)


CALLS = {
    "`trace.why`": lambda it: str(it.trace.why(it.frame)),
    "`trace.why_changed`": lambda it: str(it.trace.why_changed(it.frame)),
    "`trace.why_event`": lambda it: str(it.trace.why_event(it.frame)),
    "`trace.object(id).why`": lambda it: (
        it.object is not None and str(it.trace.object(it.object).why(it.frame))
    ),
    "`trace.sensitivity`": lambda it: str(it.trace.sensitivity(it.frame)),
    "`trace.numbers`": lambda it: str(it.trace.numbers(it.frame)),
    "reading every result": lambda it: sum(1 for _ in it.trace),
    "`trace.diff`": lambda it: it.diff(),
    "`trace.diff` with labels": lambda it: it.labels.exists() and it.diff(labels=it.labels),
    "`trace.to_pandas`": lambda it: it.trace.to_pandas(),
    "a run from the trace": lambda it: it.scenario.run(it.path).finish(),
    "export: CSV": lambda it: it.export("all.csv"),
    "export: JSON Lines with features": lambda it: it.export("all.jsonl", features=True),
    "export: smoothed": lambda it: it.export("smooth.jsonl", smooth=True),
    "export: most probable": lambda it: it.export("best.jsonl", most_probable=True),
    "export: events": lambda it: it.export("events.csv", events=True),
    "export: tracks": lambda it: it.object is not None and it.export("tracks.txt"),
    "export: plot": lambda it: it.export("plot.png", plot=True),
    "export: picture": lambda it: it.export("frame.png", frame=it.frame),
    "export: 300 frames of video": lambda it: it.export("run.mp4", start=it.frame - 300, end=it.frame),
    "export: report": lambda it: it.export("report.html"),
    "`Labelling`, to its first question": Recorded.labelling,
    "`lampi trace show`": lambda it: it.command("show"),
    "`lampi trace show --frame`": lambda it: it.command("show", "--frame", it.frame),
    "`lampi trace why`": lambda it: it.command("why", "--frame", it.frame),
    "`lampi trace why --event`": lambda it: it.command("why", "--frame", it.frame, "--event"),
    "`lampi trace what-if`": lambda it: it.command("what-if", "--frame", it.frame),
    "`lampi trace numbers`": lambda it: it.command("numbers", "--frame", it.frame),
    "`lampi trace diff --frame`": lambda it: it.command("diff", it.other, "--frame", it.frame),
    "`lampi trace export`, 10 s as CSV": lambda it: it.command("export", "--start", "10s", "--end", "20s"),
}
WAITS = {
    "`lampi inspect`, to its first full screen": lambda it: in_terminal(["inspect", it.path], "▲"),
    "a key in the inspector": lambda it: asyncio.run(it.key_press()),
    "`Labelling`, to its next question": Recorded.next_question,
}


def timed(call, *arguments):
    """The median of three calls, or of fewer if they are slow. None if the call does not apply."""
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 2:
        start = time.perf_counter()
        if call(*arguments) is False:
            return None
        seconds.append(time.perf_counter() - start)
    return statistics.median_low(seconds)


def is_wanted(name):
    return any(word in name for word in sys.argv[1:] or [""])


def of_traces(runs):
    for name, wait in ({name: functools.partial(timed, it) for name, it in CALLS.items()} | WAITS).items():
        if is_wanted(name):
            wait(runs[0])  # loads and compiles what it needs
            yield name, *("" if (seconds := wait(run)) is None else duration(seconds) for run in runs)


def of_networks():
    for name in filter(is_wanted, NETWORKS if PUBLIC.is_dir() else ()):
        network = lampi.load(PUBLIC / name)
        case, (node, *others) = network.sample(1, seed=1).to_pandas().iloc[0], network.nodes
        evidence = {it: case[it] for it in others[4::5]}
        network.numbers(evidence, node)
        seconds = [timed(ask, evidence, node) for ask in (network.why, network.numbers)]
        yield name.partition(".")[0], len(network.nodes), *map(duration, seconds)


def recordings(folder):
    for name, record in (("gate", record_gate), ("crowd", record_crowd)):
        for count in LENGTHS:
            record(path := folder / f"{name}{count}.db", count)
            run = Recorded(path)
            run.scenario.run(path, trace=run.other).finish()
            yield run


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        columns = [f"{name}, {count:,} frames" for name in ("a gate", "8 walkers") for count in LENGTHS]
        print_table(["", *columns], of_traces(list(recordings(Path(scratch)))))
    print_table(["a fifth of the nodes observed", "nodes", "`net.why`", "`net.numbers`"], of_networks())
