"""Loading ONNX models, preparing their pictures, and the classifier."""

import numpy as np
import onnx
import pytest
from onnx_models import constant, save, times_red

import lampi
from lampi.sensing.plugin_files import files_of
from lampi_vision.onnx import OnnxClassifier
from lampi_vision.onnx.model import Model
from lampi_vision.onnx.pictures import UP_TO_255, Preparation

RED = np.full((30, 50, 3), (0, 0, 255), np.uint8)
PLAIN = {"mean": (0, 0, 0), "std": (1, 1, 1)}
TWO = {"states": ("a", "b"), **PLAIN}


def chance_of_a(model, **settings):
    return OnnxClassifier(model, **settings)(lampi.Frame(RED)).weights["a"]


@pytest.mark.parametrize(
    ("output", "logits"), [([0.8, 0.2], False), ([0.8], False), (np.log([8, 2]), True), ([np.log(4)], True)]
)
def test_the_networks_prior_replaces_the_training_prior(tmp_path, output, logits):
    network = lampi.Network([lampi.Node("Ripe", ["yes", "no"], table=[0.1, 0.9], feature="onnx_classifier")])
    settings = PLAIN | {"model": times_red(tmp_path / "modèle.onnx", output), "size": [40, 20]}
    settings |= {"states": ["yes", "no"], "logits": logits, "prior": [200, 100]}
    [result] = lampi.Scenario(network, settings={"onnx_classifier": settings}).run([RED], strict=True)
    assert result.beliefs["Ripe"]["yes"] == pytest.approx(2 / 11, abs=1e-5)  # odds 4 / 2 / 9


def test_input_is_normalised(tmp_path):
    model = times_red(tmp_path / "m.onnx", [0.2])
    settings = {"states": ("a", "b"), "logits": False, "mean": (0.5, 0, 0), "std": (0.25, 1, 1)}
    assert chance_of_a(model, **settings) == pytest.approx(0.4, abs=1e-5)


@pytest.mark.parametrize("output", [[0.8, 0.2], np.log([8, 2])])
def test_the_file_gives_size_states_and_logits(tmp_path, output):
    model = times_red(tmp_path / "m.onnx", output, metadata={"names": {1: "b", 0: "a"}})
    assert chance_of_a(model, **PLAIN) == pytest.approx(0.8, abs=1e-5)
    lampi.check_plugin(OnnxClassifier, model=constant(tmp_path, [[output]], names=["a", "b"]), **PLAIN)


def test_an_ultralytics_classifier_needs_no_settings(tmp_path):
    metadata = {"author": "Ultralytics", "task": "classify", "names": {0: "a", 1: "b"}}
    classify = OnnxClassifier(times_red(tmp_path / "m.onnx", [2, 0], metadata=metadata))
    red_in_the_middle = RED[:20, :40].repeat(3, axis=0)
    red_in_the_middle[:20] = red_in_the_middle[40:] = 0
    assert classify(lampi.Frame(red_in_the_middle)).weights["a"] == pytest.approx(
        1 / (1 + np.exp(-2)), abs=1e-5
    )


@pytest.mark.parametrize(
    ("output", "settings", "message"),
    [
        ([2, -1], {"mean": None, "std": None}, "mean and std.*0.485"),
        ([2, -1], {"std": None}, "mean and std"),
        ([2, -1], {"std": (1, 0, 1)}, "std: expected"),
        ([2, -1], {"size": (20, 40)}, r"size: got \(20, 40\), but the model declares \(40, 20\)"),
        ([2, -1], {"channels_last": True}, "channels_last"),
        ([2, -1], {"logits": False}, "logits"),
        ([0.8, 0.2], {"logits": True}, "probabilities already"),
        ([0.8], {}, "logits: say"),
        ([2, -1], {"states": ("a", "b", "c")}, "2 classes"),
        ([2, -1], {"prior": (1, 0)}, "prior"),
        (np.ones((2, 4, 4)), {}, "not a classifier"),
    ],
)
def test_mistakes_are_named_before_the_first_frame(tmp_path, output, settings, message):
    with pytest.raises(lampi.InputError, match=message):
        OnnxClassifier(times_red(tmp_path / "m.onnx", output), **TWO | settings)


def test_states_that_contradict_the_metadata_are_refused(tmp_path):
    with pytest.raises(lampi.InputError, match=r"states: .* declares \('b', 'a'\)"):
        OnnxClassifier(times_red(tmp_path / "m.onnx", [2, 1], metadata={"names": '["b", "a"]'}), **TWO)


