import pytest

import lampi
from objects import yard


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yard")
    outputs = {
        "trace": folder / "t.db",
        "events": folder / "events.jsonl",
        "results": folder / "results.jsonl",
    }
    yard.scenario().run(yard.frames(pictures=True), **outputs).finish()
    with lampi.open_trace(folder / "t.db") as opened:
        yield opened
