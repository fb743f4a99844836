"""Sucar and Gillies' first experiment: which features of the dark region identify lumen and diverticula.

    python scenarios/experiment_1.py [FOLDER [LABELS.csv]]

The labels of FOLDER are in FOLDER.csv unless given. With no folder, the frames are simulated.
"""

import itertools
import sys
from pathlib import Path

import lampi
from lampi_colon.labels import LABELS
from lampi_colon.simulator.flights import stills

FEATURES = ("Size", "Mean", "Variance")
YES_NO = ("yes", "no")
REGIONS = {"Lumen": "LargeDarkRegion", "Diverticulum": "SmallDarkRegion"}


def figure_15(*features: str) -> lampi.Network:
    """Two trees that share their leaves."""
    nodes = [lampi.Node(root, YES_NO) for root in REGIONS]
    nodes += [lampi.Node(region, YES_NO, root) for root, region in REGIONS.items()]
    for name in features:
        nodes.append(
            lampi.Node(name, parents=REGIONS.values(), shared=True, feature=f"dark.{name.lower()}", bins=6)
        )
    return lampi.Network(nodes, name="experiment-1", target="dark.where")


scenario = lampi.Scenario(figure_15(*FEATURES), labels=LABELS, source=stills)


def main(folder: str | None = None, labels: str | None = None) -> None:
    frames = lampi.observe(scenario, folder, labels or (folder and f"{Path(folder)}.csv"), stills=True)
    print(lampi.refine(scenario, frames), end="\n\n")

    print("| features | node | right | yes: right | no: right | Brier |\n|---|---|---|---|---|---|")
    for features in (FEATURES, *itertools.combinations(FEATURES, 2)):
        for root in REGIONS:
            scores = lampi.evaluate(figure_15(*features), frames, node=root, folds=5).figures
            shown = [
                f"{scores[name].value:.3f}" if name in scores else ""
                for name in ("accuracy", "right:yes", "right:no", "brier")
            ]
            print("|", " | ".join([", ".join(features), root, *shown]), "|")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:3])
    except lampi.LampiError as error:
        sys.exit(str(error))
