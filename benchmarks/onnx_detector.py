"""What `onnx_detector` adds to its model's own time: python benchmarks/onnx_detector.py MODEL VIDEO"""

import sys
from pathlib import Path

import cv2

import lampi
from lampi_vision.onnx import OnnxDetector
from timing import duration, print_table, race


def main(path: Path, video: str) -> None:
    cv2.setNumThreads(1)
    frame = lampi.Frame(cv2.VideoCapture(video).read()[1])
    detect, unsifted = OnnxDetector(path), OnnxDetector(path, threshold=0)
    model, preparation = detect._model, detect._preparation
    planes, outputs = preparation.planes(frame, model.size, False), model.run(frame, preparation)
    model.run = unsifted._model.run = lambda *_: outputs
    seconds = race(
        {
            "preparing the frame": lambda: preparation.planes(frame, model.size, False),
            "the model": lambda: model._forward(planes),
            f"decoding {len(detect(frame))} boxes": lambda: detect(frame),
            "decoding with a threshold of 0": lambda: unsifted(frame),
        },
        rounds=15,
    )
    print_table(["step", "time on one thread"], [(name, duration(each)) for name, each in seconds.items()])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
