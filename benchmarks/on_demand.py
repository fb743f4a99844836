"""Print the table of docs/on-demand.md: calls and errors on several zones, on demand and at a fixed stride.

python benchmarks/on_demand.py SEQUENCE_FOLDER MODEL.onnx [LEFT,TOP,RIGHT,BOTTOM]...
"""

import math
import sys
from pathlib import Path

import numpy as np

import lampi
from labels import SCRIPT, occupied_frames
from timing import print_table


def measured(folder, model, zone):
    settings = {"onnx_detector": {"model": model}, "zone": {"pixels": zone}}
    scenario, [video] = lampi.scenario(SCRIPT).with_settings(settings), folder.glob("*.avi")
    occupied = occupied_frames(folder, zone)
    frames = list(lampi.observe(scenario, video, may_be_unlabelled=True))
    rows = [{"frame": it.frame, "Occupied": "yes" if it.frame in occupied else "no"} for it in frames]
    labelled = lampi.observe(scenario, video, rows)

    learned = scenario.with_network(lampi.learn(scenario, labelled).network)

    def calls_and_error(folds, **pace):
        paced = (scenario if folds else learned).with_settings({"onnx_detector": pace})
        always, *others = lampi.evaluate(paced, labelled, folds=folds).trades
        own = next((it for it in others if it.is_own), always)
        return own.calls["onnx_detector"], own.error, always.error

    for folds, chance in [(None, True), (5, True), (5, 0.1)]:
        calls, error, always = calls_and_error(folds, on_demand=chance)
        strides = math.ceil(1 / calls), math.floor(1 / calls)
        fixed = [calls_and_error(folds, every=(it - 0.5) * frames[1].elapsed) for it in strides]
        at_stride = np.interp(calls, *np.transpose(fixed)[:2])  # a mix of the two, with as many calls
        figures = (f"{it:.1%}" for it in (calls, always, error, at_stride))
        yield zone, "5 folds" if folds else "all frames", str(chance).lower(), *figures


if __name__ == "__main__":
    zones = [list(map(int, zone.split(","))) for zone in sys.argv[3:] or ["150,200,350,310"]]
    print_table(
        ["zone", "learned from", "`on_demand`", "calls", "wrong: always", "on demand", "fixed stride"],
        (row for zone in zones for row in measured(Path(sys.argv[1]), sys.argv[2], zone)),
    )
