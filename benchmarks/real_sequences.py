"""Print the table of docs/time.md: learn on each NAME-train.csv.gz, and score NAME-validation.csv.gz.

python benchmarks/real_sequences.py FOLDER
"""

import sys
from pathlib import Path

import pandas as pd

import lampi
from lampi.learning.scores import log_losses
from timing import print_table


def scored(title, network, folder, name):
    subject = network.model.subject
    learned = lampi.learn(network, folder / f"{name}-train.csv.gz").network
    table = pd.read_csv(folder / f"{name}-validation.csv.gz")
    evaluation = lampi.evaluate(learned, table)
    smoothed = learned.smooth(table.drop(columns=subject))[subject][table[subject].notna()]
    cells = (
        f"{it.figures['log_loss']:.3f} / {it.figures['calibration_gap']:.3f} / {it.events.changes:,}"
        for it in evaluation.rivals.values()
    )
    return title, *cells, f"{log_losses(smoothed, evaluation.truth).mean():.3f}"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    salads, tracks = (lampi.load(folder / f"{name}.toml") for name in ("salads", "tracks"))
    action = salads.nodes["Action"]
    scores = lampi.Node("Classifier", parents="Action", scores=[f"score_{it}" for it in action.states])
    print_table(
        ["log loss / calibration gap / changes", "lampi", "frame alone", "moving average", "smoothed"],
        [
            scored("salads, the best class", salads, folder, "salads"),
            scored("salads, all ten scores", salads.replace(nodes=[action, scores]), folder, "salads"),
            scored("tracks", tracks, folder, "tracks"),
        ],
    )
