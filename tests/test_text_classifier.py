"""`TextClassifier` as a scikit-learn estimator."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

from w2vcli import api
from w2vcli.transformer import TextClassifier

TEXTS = [f"take {n} not {a} but {b}" for n in range(40) for a, b in (("up", "low"), ("low", "up"))]
LABELS = np.array([10, 2] * 40)


@pytest.mark.parametrize(
    "check",
    [  # the others feed it numbers
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_valid_tag_types",
        "check_estimators_unfitted",
        "check_requires_y_none",
    ],
)
def test_the_estimator_checks(check):
    getattr(estimator_checks, check)("TextClassifier", TextClassifier())


def test_it_fits_predicts_and_survives_pickling():
    with pytest.raises(NotFittedError):
        TextClassifier().predict(TEXTS)
    fitted = TextClassifier().fit(np.array(TEXTS)[:, None], LABELS)
    assert_array_equal(fitted.classes_, [2, 10])
    assert_array_equal(fitted.predict(TEXTS), LABELS)
    probabilities = fitted.predict_proba(TEXTS)
    assert_array_equal(fitted.classes_[probabilities.argmax(axis=1)], LABELS)
    assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-6)
    for twin in pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(TEXTS, LABELS):
        assert_array_equal(twin.predict_proba(TEXTS), probabilities)
    fitted.classifier_.save("m")
    assert api.load_classifier("m").predict(TEXTS[:2]).labels == ["10", "2"]


def test_a_search_finds_that_word_order_matters():
    search = GridSearchCV(TextClassifier(), {"ngrams": [1, 2]}, cv=2).fit(TEXTS, LABELS)
    assert search.best_params_ == {"ngrams": 2} and search.best_score_ == 1


def test_several_labels_as_columns_one_of_which_is_never_set():
    y = np.array([[1, 0, 1], [0, 0, 1]] * 40)
    assert_array_equal(TextClassifier().fit(TEXTS, y).predict(TEXTS), y)


def test_one_text_for_each_class():
    fitted = TextClassifier().fit(["warm and lovely", "dull and awful"], ["good", "bad"])
    assert fitted.predict(["lovely", "awful"]).tolist() == ["good", "bad"]


@pytest.mark.parametrize("y", [["a"] * 80, LABELS + 0.5, LABELS[:-1], [np.nan, 1] * 40])
def test_bad_targets_are_refused(y):
    with pytest.raises(ValueError, match=r"one class|Unknown label|inconsistent|NaN"):
        TextClassifier().fit(TEXTS, y)
