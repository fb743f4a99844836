import numpy as np
import onnx
import pytest

import lampi
from lampi_vision.onnx import OnnxClassifier, OnnxDetector

RED = np.full((30, 50, 3), (0, 0, 255), np.uint8)


def model(tmp_path, output):
    """A model that gives `output` times the mean red of its input."""
    output = np.array([output], np.float32)
    weights = np.zeros((3, output.size), np.float32)
    weights[0] = output.ravel()
    make = onnx.helper
    graph = make.make_graph(
        [
            make.make_node("GlobalAveragePool", ["image"], ["pooled"]),
            make.make_node("Flatten", ["pooled"], ["colour"]),
            make.make_node("MatMul", ["colour", "weights"], ["flat"]),
            make.make_node("Reshape", ["flat", "shape"], ["output"]),
        ],
        "test",
        [make.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 20, 40])],
        [make.make_tensor_value_info("output", onnx.TensorProto.FLOAT, output.shape)],
        [
            onnx.numpy_helper.from_array(weights, "weights"),
            onnx.numpy_helper.from_array(np.array(output.shape), "shape"),
        ],
    )
    path = tmp_path / "modèle.onnx"
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 13)]), path)
    return {"model": path, "size": (40, 20)}


@pytest.mark.parametrize(
    ("output", "logits"), [([0.8, 0.2], False), ([0.8], False), (np.log([8, 2]), True), ([np.log(4)], True)]
)
def test_the_networks_prior_replaces_the_training_prior(tmp_path, output, logits):
    network = lampi.Network([lampi.Node("Ripe", ["yes", "no"], table=[0.1, 0.9], feature="onnx_classifier")])
    settings = model(tmp_path, output) | {"states": ["yes", "no"], "logits": logits, "prior": [200, 100]}
    [result] = lampi.Scenario(network, settings={"onnx_classifier": settings}).run([RED], strict=True)
    assert result.beliefs["Ripe"]["yes"] == pytest.approx(2 / 11, abs=1e-5)  # odds 4 / 2 / 9


def test_input_is_normalised(tmp_path):
    classify = OnnxClassifier(
        **model(tmp_path, [0.2]), states=("a", "b"), logits=False, mean=(0.5, 0, 0), std=(0.25, 1, 1)
    )
    assert classify(lampi.Frame(RED)).weights["a"] == pytest.approx(0.4, abs=1e-5)


@pytest.mark.parametrize(
    ("layout", "output"),
    [
        ("yolov8", np.transpose([[10, 10, 8, 4, 0, 0.8], [11, 10, 8, 4, 0, 0.7], [30, 10, 4, 4, 0.5, 0]])),
        ("yolov5", [[10, 10, 8, 4, 0.8, 0, 1], [11, 10, 8, 4, 1, 0, 0.7], [30, 10, 4, 4, 1, 0.5, 0]]),
        ("corners", [[6, 8, 14, 12, 0.8, 1], [7, 8, 15, 12, 0.7, 1], [28, 8, 32, 12, 0.5, 0]]),
    ],
)
def test_detections(tmp_path, layout, output):
    settings = model(tmp_path, output) | {"classes": ("cat", "dog"), "layout": layout, "prior": 0.2}
    dog, cat = OnnxDetector(**settings)(lampi.Frame(RED))
    assert (dog.kind, cat.kind) == ("dog", "cat")
    assert (dog.where.x0, dog.where.y0, dog.where.x1, dog.where.y1) == pytest.approx(
        (0.15, 0.4, 0.35, 0.6), abs=1e-5
    )
    assert dog.present.weights["yes"] == pytest.approx(16 / 17, abs=1e-5)
    assert [found.kind for found in OnnxDetector(**settings, wanted=("cat",))(lampi.Frame(RED))] == ["cat"]
    assert OnnxDetector(**settings)(lampi.Frame(RED * 0)) == []
    lampi.check_plugin(OnnxDetector, **settings)


def test_mistakes_are_named(tmp_path):
    settings = model(tmp_path, [2, -1])
    with pytest.raises(lampi.InputError, match="logits"):
        OnnxClassifier(**settings, states=("a", "b"), logits=False)(lampi.Frame(RED))
    with pytest.raises(lampi.InputError, match="2 classes"):
        OnnxClassifier(**settings, states=("a", "b", "c"), logits=True)(lampi.Frame(RED))
    with pytest.raises(lampi.InputError, match="6 numbers per box"):
        OnnxDetector(**settings, classes=("a",), layout="corners")(lampi.Frame(RED))
    settings["model"].write_text("not a model")
    with pytest.raises(lampi.InputError, match="cannot load"):
        OnnxClassifier(**settings, states=("a", "b"), logits=True)
