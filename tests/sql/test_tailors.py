import numpy as np
import pytest
from support import quiet

from recipes_py import *
from recipes_py.fitting.fitted_workflow import pipeline_of
from recipes_py.tailors.calibration import FittedSoftmax

IRIS = load_dataset("iris").set_axis(["y", "a", "b", "c", "kind"], axis=1)
IRIS["big"] = (IRIS.y > 5.8).map({True: "yes", False: "no"})
NEW = IRIS.assign(a=IRIS.a.mask(IRIS.index == 3) * 1.1 - 0.3)
TWO, THREE = workflow("big ~ a + c", logistic_reg()), workflow("kind ~ a + y", multinom_reg())
LINE = workflow("y ~ a + b", linear_reg())
CASES = [
    (TWO, tailor().adjust_probability_threshold(0.2).adjust_equivocal_zone(0.1)),
    (TWO, tailor().adjust_probability_threshold(0.2, event_level="second")),
    *((TWO, tailor().adjust_probability_calibration(m)) for m in ("logistic", "beta", "isotonic")),
    *(
        (THREE, tailor().adjust_probability_calibration(m))
        for m in ("multinomial", "isotonic_boot")
    ),
    (LINE, tailor().adjust_numeric_calibration().adjust_numeric_range(5, 7)),
    (LINE, tailor().adjust_numeric_calibration("isotonic")),
    (workflow("y ~ a + b", poisson_reg()), tailor()),
]


@pytest.mark.parametrize(("flow", "own"), CASES, ids=[repr(own) for _, own in CASES])
def test_a_tailor_agrees(flow, own, database):
    with quiet():
        fit = flow.add_tailor(own).fit(IRIS.assign(y=IRIS.y.round()), seed=1)
    for type in ("class", "prob") if flow in (TWO, THREE) else ("numeric",):
        database.assert_agrees(fit, NEW, type)


@pytest.mark.parametrize("method", ["beta", "multinomial"])
def test_a_plain_regression_of_many_rows_agrees(method, database):
    many = IRIS.sample(3000, replace=True, random_state=1, ignore_index=True)
    many["b"] += np.random.default_rng(0).normal(size=3000)
    flow = workflow("kind ~ b", multinom_reg(), tailor().adjust_probability_calibration(method))
    fit = flow.fit(many, seed=1)
    assert isinstance(pipeline_of(fit).adjustments[0], FittedSoftmax)
    database.assert_agrees(fit, NEW, "prob")


@pytest.mark.parametrize("method", ["linear", "isotonic"])
def test_an_infinite_or_missing_prediction_goes_through_a_tailor(method, database):
    own = tailor().adjust_numeric_calibration(method).adjust_numeric_range(1, 9)
    steps = recipe("y ~ b", data=IRIS).step_log("y")
    fit = workflow(steps, linear_reg(), own).fit(IRIS, seed=1)
    database.assert_agrees(fit, IRIS[:4].assign(b=[1e5, -1e5, None, 3]))


def test_a_function_is_refused_by_name():
    own = tailor().adjust_predictions_custom(twice=lambda d: 2 * d[".pred"])
    with pytest.raises(ArgumentError, match="adjust_predictions_custom has no SQL form"):
        LINE.add_tailor(own).fit(IRIS).to_sql("new")
