import os
import pty
import subprocess
import sys

import numpy as np
import pytest
from enumeration import random_network

from lampi import jit, minimum_fill
from lampi.inference import clusters, elimination, splitting, steps
from lampi.inference.factors import Factors, ints
from lampi.inference.plan import make_plan
from lampi.one_off import one_off


@pytest.fixture
def probe(tmp_path):
    """Calls a new kernel in a new process, and gives what that process wrote."""
    (tmp_path / "probe.py").write_text("from lampi.jit import compiled\n@compiled\ndef two():\n  return 2")

    def run(stderr=subprocess.PIPE, **variables):
        command = [sys.executable, "-c", "import gc, probe; assert probe.two() == 2 and gc.isenabled()"]
        environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, check=True, stdout=subprocess.PIPE, stderr=stderr
        )
        assert not done.stdout
        return done.stderr

    return run


def test_kernels_say_when_they_compile_and_need_no_writable_folder(probe, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file, so that not even root can write there
    assert b"compiling" in probe(XDG_CACHE_HOME=str(tmp_path / "__pycache__"))
    assert b"compiling" in probe(XDG_CACHE_HOME=str(tmp_path / "cache"))
    assert b"compiling" not in probe(XDG_CACHE_HOME=str(tmp_path / "cache"))


def test_a_terminal_sees_the_kernels_name_on_one_line_that_is_then_cleared(probe):
    screen, terminal = pty.openpty()
    probe(terminal)
    written = os.read(screen, 2**16).decode()
    os.close(screen), os.close(terminal)
    lines = [line for line in written.split("\r") if line]
    assert "probe.two" in lines[0] and not lines[-1].strip() and "\n" not in written


def test_a_kernel_is_spared_only_for_small_one_off_work(monkeypatch, tmp_path):
    calls = []

    class Kernel:
        class stats:
            cache_path = str(tmp_path)

        def __call__(self, values):
            calls.append("compiled")

    def total(values):
        calls.append("plain")

    def ways(*sizes):
        kernel = jit.compiled_if_needed(total)
        calls.clear()
        for size in sizes:
            kernel((np.zeros(size), 1))
        return calls

    monkeypatch.setattr(jit, "compiled", lambda function: Kernel())
    assert ways(5) == ["compiled"]
    with one_off():
        assert ways(5, 5, 100_000, 5) == ["plain", "plain", "compiled", "compiled"]
        monkeypatch.setattr(jit, "_MOST_SECONDS_UNCOMPILED", 1e-12)
        assert ways(5, 5) == ["plain", "compiled"]
        (tmp_path / "module.total-1.py311.nbi").touch()
        assert ways(5) == ["compiled"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", ["one", "many", "nodes"])
def test_plans_are_the_same_compiled_or_not(shape, monkeypatch):
    def plans():
        for seed in range(12):
            factors = Factors.of(random_network(seed).model)
            rows = ints(0 if at == seed else -1 for at in range(len(factors.names)))
            plan = make_plan(factors, rows, factors.alone([1]), factors.alone([0, 2]), shape=shape)
            yield plan.space, plan.tree.work, [array.tolist() for array in plan.packed[2:]]

    by_machine_code = list(plans())
    monkeypatch.setattr(clusters, "eliminate", minimum_fill.eliminate.__wrapped__)
    for module, name in (
        (elimination, "ancestry"),
        (elimination, "join"),
        (splitting, "split"),
        (steps, "assemble"),
    ):
        monkeypatch.setattr(module, name, getattr(module, name).__wrapped__)
    assert list(plans()) == by_machine_code
