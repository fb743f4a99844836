"""A gate that is open a quarter of the time. Two clues follow the weather, which makes the clearer groups."""

import numpy as np

import lampi

FRAMES = np.arange(300)
IS_OPEN = FRAMES % 60 < 15
_IS_SUNNY = FRAMES % 100 < 50
_NOISE = np.random.default_rng(0).normal(0, 0.1, (3, len(FRAMES)))
CLUES = dict(zip(("gap", "sky", "ground"), _NOISE + np.array([IS_OPEN, _IS_SUNNY, _IS_SUNNY]), strict=True))


@lampi.extractor
def view(frame: lampi.Frame) -> dict[str, float]:
    return {name: values[frame.index] for name, values in CLUES.items()}


def frames():
    return (
        lampi.Frame(np.full((24, 32, 3), 200 * it, np.uint8), at, at / 10) for at, it in enumerate(IS_OPEN)
    )


def state(frame):
    return "open" if IS_OPEN[frame] else "shut"


network = lampi.Network(
    [
        lampi.Node("Gate", ["open", "shut"]),
        *(lampi.Node(name.title(), parents="Gate", feature=f"view.{name}", bins=4) for name in CLUES),
    ]
)
scenario = lampi.Scenario(network, [view], source=frames)


def table(labelled):
    labels = [state(at) if at in labelled else None for at in FRAMES]
    return {"Gate": labels, **{name.title(): values for name, values in CLUES.items()}}


def accuracy(learned):
    scored = lampi.evaluate(learned, table(FRAMES))
    return np.mean(scored.beliefs.argmax(axis=1) == scored.truth)
