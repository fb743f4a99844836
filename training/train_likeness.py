"""Train the `likeness` plugin, and count the tables of the Colon tree in both shipped networks.

    python training/train_likeness.py LABELLED_FOLDER POLYP_FOLDER

Real and simulated colons are set against drawn pictures of other things. It takes about five minutes.
"""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import attrs
import cv2
import numpy as np
from augment import restaged
from other_pictures import other_picture
from sklearn.neural_network import MLPClassifier
from views import view_of

import lampi
from lampi_colon.appearance import appearance
from lampi_colon.field import field
from lampi_colon.filters import Floats
from lampi_colon.likeness import WEIGHTS, Perceptron
from lampi_colon.outline import Pixels
from lampi_colon.scenarios import NETWORKS
from lampi_colon.simulator.flights import STILLS_PER_COLON, fly_through, stills

FOLDS = 4
SIMULATED, DRAWN = 720, 10000
FLIGHT_SEEDS = range(200, 600)  # many short flights, since each colon has its own colours
BINS = [-10, *range(-8, 9), 10]  # of log-odds


def variants(image: Pixels, restagings: int, rng: np.random.Generator) -> Iterator[tuple[Pixels, Pixels]]:
    """The view and its mask as they are, then as other scopes might show them."""
    found, view = field(lampi.Frame(image)), view_of("", image, {})
    if found.blank or view is None:
        return
    yield found.picture, found.mask
    if rng.random() < 0.12 * (1 + restagings):  # both classes get about the same share of grey pictures
        yield lampi.Frame(cv2.cvtColor(found.picture, cv2.COLOR_BGR2GRAY)).image, found.mask
    for _ in range(restagings):
        picture, mask, _ = restaged(view, rng)
        if rng.random() < 0.15:  # narrow-band and blue light show far less red, and few real frames use them
            picture = cv2.multiply(picture, (rng.uniform(1, 1.3), 1.1, rng.uniform(0.55, 0.9), 0))
        yield picture, mask


def pictures(folders: list[Path], rng: np.random.Generator) -> Iterator[tuple[Pixels, bool, int, int]]:
    """Each picture, whether it is of a colon, its fold, and how many times to restage it."""
    for index, path in enumerate(sorted(path for folder in folders for path in folder.glob("*.jpg"))):
        yield cv2.imread(str(path)), True, index % FOLDS, 6
    for frame in stills(seed=3, frames=SIMULATED):
        yield frame.image, True, frame.index // STILLS_PER_COLON % FOLDS, 1
    for seed in FLIGHT_SEEDS:
        for frame in fly_through(seed, frames=6, fps=3):
            yield frame.image, True, seed % FOLDS, frame.index % 2
    for index in range(DRAWN):
        yield other_picture(rng), False, index % FOLDS, 1


def examples(folders: list[Path], rng: np.random.Generator) -> list[np.ndarray]:
    """Four columns: colour statistics, texture statistics, whether it is a colon, and the fold."""
    rows = []
    for image, is_colon, fold, restagings in pictures(folders, rng):
        for picture, mask in variants(image, restagings, rng):
            with contextlib.suppress(lampi.CannotLook):
                rows.append((*appearance(picture, mask), is_colon, fold))
    return [np.array(column) for column in zip(*rows, strict=True)]


def fitted(statistics: Floats, is_colon: np.ndarray, rng: np.random.Generator) -> Perceptron:
    mean, spread = statistics[is_colon].mean(0), statistics[is_colon].std(0) + 1e-6
    standard = (statistics - mean) / spread
    # Far-fetched statistics count against a colon, so that a picture unlike every example is refused too.
    covariance = np.cov(standard[is_colon].T)
    strange = rng.multivariate_normal(0 * mean, 6 * covariance, len(standard) // 4).astype(np.float32)
    model = MLPClassifier((48,), alpha=0.1, learning_rate_init=0.003, tol=1e-3, random_state=0)
    model.fit(np.vstack([standard, strange]), np.r_[is_colon, np.zeros(len(strange), bool)])
    (weights, output_weights), (biases, output_bias) = model.coefs_, model.intercepts_
    weights = weights / spread[:, None]
    return Perceptron(weights, biases - mean @ weights, output_weights[:, 0], output_bias[0])


def averaged(perceptrons: list[Perceptron]) -> Perceptron:
    """One wider perceptron, whose output is the mean of theirs."""
    weights, biases, output_weights, output_biases = zip(*map(attrs.astuple, perceptrons), strict=True)
    shares = np.hstack(output_weights) / len(perceptrons)
    return Perceptron(np.hstack(weights), np.hstack(biases), shares, np.mean(output_biases))


def main(folders: list[Path]) -> None:
    rng = np.random.default_rng(0)
    colour, texture, is_colon, folds = examples(folders, rng)
    arrays, counts = {}, {}
    for node, statistics in {"Colour": colour, "Texture": texture}.items():
        perceptrons = [fitted(statistics[folds != f], is_colon[folds != f], rng) for f in range(FOLDS)]
        for part, array in attrs.asdict(averaged(perceptrons)).items():
            arrays[f"{node.lower()}.{part}"] = array
        # Each picture is counted by the perceptron that did not learn from it.
        scores = np.choose(folds, [each(statistics) for each in perceptrons]).clip(BINS[0], BINS[-1])
        counts[node] = [np.histogram(scores[rows], BINS)[0] for rows in (is_colon, ~is_colon)]
    np.savez(WEIGHTS, **arrays)
    for path in NETWORKS.glob("*.toml"):
        network = lampi.load(path)
        leaves = {
            name: network.nodes[name].replace(states=(), bins=BINS, table=lampi.Table(counts=rows))
            for name, rows in counts.items()
        }
        lampi.Network.of(network.model.replace(nodes={**network.nodes, **leaves})).save(path)


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
