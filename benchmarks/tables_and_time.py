"""Tables, network files and learning from sequences, at the size that is named and at ten times that.

    python benchmarks/tables_and_time.py [PART...]     the parts are listed in `PARTS`

Each part yields what it times, lampi's call, and perhaps a peer's name and call.
"""

import functools
import itertools
import logging
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas
import pyagrum
from hmmlearn.hmm import CategoricalHMM
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import lampi
from inference_cases import PUBLIC, public_networks, twin
from lampi.learning.scores import figures
from lampi.runs.outside import EvidenceTable
from lampi.tables.file_names import Footage
from lampi.tables.joining import Join
from lampi.tables.label_writer import Label, LabelWriter
from lampi.tables.places import Places
from lampi.tables.reading import read_cases, read_rows
from timing import duration, print_table, race

SEQUENCES, RATE = PUBLIC.parents[1] / "sequences", 25
RANDOM, NUMBERS = np.random.default_rng(0), itertools.count()


def fresh(folder, suffix):
    """A new file each time, since replacing one waits for the disk."""
    return folder / f"{next(NUMBERS)}.{suffix}"


def saved(table, folder, suffix="csv"):
    (table.to_csv if suffix == "csv" else table.to_excel)(path := fresh(folder, suffix), index=False)
    return path


def command(*arguments):
    subprocess.run([sys.executable, "-m", "lampi", *map(str, arguments)], check=True, capture_output=True)


