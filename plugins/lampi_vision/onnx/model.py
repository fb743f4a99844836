"""A model that takes one picture: its size, its classes, and running it."""

import reprlib
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

import lampi
from lampi_vision.onnx import file
from lampi_vision.onnx.pictures import Array, Preparation, Size

Value = TypeVar("Value")

_MASK = "pixel_mask"  # DETR's second input, which marks the pixels that are not padding


class Model:
    """Takes what the file declares, and refuses a setting that contradicts it.

    It runs once when it is made, so that a model that cannot run fails before the first frame.
    """

    def __init__(self, path: Path, size: Size | None, usual_size: Size, channels_last: bool | None) -> None:
        self._file = file.read(path)
        self.metadata, self.output_names = self._file.metadata, self._file.outputs
        self.is_ultralytics = self.metadata.get("author") == "Ultralytics"
        self.notes: list[str] = []
        """What was assumed, for the run's summary."""
        self._input = self._picture_input()
        self.takes_bytes = self._input.dtype == np.uint8
        shape = self._input.shape[-3:]
        self._channels_last = bool(channels_last)
        if (shape[0] in (1, 3)) != (shape[2] in (1, 3)):
            self._channels_last = _agreed("channels_last", channels_last, shape[2] in (1, 3))
        channels, height, width = (shape[2], *shape[:2]) if self._channels_last else shape
        if channels not in (0, 1, 3):
            raise lampi.InputError(
                f"the model takes no grey or colour picture: its input is {_shown(self._input)}"
            )
        self._is_grey = channels == 1
        self.size = self._size(size, (width, height), usual_size)
        try:
            self.trial = self._forward(np.ones((channels or 3, *self.size[::-1]), np.float32))
            """Its outputs for a blank picture."""
        except cv2.error as error:
            raise file.cannot_run(path, error) from None

    def run(self, frame: lampi.Frame, preparation: Preparation) -> list[Array]:
        return self._forward(preparation.planes(frame, self.size, self._is_grey))

    def classes(self, setting: str, given: tuple[str, ...]) -> tuple[str, ...]:
        """The names in the metadata, or else those given."""
        names = self.metadata.get("names")
        if isinstance(names, dict):
            names = [names.get(at, names.get(str(at), "")) for at in range(len(names))]
        if not isinstance(names, list | tuple) or not names:
            return given
        return _agreed(setting, tuple(given) or None, tuple(map(str, names)))

    def describe_outputs(self) -> str:
        return ", ".join(
            f"{name} {output.shape}" for name, output in zip(self.output_names, self.trial, strict=True)
        )

    def _picture_input(self) -> file.Input:
        inputs = [each for each in self._file.inputs if each.name != _MASK]
        if len(inputs) == 1 and len(inputs[0].shape) in (3, 4):
            return inputs[0]
        problem = (
            f"the model must take one picture, but it takes {', '.join(map(_shown, inputs)) or 'nothing'}"
        )
        if any(each.name == "orig_target_sizes" for each in inputs):
            problem += "; export RT-DETR or D-FINE without its post-processor"
        raise lampi.InputError(problem)

    def _size(self, given: Size | None, declared: Size, usual: Size) -> Size:
        if all(declared):
            return _agreed("size", given and tuple(given), declared)
        if given:
            if min(given) < 1:
                raise lampi.InputError(f"size: expected a width and a height above 0, got {given}")
            return given
        match self.metadata.get("imgsz"):
            case [int(height), int(width)]:
                return width, height
        width, height = declared[0] or usual[0], declared[1] or usual[1]
        self.notes.append(
            f"the ONNX model does not declare its input size, so it is given {width}x{height} pixels"
        )
        return width, height

    def _forward(self, planes: Array) -> list[Array]:
        picture = planes.transpose(1, 2, 0) if self._channels_last else planes
        if self.takes_bytes:
            picture = picture.round()
        # A model that was exported for a batch of several pictures gets this one several times.
        batch = [length or 1 for length in self._input.shape[:-3]]
        network = self._file.network
        for each in self._file.inputs:
            if each.name == _MASK:
                whole = (1, *planes.shape[1:])
                values = np.ones(
                    [declared or length for declared, length in zip(each.shape, whole, strict=False)]
                )
            else:
                values = np.broadcast_to(picture, (*batch, *picture.shape))
            network.setInput(np.ascontiguousarray(values, each.dtype), each.name)
        return list(network.forward(self.output_names))


def from_0_to_1(values: Array) -> bool:
    """With room for the rounding of a fast sigmoid, or of half precision."""
    return not (abs(values - 0.5) > 0.501).any()


def _agreed(setting: str, given: object, declared: Value) -> Value:
    if given is not None and given != declared:
        raise lampi.InputError(
            f"{setting}: got {reprlib.repr(given)}, but the model declares {reprlib.repr(declared)}; "
            "leave the setting out"
        )
    return declared


def _shown(each: file.Input) -> str:
    return f"{each.name} ({', '.join(str(length or 'any') for length in each.shape)})"