def test_outputs_that_do_not_sum_to_one_are_not_taken_for_probabilities(tmp_path):
    with pytest.raises(lampi.InputError, match="not probabilities"):
        chance_of_a(times_red(tmp_path / "m.onnx", [0.9, 0.8]), logits=False, **TWO)


@pytest.mark.parametrize("name", ["x.onnx.data", "model.onnx_data", "poids é.bin"])
def test_weights_in_another_file_load_and_count_among_the_plugins_files(tmp_path, name):
    (folder := tmp_path / "mes modèles").mkdir()
    options = {"save_as_external_data": True, "location": name, "size_threshold": 0}
    model = times_red(folder / "x.onnx", [0.8, 0.2], **options)
    assert chance_of_a(model, **TWO) == pytest.approx(0.8, abs=1e-5)
    assert folder / name in files_of([OnnxClassifier.with_settings(model=model)]).certain
    (folder / name).unlink()
    with pytest.raises(lampi.InputError, match=name):
        OnnxClassifier(model, **TWO)


@pytest.mark.parametrize("content", [b"not a model", b"", b"PK\x03\x04 a PyTorch checkpoint", None])
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(lampi.InputError, match="cannot load"):
        OnnxClassifier(tmp_path / "m.onnx", **TWO)


def test_a_model_that_opencv_cannot_run_is_refused_when_loaded(tmp_path):
    nodes = [onnx.helper.make_node("Conjure", ["image"], ["output"])]
    model = save(tmp_path / "m.onnx", nodes, [("image", [1, 3, 8, 8])], [("output", [1, 2])], {})
    with pytest.raises(lampi.InputError, match=r"OpenCV .* cannot run .*Conjure"):
        OnnxClassifier(model, **TWO)


def test_nodes_may_be_out_of_order(tmp_path):
    model = onnx.load(path := times_red(tmp_path / "m.onnx", [0.8, 0.2]))
    model.graph.node.append(model.graph.node.pop(0))
    onnx.save(model, path)
    assert chance_of_a(path, **TWO) == pytest.approx(0.8, abs=1e-5)


def echo(tmp_path, shape, dtype=np.float32, size=None, **metadata):
    """A model that gives back its input."""
    nodes = [onnx.helper.make_node("Cast", ["image"], ["output"], to=onnx.TensorProto.FLOAT)]
    path = save(tmp_path / "m.onnx", nodes, [("image", shape, dtype)], [("output", shape)], {}, metadata)
    return Model(path, size, (6, 6), None)


@pytest.mark.parametrize(
    ("shape", "dtype", "pixel"),
    [
        ([1, 3, 4, 8], np.float32, [[[30]], [[20]], [[10]]]),
        ([2, 3, 4, 8], np.float16, [[[30]], [[20]], [[10]]]),
        ([3, 4, 8], np.float32, [[[30]], [[20]], [[10]]]),
        ([1, 4, 8, 3], np.uint8, [30, 20, 10]),
        ([1, 1, 4, 8], np.float32, 22),
    ],
)
def test_the_picture_takes_the_declared_form(tmp_path, shape, dtype, pixel):
    frame = lampi.Frame(np.full((9, 9, 3), (10, 20, 30), np.uint8))
    [given] = echo(tmp_path, shape, dtype).run(frame, Preparation(std=UP_TO_255))
    np.testing.assert_allclose(given, np.broadcast_to(pixel, shape), atol=1e-4)


def test_an_open_size_comes_from_the_setting_or_the_metadata_or_is_noted(tmp_path):
    shape = ["batch", 3, "height", "width"]
    assert echo(tmp_path, shape, size=(8, 4), imgsz=[2, 5]).trial[0].shape == (1, 3, 4, 8)
    assert echo(tmp_path, shape, imgsz=[2, 5]).trial[0].shape == (1, 3, 2, 5)
    assert "6x6" in echo(tmp_path, shape).notes[0]


@pytest.mark.parametrize(
    ("fit", "column"),
    [
        ("letterbox", [114, 0, 0, 114]),
        ("top-left", [0, 0, 114, 114]),
        ("stretch", [0] * 4),
        ("crop", [0] * 4),
    ],
)
def test_padding(fit, column):
    planes = Preparation(fit, std=UP_TO_255).planes(lampi.Frame(np.zeros((20, 40), np.uint8)), (4, 4), False)
    np.testing.assert_allclose(planes, np.broadcast_to(np.c_[column], (3, 4, 4)), atol=1e-4)
