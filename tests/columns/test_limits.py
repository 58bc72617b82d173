"""What would run for hours, or give two results one name, is refused at once."""

import numpy as np
import pandas as pd
import pytest
from support import simulated

from recipes_py import *
from recipes_py.errors import TooLargeError

DATA = simulated(2002, 2)


@pytest.mark.parametrize(
    ("step", "argument", "most"),
    [
        *[(name, "degree", 100) for name in ("poly", "poly_bernstein", "bs", "detrend")],
        *[(name, "deg_free", 1000) for name in ("ns", "bs", "spline_natural", "spline_b")],
    ],
)
def test_the_size_of_a_basis(step, argument, most):
    add = getattr(recipe("y ~ .", data=DATA), f"step_{step}")
    add("x0", **{argument: most})
    with pytest.raises(TooLargeError, match=f"`{argument}` .*the limit is {most:,}"):
        add("x0", **{argument: most + 1})


def test_lists_of_knots_and_frequencies():
    start = recipe("y ~ .", data=DATA)
    with pytest.raises(TooLargeError, match="the limit is 1,000"):
        start.step_harmonic("x0", frequency=range(1, 10**12), cycle_size=1)
    with pytest.raises(TooLargeError, match="the limit is 1,000"):
        start.step_ns("x0", knots=np.linspace(-1, 1, 1001))


@pytest.mark.parametrize(
    "term", ["poly(x0, 101)", "poly(x0, 101, raw=TRUE)", "bs(x0, degree=101)", "ns(x0, df=1001)"]
)
def test_a_basis_in_a_formula(term):
    with pytest.raises(TooLargeError, match="the limit is"):
        lm(f"y ~ {term}", DATA)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (range(1001), "1,001 classes; the limit is 1,000"),
        (["class", "def"], "called 'class'.*Rename"),
        ([1, "1", "2"], "written as '1', once as text"),
    ],
)
def test_classes_that_no_model_takes(classes, message):
    data = DATA.assign(y=pd.Categorical.from_codes(np.arange(2002) % len(classes), list(classes)))
    flow = workflow("y ~ .", multinom_reg())
    for run in (
        lambda: flow.fit(data),
        lambda: multinom_reg().fit("y ~ .", data),
        lambda: flow.fit_resamples(vfold_cv(data, v=2, seed=1), save_pred=True),
    ):
        with pytest.raises(InputError, match=message):
            run()


def test_the_classes_of_a_pls():
    data = DATA.assign(y=pd.Categorical(np.arange(2002) % 1001))
    with pytest.raises(InputError, match="1,001 classes or outcomes; the limit is 1,000"):
        recipe("y ~ .", data=data).step_pls(all_predictors()).prep()
