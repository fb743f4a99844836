"""A scikit-learn classifier. It needs the `sklearn` extra."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lampi.errors import InputError
from lampi.experiments.learn_links import learn_structure
from lampi.learning.columns import MOST_NUMBERS_AS_STATES
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.network import Network

_NUMBERS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class NetworkClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A Bayesian network over the class and the features. NaN is a missing value in fit and predict.

    `structure` is "tan", "naive", "chow-liu" or "polytree". Each feature is cut into `bins` learned bins,
    or gets one bin per value if it has few values. After fitting, `network_` is an ordinary
    `lampi.Network` whose subject is the class.
    """

    def __init__(self, structure: str = "tan", bins: int = 5, smoothing: float = 1.0) -> None:
        self.structure = structure
        self.bins = bins
        self.smoothing = smoothing

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, **_NUMBERS)
        check_classification_targets(y)
        if not self.smoothing > 0:
            raise InputError(
                f"smoothing must be above 0, or some rows would have no class; got {self.smoothing}"
            )
        self.classes_, classes = np.unique(y, return_inverse=True)
        columns = self._columns(X)
        subject = "class"
        while subject in columns:
            subject += "_"
        nodes = [Node(subject, [str(label) or "''" for label in self.classes_])]
        for name, column in columns.items():
            if count := len(np.unique(column[~np.isnan(column)])):
                nodes.append(Node(name, bins=count if count <= MOST_NUMBERS_AS_STATES else int(self.bins)))
        cases = {node.name: columns.get(node.name) for node in nodes} | {
            subject: np.array(nodes[0].states)[classes]
        }
        learned = learn_structure(cases, self.structure, nodes=Network(nodes), smoothing=self.smoothing)
        self.network_ = learned.network
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_NUMBERS)
        subject = self.network_.model.subject
        cases = {name: column for name, column in self._columns(X).items() if name in self.network_.nodes}
        return np.array(self.network_.query_batch(cases or {subject: [None] * len(X)}, subject)[subject])

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _columns(self, X: Floats) -> dict[str, Floats]:
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(X.shape[1])])
        return dict(zip(names, X.T, strict=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
