"""Closing the loop: the advice alone steers a simulated scope, beside a pilot that seeks the darkest point.

python scenarios/autopilot.py [--colons 50] [--first-seed 1000] [--scenario colonoscopy]
"""

import argparse
from collections.abc import Callable

import cv2
import numpy as np
from rich.console import Console
from rich.progress import track

import lampi
from lampi_colon.simulator.camera import View
from lampi_colon.simulator.scope import TURNS, Scope

SECONDS_ALLOWED = 90.0  # pushing all the way without a pause takes 20
DEAD_ZONE = 0.15  # a fraction of the frame; the best value from 0.03 to 0.27 for the darkest-point pilot


def fly(scope: Scope, pilot: Callable[[View], str]) -> Scope:
    while scope.progress < 1 and scope.time < SECONDS_ALLOWED:
        scope.obey(pilot(scope.view()))
    return scope


def by_advice(scope: Scope, scenario: lampi.Scenario) -> Scope:
    with scenario.start() as live:
        return fly(scope, lambda view: live.step(view.image, time=scope.time).advice or "hold")


def by_darkest_point(scope: Scope) -> Scope:
    """This pilot is told where the field of view is. It never turns twice in a row, so it cannot dither."""
    turned = False

    def pilot(view: View) -> str:
        nonlocal turned
        x, y = darkest_point(view)
        ways = [way for way, (right, down) in TURNS.items() if right * x + down * y > DEAD_ZONE]
        turned = bool(ways) and not turned
        return f"steer {' '.join(ways)}" if turned else "advance"

    return fly(scope, pilot)


def darkest_point(view: View) -> tuple[float, float]:
    """Where the smoothed picture is darkest, in fractions of the frame from the middle of the view."""
    field = view.field.astype(np.float32)
    red = cv2.blur(view.image[..., 2] * field, (15, 15)) / (cv2.blur(field, (15, 15)) + 1e-6)
    mask = view.field.astype(np.uint8)
    column, row = cv2.minMaxLoc(red, mask)[2]
    left, top, width, height = cv2.boundingRect(mask)
    return (column - left - width / 2) / mask.shape[1], (row - top - height / 2) / mask.shape[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--colons", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1000, help="tune only on seeds below 1000")
    parser.add_argument("--scenario", default="colonoscopy")
    options = parser.parse_args()
    scenario = lampi.scenario(options.scenario)
    seeds = range(options.first_seed, options.first_seed + options.colons)
    pilots = {options.scenario: lambda scope: by_advice(scope, scenario), "darkest point": by_darkest_point}
    print("| pilot | completed | wall contacts | diverticula entered | mean seconds |\n" + "|---" * 5 + "|")
    for name, pilot in pilots.items():
        outcomes = []
        for seed in track(seeds, name, console=Console(stderr=True), transient=True):
            scope = pilot(Scope(seed))
            outcomes.append((scope.progress >= 1, scope.contacts, scope.pockets_entered, round(scope.time)))
        completed, contacts, pockets, seconds = map(sum, zip(*outcomes, strict=True))
        print(
            f"| {name} | {completed} of {len(seeds)} | {contacts} | {pockets} | {seconds / len(seeds):.0f} |"
        )


if __name__ == "__main__":
    main()
