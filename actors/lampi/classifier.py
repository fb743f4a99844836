"""A scikit-learn classifier. It needs the `sklearn` extra."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from lampi.errors import InputError
from lampi.experiments.learn_links import learn_structure
from lampi.learning.columns import MOST_NUMBERS_AS_STATES, in_natural_order
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.model.values import plain_value
from lampi.network import Network
from lampi.tables.cases import MISSING, Cases, Mask
from lampi.tables.cells import cell_text
from lampi.tables.columns import named_columns, ordered_categories, plain
from lampi.tables.distinct import distinct
from lampi.tables.node_columns import as_numbers
from lampi.tables.weights import read_weights


class NetworkClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A Bayesian network over the class and the features, which may be numbers, text or categories.

    `structure` is "tan", "naive", "chow-liu", "polytree" or "search". A column of numbers is cut into `bins`
    learned bins, or gets one bin per value if it has few values. None and NaN are missing, and so is a text
    that `fit` never saw. After fitting, `network_` is an ordinary `lampi.Network` whose subject is the class.
    """

    def __init__(self, structure: str = "tan", bins: int = 5, smoothing: float = 1.0) -> None:
        self.structure = structure
        self.bins = bins
        self.smoothing = smoothing

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = validate_data(self, y=y)
        columns = self._columns(X, reset=True)
        check_consistent_length(next(iter(columns.values())), y)
        check_classification_targets(y)
        if not self.smoothing > 0:
            raise InputError(
                f"smoothing must be above 0, or some rows would have no class; got {self.smoothing}"
            )
        weights = None if sample_weight is None else read_weights(np.asarray(sample_weight), len(y))
        counted = np.full(len(y), True) if weights is None else weights > 0
        self.classes_, classes = np.unique(y, return_inverse=True)
        subject = "class"
        while subject in columns:
            subject += "_"
        root = Node(subject, [str(label) or "''" for label in self.classes_])
        nodes = list(filter(None, (self._node(name, column, counted) for name, column in columns.items())))
        labels = Cases(len(y), {subject: root.states}, {subject: classes.astype(np.int16)})
        self.network_ = learn_structure(
            Cases.side_by_side(len(y), [labels, _cases(nodes, columns, len(y))]),
            self.structure,
            subject,
            nodes=Network([root, *nodes]),
            smoothing=self.smoothing,
            weights=weights,
        ).network
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        columns, model = self._columns(X, reset=False), self.network_.model
        nodes = [node for name, node in model.nodes.items() if name in columns]
        cases = _cases(nodes, columns, len(next(iter(columns.values())))).binned(model.nodes)
        return np.array(self.network_.query_batch(cases, model.subject)[model.subject])

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """A data frame's columns keep their own types, which one array could not hold."""
        if hasattr(X, "columns") and all(X.shape):
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = [column for _, column in named_columns(X)]
        else:
            has_text = (
                isinstance(X, list) and np.asarray(X).dtype.kind == "U"
            )  # its numbers must stay numbers
            X = np.array(X, object) if has_text else X
            columns = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False).T
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(len(columns))])
        return dict(zip(names, columns, strict=True))

    def _node(self, name: str, column: Any, counted: Mask) -> Node | None:
        """An empty column has no node."""
        is_category = "categor" in str(getattr(column, "dtype", "")).casefold()
        if not is_category and (numbers := _numbers(column)) is not None:
            count = len(np.unique(numbers[counted & np.isfinite(numbers)]))
            bins = count if count <= MOST_NUMBERS_AS_STATES else int(self.bins)
            return Node(name, bins=bins) if count else None
        values, positions = distinct(plain(column))
        seen = {cell_text(values[at]) for at in np.flatnonzero(np.bincount(positions[counted]))} - {""}
        ordered = dict.fromkeys(filter(None, map(cell_text, ordered_categories(column) or ())))
        return Node(name, ordered or in_natural_order(seen)) if seen else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _numbers(column: Any) -> Floats | None:
    """None unless every value is a number or missing."""
    column = plain(column)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return column.astype(np.float64)
    values, positions = distinct(column)
    if all(isinstance(plain_value(value), Real | None) for value in values):
        return np.array(list(map(plain_value, values)), np.float64)[positions]
    return None


def _cases(nodes: list[Node], columns: dict[str, Any], count: int) -> Cases:
    codes, measured = {}, {}
    for node in nodes:
        name, column = node.name, columns[node.name]
        if node.bins is None:
            values, positions = distinct(plain(column))
            known = {state: at for at, state in enumerate(node.states)}
            codes[name] = np.array([known.get(cell_text(v), MISSING) for v in values], np.int16)[positions]
        else:
            numbers = _numbers(column)
            measured[name] = as_numbers(column, name) if numbers is None else numbers
            codes[name] = np.full(count, MISSING, np.int16)
    return Cases(count, {node.name: node.states for node in nodes}, codes, numbers=measured)
