"""A decoded 720x576 frame to advice, trace on, beside a DINOv2-small probe if PyTorch is installed.

python benchmarks/colonoscopy.py STILLS            about two minutes; STILLS is a folder of real frames
python benchmarks/colonoscopy.py STILLS --quick    `colonoscopy` through `step` only, in a few seconds
"""

import argparse
import importlib.util
import itertools
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

import lampi
from lampi.runs.session import Session
from lampi_colon.outline import Pixels
from moved_stills import footage
from timing import duration, print_table, race

SIZE, FRAMES, FPS = (720, 576), 200, 25
PEER = "DINOv2-small, linear probes"


def stepping(live: Session, images: list[Pixels]) -> Callable[[], object]:
    frames = enumerate(itertools.cycle(images))

    def step() -> object:
        index, image = next(frames)
        return live.step(image, time=index / FPS).advice

    return step


def replaying(name: str, images: list[Pixels], trace: Path) -> Callable[[], object]:
    scenario = lampi.scenario(name)
    return lambda: [r.advice for r in scenario.run(images, trace=trace, overwrite=True)]


def probing(images: list[Pixels]) -> Callable[[], object]:
    """One probe on the class token and one on each patch. Their weights do not affect the time."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    probes = torch.nn.Linear(384, 2)
    pictures = itertools.cycle(images)

    @torch.inference_mode()
    def step() -> object:
        pixels = cv2.dnn.blobFromImage(next(pictures), 1 / 58, (224, 224), (124, 116, 104), swapRB=True)
        scores = probes(model(torch.from_numpy(pixels)).last_hidden_state[0]).numpy()
        return scores[0, 0] > 0, np.argmax(scores[1:, 1])

    return step


def main(stills: Path, quick: bool) -> None:
    names = ["colonoscopy"] if quick else ["colonoscopy", "colonoscopy-1994"]
    clips = {
        "fixed border": list(footage(stills, SIZE, FRAMES, FPS)),
        "moving border": list(footage(stills, SIZE, FRAMES, FPS, border_moves=True)),
    }
    rivals, sessions = {}, {}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        for name, (border, images) in itertools.product(names, clips.items()):
            live = stack.enter_context(lampi.scenario(name).start(trace=Path(folder, f"{name} {border}.db")))
            sessions[name, border] = live
            rivals[f"{name}, {border}, `step`"] = stepping(live, images)
            if not quick:
                rivals[f"{name}, {border}, `run`"] = replaying(name, images, Path(folder, "replay.db"))
        if not quick and all(map(importlib.util.find_spec, ("torch", "transformers"))):
            rivals[PEER] = probing(clips["fixed border"])
        calls = race(rivals, rounds=3 if quick else 7, turn=1.0)
    seconds = {name: each / (FRAMES if "`run`" in name else 1) for name, each in calls.items()}
    print_table(
        ["720x576 frame to advice, trace on", "per frame", "faster than the probe"],
        (
            [name, duration(s), f"{seconds[PEER] / s:.0f}x" if PEER in seconds else "not timed"]
            for name, s in seconds.items()
        ),
    )
    summaries = [sessions["colonoscopy", border].summary for border in clips]
    print_table(
        ["mean of a `colonoscopy` step", *clips],
        (
            [stage, *(duration(summary.stages[stage] / summary.frames) for summary in summaries)]
            for stage in summaries[0].stages
        ),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("stills", type=Path)
    parser.add_argument("--quick", action="store_true")
    main(**vars(parser.parse_args()))
