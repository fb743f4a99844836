import cv2
import numpy as np

PLUGINS = """
import ctypes, os
import lampi

@lampi.extractor
def native(frame: lampi.Frame) -> float:
    return float(len(ctypes.string_at(0))) if frame.width == 1 else 0.0

@lampi.extractor
def picky(frame: lampi.Frame) -> float:
    return os._exit(0) if frame.source else 0.0
"""


def test_a_crash_names_the_plugin_and_the_frame_and_the_rest_are_still_checked(tmp_path, lampi_command):
    (tmp_path / "mine.py").write_text(PLUGINS)
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((8, 8), np.uint8))
    status, _, errors = lampi_command(
        "plugins", "check", tmp_path / "mine.py", "--source", tmp_path / "a.png"
    )
    assert status == 1
    assert "plugin native crashed the interpreter on the test frame 'tiny, 1x1'" in errors
    assert "plugin picky crashed the interpreter on frame 0 of a.png" in errors


def test_a_crash_at_import_names_the_file(tmp_path, lampi_command):
    (tmp_path / "mine.py").write_text("import os; os._exit(3)")
    status, _, errors = lampi_command("plugins", "check", tmp_path / "mine.py")
    assert status == 1 and "mine.py crashed the interpreter while it was being loaded" in errors
