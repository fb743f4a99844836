"""The questions that are put to a terminal, answered by a pretended one."""

import os
import re
import select
import subprocess
import sys
import time

import pytest

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")

ASKING = """
import select, sys, tty
from lampi.inspector.graphics import terminal_graphics
tty.setcbreak(0)
found = terminal_graphics()
print("pixels" if found else "cells", "and stray keys" if select.select([0], [], [], 0.2)[0] else "only")
"""
PLAIN = {b"\x1b[c": b"\x1b[?62;22c", b"\x1b[5n": b"\x1b[0n"}
SIXEL = PLAIN | {b"\x1b[c": b"\x1b[?62;4;22c", b"\x1b[16t": b"\x1b[6;17;8t"}


def converse(answers, delay=0.0, **environment):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    inherited = {name: it for name, it in os.environ.items() if name not in ("TMUX", "STY", "NO_COLOR")}
    environment = inherited | {"TERM": "xterm"} | environment
    said = b""
    with subprocess.Popen(
        [sys.executable, "-c", ASKING], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ) as child:
        questions, answered = re.compile(b"|".join(map(re.escape, answers))), 0
        while child.poll() is None or select.select([ours], [], [], 0)[0]:
            said += os.read(ours, 4096) if select.select([ours], [], [], 0.01)[0] else b""
            for question in questions.findall(said)[answered:]:
                time.sleep(delay)
                os.write(ours, answers[question])
                answered += 1
    os.close(ours), os.close(theirs)
    return said.decode()


def test_a_terminal_with_sixels_gets_pixels():
    assert converse(SIXEL).endswith("pixels only\r\n")


@pytest.mark.parametrize(("version", "drawn"), [(b"0.26.5", "cells"), (b"0.32.2", "pixels")])
def test_kitty_gets_pixels_only_if_it_can_place_them(version, drawn):
    kitty = {b"a=q": b"\x1b_Gi=1;OK\x1b\\", b"\x1b[>q": b"\x1bP>|kitty(" + version + b")\x1b\\"}
    assert converse(SIXEL | PLAIN | kitty).endswith(f"{drawn} only\r\n")


@pytest.mark.parametrize("answers", [PLAIN, SIXEL])
def test_late_answers_are_not_left_to_be_taken_for_keys(answers):
    said = converse(answers, delay=0.3)
    # Whether a slow terminal still gets its pixels depends on the library's release.
    assert said.endswith(" only\r\n" if answers is SIXEL else "cells only\r\n") and "Traceback" not in said
    assert ("[16t" in said) == (answers is SIXEL)  # a plain terminal would leave that to be waited out


@pytest.mark.parametrize("environment", [{"TERM": "tmux-256color"}, {"LAMPI_PIXELS": "0"}])
def test_nothing_is_asked_of_a_multiplexer_or_against_the_users_wish(environment):
    assert converse(SIXEL, **environment) == "cells only\r\n"
