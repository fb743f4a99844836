"""Print the accuracy tables of docs/colonoscopy.md.

    python training/score_networks.py FOLDER [PHOTOS]

FOLDER holds the stills in train/ and validation/, and sequences/NAME/ with sequences/NAME.csv.
PHOTOS holds pictures that are not of a colon.
"""

import csv
import itertools
import sys
from collections.abc import Iterable
from pathlib import Path

import all_clues
import numpy as np
from learn_networks import HERE, flight, joined, real_stills
from sklearn.metrics import roc_auc_score

import lampi
from lampi_colon.simulator.flights import stills

NAVIGATOR = lampi.scenario("colonoscopy")
SCORING_SEEDS = range(1000, 1012)
FIGURES = ("balanced_error", "brier", "on_target")


def show(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print(
            "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |"
        )
    print()


def figures(scores: lampi.Evaluation) -> list[float]:
    return [scores[figure] for figure in FIGURES]


def labelled_results(
    source: Path, labels: Path, **options: bool
) -> list[tuple[dict[str, str], lampi.Result]]:
    rows = {row["file"]: row for row in csv.DictReader(labels.read_text(encoding="utf-8").splitlines())}
    return [(rows[result.source], result) for result in NAVIGATOR.run(source, **options)]


def validation(folder: Path) -> None:
    scenarios = [lampi.scenario("colonoscopy-1994"), NAVIGATOR]
    frames = [lampi.observe(each, folder, HERE / "validation.csv", stills=True) for each in scenarios]
    show(
        ["validation", *FIGURES],
        ([s.name, *figures(lampi.evaluate(s, f))] for s, f in zip(scenarios, frames, strict=True)),
    )

    pairs = labelled_results(folder, HERE / "validation.csv", stills=True)
    tests = {
        "lumen frames: advance or steer": [
            r.advice.startswith(("advance", "steer")) for row, r in pairs if row["view"] == "lumen"
        ],
        "wall and lost frames: advance": [
            r.advice == "advance" for row, r in pairs if row["view"] in ("wall", "lost")
        ],
        "frames with pockets: Diverticulum": [
            r.beliefs["Diverticulum"]["yes"] > 0.5 for row, r in pairs if row["pockets"]
        ],
        "the others: Diverticulum": [
            r.beliefs["Diverticulum"]["yes"] > 0.5 for row, r in pairs if not row["pockets"]
        ],
    }
    show(["validation", "frames"], ([name, f"{sum(held)} of {len(held)}"] for name, held in tests.items()))


def ablation(folder: Path) -> None:
    """The Lumen tree with only some clues, learned afresh in each of five folds."""
    frames = real_stills(all_clues.scenario, folder)

    def scored(groups: list[str], learned: bool) -> list[float]:
        return figures(lampi.evaluate(all_clues.lumen_tree(groups, learned), frames, folds=5))[:2]

    choices = {**{group: [group] for group in all_clues.CLUES}, "all": list(all_clues.CLUES)}
    rows = [["none", "", "", *scored([], True)]]
    rows += [[name, *scored(groups, False), *scored(groups, True)] for name, groups in choices.items()]
    names = ["Lumen", "Learned", "Tunnel", *NAVIGATOR.model.children["Tunnel"]]
    shipped = lampi.Network([NAVIGATOR.network.nodes[name] for name in names], target=["vote.where"])
    rows.append(["the four that ship", "", "", *figures(lampi.evaluate(shipped, frames, folds=5))[:2]])
    show(
        ["classical clues", *(f"{f}, {side}" for side in ("alone", "with learned") for f in FIGURES[:2])],
        rows,
    )


def sequences(folder: Path) -> None:
    rows = []
    for name, unrelated in (("stills", True), ("links in time", False)):
        runs = [
            labelled_results(path.with_suffix(""), path, stills=unrelated)
            for path in sorted(folder.glob("*.csv"))
        ]
        sure = [
            (row["view"] == "lumen", r.beliefs["Lumen"]["yes"])
            for run in runs
            for row, r in run
            if row["view"] != "unsure"
        ]
        truth, belief = map(np.array, zip(*sure, strict=True))
        error = ((belief[truth] <= 0.5).mean() + (belief[~truth] > 0.5).mean()) / 2
        changes = sum(
            a.interpretation != b.interpretation for run in runs for (_, a), (_, b) in itertools.pairwise(run)
        )
        rows.append([name, error, f"{((belief - truth) ** 2).mean():.5f}", changes])
    show(["sequences", *FIGURES[:2], "changes of interpretation"], rows)


def refusals(data: Path, photos: list[Path]) -> None:
    """How often each scenario refuses real colon frames, and what it advises on other pictures."""
    clips = [path.with_suffix("") for path in sorted(data.glob("sequences/*.csv"))]
    groups = [
        ("validation", [data / "validation"], True),
        ("sequences", clips, False),
        ("photos", photos, True),
    ]
    rows = []
    for name, (group, sources, unrelated) in itertools.product(("colonoscopy-1994", "colonoscopy"), groups):
        results = [r for source in sources for r in lampi.scenario(name).run(source, stills=unrelated)]
        lost = sum(r.interpretation == "lost" for r in results)
        said = [
            sum(words in r.advice for r in results) for words in ("a colon", "frozen", "steer", "advance")
        ]
        rows.append([name, group, len(results), lost, *said])
    show(["scenario", "pictures", "frames", "lost", "not a colon", "frozen", "steer", "advance"], rows)


def simulated() -> None:
    unrelated = lampi.observe(NAVIGATOR, stills(SCORING_SEEDS[0], 1000), stills=True)
    moving = joined(lampi.observe(NAVIGATOR, iter(flight(seed))) for seed in SCORING_SEEDS)
    rows = []
    for node, frames in (
        ("Diverticulum", unrelated),
        ("Lost", unrelated),
        ("Closing", moving),
        ("Approaching", moving),
    ):
        scores = lampi.evaluate(NAVIGATOR, frames, node=node)
        area = roc_auc_score(scores.truth, scores.beliefs[:, 1])
        rows.append([node, scores["right:yes"], scores["right:no"], scores["accuracy"], area])
    show(["simulated", "yes right", "no right", "accuracy", "area under ROC"], rows)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    validation(data / "validation")
    ablation(data / "train")
    sequences(data / "sequences")
    refusals(data, [Path(folder) for folder in sys.argv[2:]])
    simulated()
