import av
import cv2
import numpy as np
import pytest

SCRIPT = """
from pathlib import Path
import numpy as np
import lampi

@lampi.extractor(memory=0)
class Level:
    def __init__(self, offset: float = 0, table: Path | None = None, note: str = ""):
        self.gain = float(np.load(Path(__file__).parent / "models" / f"{'ga'}in.npy")) + offset

    def __call__(self, frame: lampi.Frame) -> float:
        return self.gain * float(frame.grey.mean())

network = lampi.Network([
    lampi.Node("Lamp", ["on", "off"], table=[0.5, 0.5], link=lampi.Link(persistence=0.2, renewal=0)),
    lampi.Node("Level", ["dim", "bright"], "Lamp", [[0.2, 0.8], [0.9, 0.1]],
               feature="level", bins=[0, 100, 999]),
    lampi.Node("Switch", ["up", "down"], "Lamp", [[0.95, 0.05], [0.1, 0.9]]),
], rules=[lampi.Rule("P(Lamp=on) > 0.5", "lit", "read"), lampi.Rule([], "dark", "sleep")])
scenario = lampi.Scenario(network, [Level])
"""


class Desk:
    """The current folder, with a script, its model, a network, two videos, pictures, labels and evidence."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("models", "frames", "mon", "tue"):
            (folder / name).mkdir()
        (folder / "lamp.py").write_text(SCRIPT)
        np.save(folder / "models/gain.npy", 1.0)
        self.video("mon/clip.avi", [200] * 6)
        self.video("tue/clip.avi", [200] * 3 + [20] * 3)
        for at, picture in enumerate(self.pictures([200, 20, 200])):
            cv2.imwrite(str(folder / f"frames/{at}.png"), picture)
        (folder / "labels.csv").write_text("frame,Lamp\n0,on\n1,off\n2,on\n")
        (folder / "evidence.csv").write_text("frame,Switch\n1,up\n")

    @staticmethod
    def pictures(levels):
        return [np.full((32, 48, 3), level, np.uint8) for level in levels]

    def video(self, name, levels):
        """Uncompressed, so that videos of one length have one size."""
        with av.open(str(self.folder / name), "w") as container:
            stream = container.add_stream("rawvideo", 25, width=48, height=32, pix_fmt="bgr24")
            for picture in self.pictures(levels):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
            container.mux(stream.encode())

    def contents(self):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in files}


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Desk(tmp_path)
