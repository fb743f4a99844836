"""ONNX classifiers and detectors as evidence."""

from lampi_vision.onnx.classifier import OnnxClassifier
from lampi_vision.onnx.detector import Detection, OnnxDetector

__all__ = ["Detection", "OnnxClassifier", "OnnxDetector"]
