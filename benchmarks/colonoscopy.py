"""A decoded 720x576 frame to advice, trace on, beside a DINOv2-small probe if PyTorch is installed."""

import importlib.util
import itertools
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

import lampi
from lampi_colon.simulator.flights import fly_through
from timing import duration, print_table, race

IMAGES = [frame.image for frame in fly_through(seed=2000, frames=100, size=(720, 576))]
PEER = "DINOv2-small, linear probes"


def stepping(name: str, folder: Path, stack: ExitStack) -> Callable[[], object]:
    live = stack.enter_context(lampi.scenario(name).start(trace=folder / f"{name}.db"))
    frames = enumerate(itertools.cycle(IMAGES + IMAGES[::-1]))

    def step() -> object:
        index, image = next(frames)
        return live.step(image, time=index / 25).advice

    return step


def replaying(name: str, folder: Path) -> Callable[[], object]:
    scenario = lampi.scenario(name)
    return lambda: [r.advice for r in scenario.run(IMAGES, trace=folder / "replay.db", overwrite=True)]


def probing() -> Callable[[], object]:
    """One probe on the class token and one on each patch. Their weights do not affect the time."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    probes = torch.nn.Linear(384, 2)
    images = itertools.cycle(IMAGES)

    @torch.inference_mode()
    def step() -> object:
        pixels = cv2.dnn.blobFromImage(next(images), 1 / 58, (224, 224), (124, 116, 104), swapRB=True)
        scores = probes(model(torch.from_numpy(pixels)).last_hidden_state[0]).numpy()
        return scores[0, 0] > 0, np.argmax(scores[1:, 1])

    return step


def main() -> None:
    names = ("colonoscopy", "colonoscopy-1994")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        rivals = {f"{name}, `step`": stepping(name, Path(folder), stack) for name in names}
        rivals |= {f"{name}, `run`": replaying(name, Path(folder)) for name in names}
        if all(map(importlib.util.find_spec, ("torch", "transformers"))):
            rivals[PEER] = probing()
        calls = race(rivals, rounds=7, turn=1.0)
    seconds = {name: each / (len(IMAGES) if "`run`" in name else 1) for name, each in calls.items()}
    print_table(
        ["720x576 frame to advice, trace on", "per frame", "faster than the probe"],
        (
            [name, duration(s), f"{seconds[PEER] / s:.0f}x" if PEER in seconds else "no PyTorch"]
            for name, s in seconds.items()
        ),
    )


if __name__ == "__main__":
    main()
