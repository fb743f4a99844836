"""Print the table of docs/on-demand.md: calls and errors on several zones, on demand and at a fixed stride.

python benchmarks/on_demand.py SEQUENCE_FOLDER MODEL.onnx [LEFT,TOP,RIGHT,BOTTOM]...
"""

import sys
from pathlib import Path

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

    def trades(**pace):
        return lampi.evaluate(scenario.with_settings({"onnx_detector": pace}), labelled, folds=5).trades

    always, *others = trades(on_demand=True)
    [asked] = [it for it in others if it.is_own]
    stride = int(1 / asked.calls["onnx_detector"])  # rounded down, so it has at least as many calls
    [fixed] = [it for it in trades(every=(stride - 0.5) * frames[1].elapsed) if it.is_own]
    figures = [always.error, *(part for it in (asked, fixed) for part in (*it.calls.values(), it.error))]
    return str(zone), *(f"{it:.1%}" for it in figures)


if __name__ == "__main__":
    zones = [list(map(int, zone.split(","))) for zone in sys.argv[3:] or ["150,200,350,310"]]
    print_table(
        ["zone", "always: wrong", "on demand: calls", "wrong", "fixed stride: calls", "wrong"],
        (measured(Path(sys.argv[1]), sys.argv[2], zone) for zone in zones),
    )
