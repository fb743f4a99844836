"""True labels of a rendered view, in the columns of a label file."""

import cv2
import numpy as np

from lampi_colon.simulator.camera import Camera, Pose, View

Labels = dict[str, str]

FAR = 35.0  # mm along the colon: what lies further is seen through an opening
BOX = ("x0", "y0", "x1", "y1")


def still_labels(camera: Camera, pose: Pose, view: View) -> Labels:
    """`view`, the box of the far opening, and the `pockets` in sight."""
    reach = (view.reach * view.field)[::2, ::2]
    opening = np.count_nonzero(reach > FAR) / np.count_nonzero(reach)
    labels = {"view": "unsure", **dict.fromkeys(BOX, ""), "pockets": ""}
    if view.veil > 0.6:
        return labels | {"view": "lost"}
    if view.veil < 0.2 and opening < 0.001:
        labels["view"] = "wall"
    elif view.veil < 0.2 and opening > 0.012:
        far = reach >= max(FAR, float(np.quantile(reach[::2, ::2], 0.965)))
        stats = cv2.connectedComponentsWithStats(far.astype(np.uint8))[2][1:]
        x, y, width, height, _ = stats[stats[:, cv2.CC_STAT_AREA].argmax()]
        box = np.array([x, y, x + width, y + height]) / (reach.shape[::-1] * 2)
        labels |= {"view": "lumen"} | {name: f"{at:.3f}" for name, at in zip(BOX, box, strict=True)}
    return labels | {"pockets": "|".join(f"{x:.3f} {y:.3f}" for x, y in _pockets(camera, pose, view))}


def motion_labels(camera: Camera, pose: Pose, view: View, time: float, speed: float) -> Labels:
    """`closing` and `approaching`, for a tip that moves forward at `speed` mm per second."""
    column, row = map(int, camera.look.centre)
    ahead = float(np.median(view.depth[row - 16 : row + 16, column - 16 : column + 16]))
    seconds_to_wall = ahead / max(speed, 1e-9)
    return {
        "closing": _closing(camera, pose, view, time),
        "approaching": _verdict(seconds_to_wall < 1 and view.veil < 0.6, seconds_to_wall < 1.8),
    }


def _verdict(surely: bool, possibly: bool) -> str:
    return "yes" if surely else "unsure" if possibly else "no"


def _closing(camera: Camera, pose: Pose, view: View, time: float) -> str:
    for contraction in camera.colon.contractions:
        ahead, progress = contraction.along - pose.along, contraction.progress(time)
        if -10 < ahead < 80 and progress < 0.55:
            seen = _in_sight(camera, view, *camera.locate(pose, camera.colon.point(contraction.along)))
            return _verdict(seen and 10 < ahead < 55 and 0.15 < progress < 0.45, seen or ahead < 20)
    return "no"


def _pockets(camera: Camera, pose: Pose, view: View) -> list[tuple[float, float]]:
    """The mouths that are unhidden, near enough to make out and not seen edge-on."""
    found = []
    for pocket in camera.colon.pockets:
        if abs(pocket.along - pose.along) > 50:
            continue
        column, row, distance = camera.locate(pose, pocket.mouth)
        outward = pocket.mouth - camera.colon.point(pocket.along)
        facing = (pocket.mouth - pose.position) @ outward / (distance * np.linalg.norm(outward))
        large = facing * (pocket.radius / distance) ** 2 > 0.005
        if large and _in_sight(camera, view, column, row, distance):
            found.append((column / camera.size[0], row / camera.size[1]))
    return found


def _in_sight(camera: Camera, view: View, column: float, row: float, distance: float) -> bool:
    if not (0 <= column < camera.size[0] and 0 <= row < camera.size[1]):
        return False
    pixel = int(row), int(column)
    return bool(view.field[pixel] and view.depth[pixel] > distance - 1)