def sequences(name, rows):
    """The training table, repeated or cut, with noise that gives its scores all their digits."""
    table = pandas.read_csv(SEQUENCES / f"{name}-train.csv.gz")
    copies = [table.assign(sequence=table.sequence + f"-{at}") for at in range(rows // len(table) + 1)]
    table = pandas.concat(copies, ignore_index=True)[:rows]
    for column in table.select_dtypes(float).columns.drop("time", errors="ignore"):
        table[column] += RANDOM.normal(0, 1e-3, rows) * (table[column] % 1 != 0)
    return lampi.load(SEQUENCES / f"{name}.toml"), table


def labels(times, folder):
    door = lampi.Network([lampi.Node("Door", ["open", "shut"]), lampi.Node("Volts", bins=[0, 0.5, 1])])
    frames = [lampi.Frame(np.zeros((1, 1), np.uint8), at, at / RATE) for at in range(10_000 * times)]

    def joined(path):
        return list(map(EvidenceTable(path, door.model, Footage(rate=RATE)).findings_of, frames))

    volts = {"time (ms)": np.arange(len(frames)) * 1000 // RATE, "Volts": RANDOM.random(len(frames))}
    yield (
        "evidence for 10,000 frames, a row each",
        functools.partial(joined, saved(pandas.DataFrame(volts), folder)),
    )
    clock = [f"{at // 60}:{at % 60:02}.0" for at in range(len(frames) // RATE + 1)]
    spans = pandas.DataFrame({"start": clock[:-1], "end": clock[1:], "Door": "open"})
    yield "the same from 400 ranges of time", functools.partial(joined, saved(spans, folder))
    videos = [f"{at}.mp4" for at in range(100 * times)]
    rows = saved(pandas.DataFrame(itertools.product(videos, range(10)), columns=["file", "frame"]), folder)

    def shared_out():
        places = Places(read_rows(rows), ())
        return [Join(places, Footage(folder / video), list) for video in videos]

    yield "one label file for 100 videos", shared_out
    writer = LabelWriter(saved(pandas.DataFrame({"frame": range(300 * times), "Door": "open"}), folder))
    yield "adding an answer to 300", lambda: writer.append(Label("", 0, 0, "Door", "open"))


def reading(times, folder):
    net, table = sequences("tracks", 50_000 * times)
    text, book = saved(table, folder), saved(table[: 2000 * times], folder, "xlsx")
    read = functools.partial(read_cases, model=net.model)
    yield "50,000 rows of measurements, a data frame", lambda: read(table)
    yield "the same as CSV", lambda: read(text), "pandas", lambda: pandas.read_csv(text)
    yield "2,000 of them as xlsx", lambda: read(book), "pandas", lambda: pandas.read_excel(book)


def saving(times, folder):
    nodes = lampi.load(public_networks()["hepar2"]).nodes.values()
    net = lampi.Network(
        node.replace(name=f"{node.name}_{at}", parents=[f"{parent}_{at}" for parent in node.parents])
        for at in range(times)
        for node in nodes
    )
    agrum = twin(net)
    for kind in ("toml", "svg", "bif", "net", "bifxml", "xdsl", "uai"):
        peer = "pyAgrum", lambda kind=kind: pyagrum.saveBN(agrum, str(fresh(folder, kind)))
        row = f"saving hepar2 as {kind}", lambda kind=kind: net.save(fresh(folder, kind))
        yield row if kind in ("toml", "svg") else row + peer
    net.save(path := fresh(folder, "bif"))
    yield "`lampi convert` of it", lambda: command("convert", path, fresh(folder, "xdsl"))


def querying(times, folder):
    alarm = lampi.load(path := public_networks()["alarm"])
    alarm.sample(10_000 * times).columns(list(alarm.nodes)[::3]).save(cases := fresh(folder, "csv"))
    yield (
        "`lampi query --cases`, 10,000 of alarm",
        lambda: command("query", path, "--cases", cases, "-o", fresh(folder, "csv")),
    )


def learning(times, folder):
    net, table = sequences("tracks", 50_000 * times)
    arguments = "learn", SEQUENCES / "tracks.toml", "--cases", saved(table, folder), "-o"
    yield "learning a link in time, 50,000 frames", lambda: net.fit(table)
    yield "the same by `lampi learn`", lambda: command(*arguments, fresh(folder, "toml"))
    few = table.assign(Person=table.Person.where(table.index % (2500 * times) == 0))
    yield "the same from 20 labels", lambda: net.fit(few, unlabelled=True)


def evaluating(times, folder):
    net, table = sequences("tracks", 50_000 * times)
    learned, cases = net.fit(table[:10_000]), saved(table, folder)
    learned.save(path := fresh(folder, "toml"))
    yield "evaluating on 50,000 frames", lambda: lampi.evaluate(learned, table)
    yield "the same by `lampi evaluate`", lambda: command("evaluate", path, "--cases", cases)


def refining(times, folder):
    net, table = sequences("tracks", 50_000 * times)
    labelled = table[::10].dropna(subset="Person")
    yield "refining 6 clues, 5,000 cases", lambda: lampi.refine(net, labelled, stills=True)


def scoring(times, folder):
    net, table = sequences("salads", 10_000 * times)
    truth, guesses = (table[name].str[1].astype(int).to_numpy() for name in ("Action", "Guess"))
    start, unlabelled = net.fit(table[:10_000]), table[["sequence", "time", "Guess"]]
    lengths = table.groupby("sequence", sort=False).size().tolist()

    def by_hmmlearn():
        chain = CategoricalHMM(10, n_iter=10, tol=0, init_params="st", implementation="scaling")
        chain.emissionprob_ = start.nodes["Guess"].table.copy()
        chain.fit(guesses[:, None], lengths)

    yield (
        "10 rounds of EM through time, 10,000 frames",
        lambda: start.fit(unlabelled, iterations=10),
        "hmmlearn",
        by_hmmlearn,
    )
    columns, action = list(table.filter(like="score_")), net.nodes["Action"].replace(link=None)
    scored = lampi.Network([action, lampi.Node("Classifier", parents="Action", scores=columns)])
    taken = table[:: max(times // 2, 1)]  # as many as lampi takes

    def by_sklearn():
        with threadpool_limits(1):  # it is several times slower on two
            LogisticRegressionCV(Cs=5, cv=4).fit(taken[columns], taken.Action)

    yield "weights for 10 scores, 10,000 frames", lambda: scored.fit(table), "scikit-learn", by_sklearn
    beliefs = RANDOM.dirichlet(np.ones(10), len(table))
    ours = functools.partial(figures, beliefs, truth, action.states, np.arange(len(truth)), {})
    peer = functools.partial(roc_auc_score, truth, beliefs, multi_class="ovr")
    yield "all scores with their intervals, 10,000 cases", ours, "scikit-learn's AUC alone", peer


def resampling(times, folder):
    table = lampi.load(public_networks()["insurance"]).sample(2000 * times).to_pandas()

    def by_agrum():
        for _ in range(10):
            learner = pyagrum.BNLearner(table.sample(frac=1, replace=True))
            learner.useGreedyHillClimbing()
            learner.learnDAG()

    ours = functools.partial(lampi.learn_structure, table, "search", bootstrap=10)
    yield "10 bootstrap searches, 2,000 cases of insurance", ours, "pyAgrum", by_agrum


PARTS = labels, reading, saving, querying, learning, evaluating, refining, scoring, resampling


def timed(rounds, ours, name="", peer=None):
    seconds = race({"lampi": ours} | ({name: peer} if peer else {}), rounds)
    return duration(seconds["lampi"]), f"{seconds[name] / seconds['lampi']:.1f}x" if peer else ""


def rows(part):
    with tempfile.TemporaryDirectory() as scratch:
        for (work, *usual), (_, *large) in zip(part(1, Path(scratch)), part(10, Path(scratch)), strict=True):
            yield work, "".join(usual[1:2]), *timed(3, *usual), *timed(1, *large)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    pyagrum.setNumberOfThreads(1)
    chosen = [part for part in PARTS if part.__name__ in sys.argv or not sys.argv[1:]]
    print_table(["work", "peer", "lampi", "ratio", "ten times", "ratio"], itertools.chain(*map(rows, chosen)))
