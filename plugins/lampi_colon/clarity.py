"""What spoils a view: blur, red-out, bubbles and glints."""

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

import lampi
from lampi_colon.field import Field, Tissue
from lampi_colon.outline import Pixels

_GLINT = np.ones((5, 5), np.uint8)


@attrs.frozen
class Clarity:
    sharpness: float
    """Fine detail in the green channel, where vessels show, divided by that channel's mean level."""
    red_out: float
    """The share of the view that is strongly red or orange and has no detail."""
    glints: float
    """The share of the view in small highlights."""
    bubbles: float
    """The share where highlights crowd together, as they do on foam."""


@lampi.extractor
def clarity(field: Field, tissue: Tissue, glint_above: int = 35) -> Clarity:
    """Measure how usable the view is. A glint is `glint_above` levels brighter than what is around it."""
    (blue, green, red), inside = field.planes, field.shape.inner

    detail = cv2.absdiff(green, cv2.blur(green, (3, 3)))
    sharpness = cv2.mean(cv2.min(detail, 6), inside)[0] / (cv2.mean(green, inside)[0] + 20)
    plain = cv2.dilate(detail, _GLINT) <= 2
    glints = blue - cv2.morphologyEx(blue, cv2.MORPH_OPEN, _GLINT) > glint_above
    crowded = cv2.blur(glints.view(np.uint8) * 255, (11, 11)) > 40
    red_out = plain & (red // 2 > blue)
    return Clarity(sharpness, *(_share(where, inside) for where in (red_out, glints, crowded)))


def _share(where: NDArray[np.bool_], inside: Pixels) -> float:
    return float(cv2.countNonZero(where.view(np.uint8) & inside) / max(cv2.countNonZero(inside), 1))
