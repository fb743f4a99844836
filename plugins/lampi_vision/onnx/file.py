"""Reading an ONNX file: what it declares, and its network for OpenCV."""

import ast
import graphlib
from pathlib import Path
from typing import Any

import attrs
import cv2
import numpy as np

import lampi


@attrs.frozen
class Input:
    name: str
    shape: tuple[int, ...]
    """0 for a length that is left open."""
    dtype: np.dtype[Any]


@attrs.frozen
class OnnxFile:
    network: Any
    inputs: list[Input]
    outputs: list[str]
    metadata: dict[str, Any]


def read(path: Path) -> OnnxFile:
    import onnx  # slow, and every run that looks for a plugin imports this module

    try:
        model = onnx.load(path, "protobuf")  # with any weights that are kept in other files
        graph = model.graph
        if not graph.output:
            raise ValueError("it holds no network")
        _sort_nodes(graph)
        weights = {each.name for each in graph.initializer}  # older exporters list them as inputs too
        tensors = {each.name: each.type.tensor_type for each in graph.input if each.name not in weights}
        inputs = [
            Input(
                name,
                tuple(max(each.dim_value, 0) for each in tensor.shape.dim),
                onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type),
            )
            for name, tensor in tensors.items()
        ]
        network = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))
    except cv2.error as error:
        raise cannot_run(path, error) from None
    except Exception as error:  # protobuf and onnx have errors of their own, with no common base
        raise lampi.InputError(f"cannot load the ONNX model {path}: {error}") from None
    metadata = {each.key: _value_of(each.value) for each in model.metadata_props}
    return OnnxFile(network, inputs, [each.name for each in graph.output], metadata)


def cannot_run(path: Path, error: cv2.error) -> lampi.InputError:
    cause = " ".join(str(error).rpartition("error: ")[2].split())
    return lampi.InputError(f"OpenCV {cv2.__version__} cannot run the ONNX model {path}: {cause}")


def _sort_nodes(graph: Any) -> None:
    """OpenCV needs each node after those that it reads, and conversion to half precision breaks that."""
    maker = {name: at for at, node in enumerate(graph.node) for name in node.output if name}
    needs = {at: [maker[name] for name in node.input if name in maker] for at, node in enumerate(graph.node)}
    if any(needed > at for at in needs for needed in needs[at]):
        nodes = [graph.node[at] for at in graphlib.TopologicalSorter(needs).static_order()]
        graph.ClearField("node")
        graph.node.extend(nodes)


def _value_of(text: str) -> Any:
    """Exporters write lists and dictionaries as Python prints them."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
