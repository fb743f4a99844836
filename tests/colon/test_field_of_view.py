import attrs
import cv2
import numpy as np
import pytest

import lampi
from lampi_colon.dark import dark
from lampi_colon.field import FieldFinder, field, tissue

HOLE = 0.62, 0.4  # in fractions of the picture


def picture(width=400, height=320):
    """Textured tissue with one dark hole."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    texture = cv2.resize(np.random.default_rng(0).uniform(0.85, 1, (40, 50)), (width, height))
    light = texture * (1 - 0.9 * np.exp(-((x - HOLE[0]) ** 2 + (y - HOLE[1]) ** 2) / 0.015))
    return (light[..., None] * (90, 120, 220)).astype(np.uint8)


def painted(corner, opposite, colour, text=False):
    image = cv2.rectangle(picture(), corner, opposite, colour, cv2.FILLED)
    if text:
        cv2.putText(
            image, "12:30 PRINTER 4 NOT READY", (corner[0] + 4, corner[1] + 18), 0, 0.45, (190, 190, 190)
        )
    return image


def covered(found, x, y):
    """Whether a point of the frame is in the field of view."""
    view, side = found.region, len(found.mask)
    row, column = int((y - view.y0) / view.height * side), int((x - view.x0) / view.width * side)
    return view.contains(x, y) and found.mask[row, column] > 0


@pytest.mark.parametrize("level", [0, 16, 35])
@pytest.mark.parametrize("margins", [(60, 60, 0, 0), (0, 0, 330, 30), (25, 40, 70, 15)])
def test_borders_letterboxes_and_their_text_are_left_out(level, margins):
    top, _, left, _ = margins
    image = cv2.copyMakeBorder(picture(), *margins, cv2.BORDER_CONSTANT, value=(level,) * 3)
    for line in range(2):
        cv2.putText(image, "ID 4711", (2, 12 + 11 * line), 0, 0.4, (255, 255, 255))
    height, width = image.shape[:2]
    found = field(lampi.Frame(image))
    view, where = found.region, dark(tissue(found)).where
    expected = left / width, top / height, (left + 400) / width, (top + 320) / height
    assert (view.x0, view.y0, view.x1, view.y1) == pytest.approx(expected, abs=0.02)
    assert tissue(found).position(where) == pytest.approx(HOLE, abs=0.04)


@pytest.mark.parametrize(
    ("corner", "opposite", "colour", "text"),
    [
        ((0, 210), (130, 320), (0, 0, 0), False),
        ((290, 230), (400, 320), (0, 0, 0), True),
        ((30, 190), (130, 280), (0, 0, 0), False),
        ((0, 210), (130, 320), (130, 165, 20), False),
        ((0, 210), (130, 320), (0, 110, 0), False),
        ((10, 230), (260, 260), (160, 0, 0), True),
        ((0, 220), (400, 250), (0, 0, 0), True),
        ((0, 0), (400, 36), (0, 0, 0), True),
        ((0, 280), (400, 320), (255, 255, 255), True),
    ],
)
def test_insets_and_banners_are_left_out(corner, opposite, colour, text):
    found = field(lampi.Frame(painted(corner, opposite, colour, text)))
    x, y = np.add(corner, opposite) / 2 / (400, 320)
    where = dark(tissue(found)).where
    assert not covered(found, x, y)
    assert covered(found, *HOLE)
    assert (where.x, where.y) == pytest.approx(HOLE, abs=0.04)


@pytest.mark.parametrize("centre", [(200, 160), (370, 160)])
def test_a_wholly_black_lumen_stays_in_view_even_at_the_rim(centre):
    found = field(lampi.Frame(cv2.circle(picture(), centre, 55, (0, 0, 0), cv2.FILLED)))
    assert covered(found, centre[0] / 400, centre[1] / 320)


def test_transparent_pixels_are_left_out():
    visible = np.ones((320, 400), bool)
    visible[200:, :150] = False
    found = field(lampi.Frame(picture(), visible=visible))
    assert not covered(found, 0.3, 0.7)
    assert covered(found, *HOLE)


def test_a_grey_picture_has_the_same_view_as_its_colour_twin():
    image = cv2.copyMakeBorder(picture(), 20, 20, 90, 10, cv2.BORDER_CONSTANT)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    view, twin = (attrs.astuple(field(lampi.Frame(each)).region) for each in (image, grey))
    assert twin == pytest.approx(view, abs=0.02)


def test_blue_tissue_is_not_taken_for_a_banner():
    assert field(lampi.Frame(picture()[..., ::-1])).region.area > 0.95


def bordered(image, left=60):
    return cv2.copyMakeBorder(image, 20, 20, left, 80 - left, cv2.BORDER_CONSTANT)


def test_the_outline_is_kept_while_only_the_tissue_moves():
    finder = FieldFinder()
    first, second = (finder(lampi.Frame(bordered(np.roll(picture(), 9 * i, 1)), i)) for i in range(2))
    assert second.shape is first.shape
    assert not np.array_equal(second.picture, first.picture)


@pytest.mark.parametrize(
    "image",
    [
        bordered(painted((0, 260), (70, 320), (130, 165, 20))),
        bordered(painted((0, 260), (70, 320), (0, 0, 0))),
        bordered(picture(), left=52),
        np.zeros((360, 480, 3), np.uint8),
    ],
    ids=["panel", "inset", "moved border", "black"],
)
def test_a_new_outline_is_noticed_at_once_and_so_is_its_end(image):
    finder, frames = FieldFinder(), [bordered(picture()), image, bordered(picture())]
    for index, each in enumerate(frames):
        found, afresh = finder(lampi.Frame(each, index)), field(lampi.Frame(each))
        assert (found.region, found.blank) == (afresh.region, afresh.blank)
        assert np.array_equal(found.mask, afresh.mask)


def test_what_is_kept_does_not_depend_on_where_a_run_was_resumed():
    frames = [lampi.Frame(bordered(picture(), left=30 + index), index) for index in range(30)]
    whole = [found.region for found in map(FieldFinder(), frames)]
    assert whole != [field(frame).region for frame in frames]
    for last in range(FieldFinder.frames_remembered, len(frames), 3):
        *_, resumed = map(FieldFinder(), frames[last - FieldFinder.frames_remembered : last + 1])
        assert resumed.region == whole[last]
