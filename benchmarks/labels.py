"""Print the table of docs/labelling.md: the accuracy that a few labels give, answered from the ground truth.

python benchmarks/labels.py SEQUENCE_FOLDER MODEL.onnx [LEFT,TOP,RIGHT,BOTTOM]...
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import lampi
from timing import print_table

SCRIPT = Path(__file__).parents[1] / "scenarios" / "occupied_zone.py"
SEEDS, ANSWERS = range(10), 10


def occupied_frames(folder, zone):
    frame, _, left, top, width, height = np.loadtxt(folder / "gt" / "gt.txt", delimiter=",").T[:6]
    feet = np.column_stack([left + width / 2, top + height])
    return set(frame[((zone[:2] <= feet) & (feet <= zone[2:])).all(axis=1)].astype(int) - 1)


def measured(folder, model, zone):
    settings = {"onnx_detector": {"model": model}, "zone": {"pixels": zone}}
    scenario, [video] = lampi.scenario(SCRIPT).with_settings(settings), folder.glob("*.avi")
    occupied, waits = occupied_frames(folder, zone), []
    frames = [frame.frame for frame in lampi.observe(scenario, video, may_be_unlabelled=True)]

    def labelled(numbers):
        rows = [{"frame": at, "Occupied": "yes" if at in occupied else "no"} for at in numbers]
        return lampi.observe(scenario, video, rows)

    def accuracy(learned):
        scored = lampi.evaluate(learned.network, everything)
        return 100 * np.mean(scored.beliefs.argmax(axis=1) == scored.truth)

    def suggested(seed):
        with tempfile.TemporaryDirectory() as scratch:
            session = lampi.Labelling(scenario, video, Path(scratch, "labels.csv"), seed=seed)
            for _ in range(ANSWERS):
                began = time.process_time()
                session.answer(session.question.frame in occupied)
                waits.append(time.process_time() - began)
            return session.learn()

    def at_random(seed, unlabelled=True):
        chosen = np.random.default_rng(seed).choice(frames, ANSWERS, replace=False)
        return lampi.learn(scenario, labelled(chosen), unlabelled=unlabelled, seed=seed)

    def only_counted(seed):
        return at_random(seed, unlabelled=False)

    def one_of_each(seed):
        random = np.random.default_rng(seed)
        chosen = [
            random.choice([at for at in frames if (at in occupied) == state]) for state in (True, False)
        ]
        return lampi.learn(scenario, labelled(chosen), unlabelled=True, seed=seed)

    everything = labelled(frames)
    ways = (
        [accuracy(way(seed)) for seed in SEEDS] for way in (suggested, at_random, only_counted, one_of_each)
    )
    cells = [f"{np.mean(each):.1f} ({min(each):.1f})" for each in ways]
    return str(zone), f"{accuracy(lampi.learn(scenario, everything)):.1f}", *cells, f"{np.median(waits):.2f}"


if __name__ == "__main__":
    zones = [list(map(int, zone.split(","))) for zone in sys.argv[3:] or ["150,200,350,310"]]
    print_table(
        ["zone", "all labels", "10 suggested", "10 random", "10 counted", "2 random", "s per answer"],
        (measured(Path(sys.argv[1]), sys.argv[2], zone) for zone in zones),
    )
