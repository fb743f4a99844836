"""The Lumen tree with every clue, so that `lampi refine` can find the clues that repeat others.

lampi refine training/all_clues.py --source LABELLED_FOLDER --labels training/train.csv --stills
"""

from learn_networks import out_of_fold

import lampi
from lampi_colon.labels import LABELS

_shipped = lampi.scenario("colonoscopy").network.nodes

CLUES = {
    "shading": {"Vote": ("vote.strength", 8), "Step": ("shading.step", 6), "Lip": ("lip", 6)},
    "hollows": {"Contrast": ("hollows.best.contrast", 6), "Rim": ("hollows.best.rim", 5)},
    "folds and muscle": {
        "Arcs": ("folds.concentric", 6),
        "Muscle": ("muscle", 4),
        "Agreement": ("distance(hollows.best.where, folds.centre)", 5),
    },
}


def lumen_tree(groups: list[str], learned: bool = True) -> lampi.Network:
    """The Lumen tree with these groups of clues.

    With the learned extractor they are children of Tunnel, whose table weakens their evidence.
    """
    parent = "Tunnel" if learned else "Lumen"
    clues = [
        lampi.Node(name, parents=parent, feature=feature, bins=bins)
        for group in groups
        for name, (feature, bins) in CLUES[group].items()
    ]
    trunk = ["Lumen", "Learned", "Tunnel"] if learned else ["Lumen"]
    return lampi.Network([*(_shipped[name] for name in trunk), *clues], target=["vote.where"])


scenario = lampi.Scenario(lumen_tree(list(CLUES)), plugins=[out_of_fold], labels=LABELS)
