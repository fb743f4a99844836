import cv2
import numpy as np
import pytest

import lampi
from lampi_vision.contours import edges
from lampi_vision.hough import ellipses
from lampi_vision.measures import brightness, moments, texture

NAMES = (
    "edges ellipses brightness texture moments distance above adjacent surrounding topology ratio difference"
)


def oval(centre=(150, 110), axes=(60, 40), angle=0, ink=200, thickness=-1):
    image = np.full((240, 320), 40, np.uint8)
    return lampi.Frame(cv2.ellipse(image, centre, axes, angle, 0, 360, ink, thickness, cv2.LINE_AA))


def outline(x, y, half_width, half_height, slant=0):
    angles = np.linspace(0, 2 * np.pi, 65)
    return np.c_[x + half_width * np.cos(angles) + slant * np.sin(angles), y + half_height * np.sin(angles)]


@pytest.mark.parametrize("name", NAMES.split())
def test_installed_and_conforming(name):
    assert lampi.check_plugin(name)


def test_brightness_of_a_region():
    grey = np.random.default_rng(0).integers(0, 256, (20, 40), np.uint8)
    found = brightness(lampi.Frame(grey), lampi.Region(0.5, 0, 1, 0.5))
    assert (found.mean, found.variance) == pytest.approx((grey[:10, 20:].mean(), grey[:10, 20:].var()))


def test_texture_of_a_chessboard():
    board = lampi.Frame((np.indices((8, 8)).sum(axis=0) % 2 * 255).astype(np.uint8))
    found = texture(board, levels=4)
    assert (found.contrast, found.homogeneity, found.energy, found.entropy) == pytest.approx((9, 0.1, 0.5, 1))
    assert texture(board, step=2).contrast == 0


def test_moments_of_an_ellipse():
    found = moments(oval(angle=30))
    assert found.area == pytest.approx(np.pi * 60 * 40 / (320 * 240), rel=0.05)
    assert found.elongation == pytest.approx((60**2 - 40**2) / (60**2 + 40**2), abs=0.02)
    assert found.angle == pytest.approx(30, abs=1)
    assert (found.where.x, found.where.y) == pytest.approx((150 / 320, 110 / 240), abs=0.005)
    assert moments(oval(ink=0), dark=True).area == pytest.approx(found.area, rel=0.02)
    assert moments(oval(ink=40)) is None


def test_support_is_the_share_of_the_contour_on_an_edge():
    contour = outline(150, 110, 60, 40)
    half = oval().image.copy()
    half[:, 150:] = 40
    noise = np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8)
    assert edges(oval()).support(contour) > 0.9
    assert edges(oval(ink=80)).support(contour) > 0.85
    assert edges(lampi.Frame(half)).support(contour) == pytest.approx(0.5, abs=0.06)
    assert edges(lampi.Frame(noise)).support(contour) < 0.15
    assert edges(oval()).support(contour + 1000) == 0


def test_ellipses_and_lines_have_the_support_of_their_contours():
    found, rng = edges(oval(angle=20)), np.random.default_rng(0)
    shapes = rng.normal((150, 110, 56, 43, 16), 2, (20, 5))
    by_points = found.support(np.array([outline(*shape) for shape in shapes]))
    assert by_points.max() > 0.7
    np.testing.assert_allclose(found.ellipse_support(shapes, 64), by_points, atol=0.01)
    starts, ends = rng.normal([[[120, 68]], [[160, 72]]], 2, (2, 20, 2))
    by_points = found.support(np.linspace(starts, ends, 9, axis=1))
    assert by_points.max() > 0.5
    np.testing.assert_allclose(found.line_support(starts, ends, 8), by_points, atol=0.01)


@pytest.mark.parametrize("axes", [(20, 20), (60, 40), (55, 90)])
def test_hough_finds_an_ellipse(axes):
    best = ellipses(edges(oval(axes=axes, thickness=2))).best
    found = np.array([best.where.x, best.where.y, best.where.width / 2, best.where.height / 2]) * (
        320,
        240,
        320,
        240,
    )
    np.testing.assert_allclose(found, (150.5, 110.5, *axes), atol=3)
    assert best.peak > 0.5


def test_hough_finds_nothing_in_a_flat_frame():
    assert ellipses(edges(oval(ink=40))).best is None


@pytest.mark.parametrize("settings", [{"squash": 1}, {"squash": 6}, {"smallest": 0.002, "largest": 3}])
def test_hough_finds_a_circle_in_the_corner_with_any_settings(settings):
    best = ellipses(edges(oval((20, 215), (30, 30), thickness=2)), **settings).best
    assert (best.where.x * 320, best.where.y * 240) == pytest.approx((20.5, 215.5), abs=3)


@pytest.mark.parametrize("settings", [{"squash": 0.5}, {"smallest": 0}, {"smallest": 0.4}])
def test_hough_refuses_settings_that_leave_no_shape(settings):
    with pytest.raises(lampi.InputError, match="smallest < largest"):
        ellipses(edges(oval()), **settings)
