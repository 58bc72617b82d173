"""A fitted workflow as a fitted estimator of scikit-learn's."""

import cloudpickle
import numpy as np
import pytest
import skops.io
from sklearn.inspection import permutation_importance
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.utils.validation import check_is_fitted

from recipes_py import *

BIRDS = load_dataset("penguins").dropna()
BIRDS["sex"] = BIRDS["sex"].astype("category").cat.reorder_categories(["male", "female"])
X, Y = BIRDS[["bill_depth_mm", "island"]], BIRDS["sex"]
START = recipe("sex ~ bill_depth_mm + island", BIRDS)


def test_probabilities_follow_scikit_learns_order_of_classes():
    fit = workflow(START, logistic_reg(), tailor().adjust_probability_threshold(0.7)).fit(BIRDS)
    check_is_fitted(estimator := fit.to_sklearn())
    expected = mn_log_loss(fit.augment(BIRDS), "sex", ".pred_male")[".estimate"].item()
    assert log_loss(Y, estimator.predict_proba(X)) == pytest.approx(expected)
    for given in (X, X.to_numpy(), X.to_dict("records")):
        assert estimator.predict(given).tolist() == fit.predict(X)[".pred_class"].tolist()
    assert permutation_importance(estimator, X, Y, random_state=0).importances_mean[0] > 0


def test_it_cannot_be_cross_validated_on_rows_that_it_knows():
    estimator = workflow(START, logistic_reg()).fit(BIRDS).to_sklearn()
    with pytest.raises(ArgumentError, match="fitted already"):
        cross_val_score(estimator, X, Y, error_score="raise")


@pytest.mark.parametrize(
    "model", [logistic_reg(), rand_forest("classification", trees=3), boost_tree("classification")]
)
def test_skops_needs_to_trust_one_class(model):
    estimator = workflow(START, model).fit(BIRDS).to_sklearn()
    trusted = skops.io.get_untrusted_types(data=(data := skops.io.dumps(estimator)))
    assert trusted == ["recipes_py.fitting.estimator.FittedClassifier"]
    loaded = skops.io.loads(data, trusted=trusted)
    np.testing.assert_array_equal(loaded.predict_proba(X), estimator.predict_proba(X))


def test_skops_is_asked_about_the_users_code():
    steps = START.step_mutate_at("bill_depth_mm", fn=np.square)
    estimator = workflow(steps, svm_rbf("classification")).fit(BIRDS).to_sklearn()
    trusted = skops.io.get_untrusted_types(data=(data := skops.io.dumps(estimator)))
    assert "sklearn.calibration._CalibratedClassifier" in trusted
    assert skops.io.loads(data, trusted=trusted).score(X, Y) == estimator.score(X, Y)


def test_no_training_rows_are_held_even_with_a_lambda():
    def size(data):
        steps = START.step_mutate(twice=lambda d: d["bill_depth_mm"] ** 2)
        return len(cloudpickle.dumps(workflow(steps, logistic_reg()).fit(data).to_sklearn()))

    assert size(BIRDS.loc[BIRDS.index.repeat(20)]) < size(BIRDS) + 100
