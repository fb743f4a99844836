import doors
import pytest

import lampi


@pytest.fixture(scope="session")
def learned():
    return lampi.learn(doors.unlearned(), doors.recordings(0, count=12)).network


@pytest.fixture
def folder(tmp_path, monkeypatch, learned):
    """The current folder, with a learned network and a short table."""
    monkeypatch.chdir(tmp_path)
    learned.save("door.toml")
    doors.recordings(1, count=3, seconds=12).to_csv("scores.csv", index=False)
    return tmp_path
