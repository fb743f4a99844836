"""What spoils a view: blur, red-out, bubbles and glints."""

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.field import Field, Tissue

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
    blue, green, red = cv2.split(field.picture)
    inside = cv2.erode(field.mask, _GLINT, borderValue=0)

    def share(mask: cv2.typing.MatLike) -> float:
        return cv2.mean(mask, inside)[0] / 255

    detail = cv2.absdiff(green, cv2.blur(green, (3, 3)))
    sharpness = cv2.mean(cv2.min(detail, 6), inside)[0] / (cv2.mean(green, inside)[0] + 20)
    plain = cv2.compare(cv2.dilate(detail, _GLINT), 2, cv2.CMP_LE)
    glints = cv2.compare(cv2.morphologyEx(blue, cv2.MORPH_TOPHAT, _GLINT), glint_above, cv2.CMP_GT)
    crowded = cv2.compare(cv2.blur(glints, (11, 11)), 40, cv2.CMP_GT)
    return Clarity(
        sharpness, share(plain & (cv2.compare(red // 2, blue, cv2.CMP_GT))), share(glints), share(crowded)
    )
