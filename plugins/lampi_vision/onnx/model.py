"""An ONNX file: what it declares, and running it."""

from pathlib import Path

import cv2
import numpy as np

import lampi
from lampi_vision.onnx.pictures import Floats, Size


class Model:
    def __init__(self, path: Path, size: Size | None, usual_size: Size, channels_last: bool | None) -> None:
        import onnx

        try:
            declared = onnx.load(path, "protobuf", load_external_data=False)
            self._net = cv2.dnn.readNetFromONNX(str(path))
        except Exception as error:
            raise lampi.InputError(f"cannot load the ONNX model {path}: {error}") from None
        shape = [each.dim_value for each in declared.graph.input[0].type.tensor_type.shape.dim]
        self._channels_last = shape[-1] == 3 if channels_last is None else channels_last
        height, width = shape[1:3] if self._channels_last else shape[2:]
        self.size = size or ((width, height) if width and height else usual_size)

    def run(self, planes: Floats) -> list[Floats]:
        self._net.setInput(
            np.ascontiguousarray((planes.transpose(1, 2, 0) if self._channels_last else planes)[None])
        )
        return list(self._net.forward(self._net.getUnconnectedOutLayersNames()))
