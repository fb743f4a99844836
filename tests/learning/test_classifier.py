import numpy as np
import pandas
import polars
import pytest

pytest.importorskip("sklearn")
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from lampi.classifier import NetworkClassifier


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_checks_pass():
    check_estimator(NetworkClassifier())


@pytest.mark.parametrize("structure", ["tan", "naive", "chow-liu", "polytree"])
def test_it_tells_irises_apart_despite_missing_values(structure):
    X, y = load_iris(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    assert cross_val_score(NetworkClassifier(structure), X, y, cv=3).mean() > 0.88


def test_text_and_category_columns_need_no_encoding():
    random = np.random.default_rng(0)
    colour, grade, size = (
        random.choice(["red", "blue", "NA"], 400),
        random.integers(20, size=400),
        random.random(400),
    )
    y = np.where((colour == "NA") | (grade % 2 == 1) | (size > 0.8), "keep", "drop")
    frame = pandas.DataFrame({"colour": colour, "grade": pandas.Categorical(grade), "size": size})
    frame.loc[:9, "colour"] = None
    in_polars = polars.DataFrame({"colour": colour, "grade": grade.astype(str), "size": size})
    for X in (frame, in_polars.cast({"grade": polars.Categorical}), in_polars.rows()):
        assert cross_val_score(NetworkClassifier("naive"), X, y, cv=3).mean() > 0.9
    fitted = NetworkClassifier().fit(frame, y)
    assert fitted.network_.nodes["colour"].states == ("NA", "blue", "red")
    unseen, missing = (fitted.predict_proba(frame.assign(colour=value)) for value in ("green", None))
    np.testing.assert_array_equal(unseen, missing)
