"""Tiny ONNX models whose outputs are known."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def save(path, nodes, inputs, outputs, constants, metadata=(), **options):
    def declared(name, shape, dtype=np.float32):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)

    weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(
        nodes, "test", [declared(*each) for each in inputs], [declared(*each) for each in outputs], weights
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(model, {key: str(value) for key, value in dict(metadata).items()})
    onnx.save(model, path, **options)
    return path


def constant(folder, outputs, shape=(1, 3, 64, 96), dtype=np.float32, more_inputs=(), **metadata):
    """A model that gives these outputs, by name or in order, whatever the picture."""
    named = outputs if isinstance(outputs, dict) else {f"out{at}": each for at, each in enumerate(outputs)}
    constants = {"zero": np.zeros(1, np.float32)}
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=onnx.TensorProto.FLOAT),
        helper.make_node("ReduceMean", ["floats"], ["mean"], keepdims=0),
        helper.make_node("Mul", ["mean", "zero"], ["nothing"]),
    ]
    declared = []
    for name, value in named.items():
        kind = (
            value.dtype if isinstance(value, np.ndarray) and value.dtype == np.int64 else np.dtype(np.float32)
        )
        constants[f"{name}/value"] = np.array(value, np.float32)
        nodes += [
            helper.make_node("Add", [f"{name}/value", "nothing"], [f"{name}/sum"]),
            helper.make_node("Cast", [f"{name}/sum"], [name], to=helper.np_dtype_to_tensor_dtype(kind)),
        ]
        declared.append((name, np.shape(value), kind))
    inputs = [("image", shape, dtype), *more_inputs]
    return save(folder / "model.onnx", nodes, inputs, declared, constants, metadata)


def times_red(path, output, **options):
    """A model of 40x20 pixels that gives `output` times the mean of its first channel."""
    output = np.array([output], np.float32)
    weights = np.zeros((3, output.size), np.float32)
    weights[0] = output.ravel()
    nodes = [
        helper.make_node("GlobalAveragePool", ["image"], ["pooled"]),
        helper.make_node("Flatten", ["pooled"], ["colour"]),
        helper.make_node("MatMul", ["colour", "weights"], ["flat"]),
        helper.make_node("Reshape", ["flat", "shape"], ["output"]),
    ]
    constants = {"weights": weights, "shape": np.array(output.shape)}
    return save(path, nodes, [("image", [1, 3, 20, 40])], [("output", output.shape)], constants, **options)
