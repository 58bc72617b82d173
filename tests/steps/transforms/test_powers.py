"""The search for a power, which sees a column only through a few weighted points."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from recipes_py import *
from recipes_py.numerics.curves.quadrature import condensed

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=10_000)
COLUMNS = {
    "far": 50 + 4 * NORMAL,
    "skewed": np.exp(3 * NORMAL),
    "both_signs": np.exp(NORMAL) - 1.5,
    "negative": -np.exp(NORMAL),
    "outlier": np.append(NORMAL[1:] ** 2, 1e9),
    "mostly_zero": np.maximum(NORMAL - 0.3, 0).round(1) * 1000,
    "one_negative": np.append(NORMAL[1:] ** 2, -3),
}


@pytest.mark.parametrize("reach", [1e-9, 0.1, 1, 5, 40, 300])
def test_a_few_points_give_the_sum_of_an_exponential(reach):
    points = np.append(np.tanh(NORMAL), [-1, 1])
    nodes, weights = condensed(points, None, reach)
    assert len(nodes) < 200
    for rate in (-reach, reach):
        exact = np.exp(rate * points).sum()
        assert weights @ np.exp(rate * nodes) == pytest.approx(exact, rel=1e-11)


def test_powers_are_where_brents_method_stops_on_all_the_rows():
    data = pd.DataFrame(COLUMNS)
    start = recipe("~ .", data=data)
    powers = start.step_YeoJohnson(everything()).prep().tidy(1).set_index("terms")["value"]
    for name, x in COLUMNS.items():
        found = optimize.minimize_scalar(
            lambda power, x=x: -stats.yeojohnson_llf(power, x) / len(x),
            bounds=(-5, 5),
            method="bounded",
            options={"xatol": 1e-4},
        )
        assert powers[name] == pytest.approx(found.x, abs=1e-7), name
        assert powers[name] == start.step_YeoJohnson(name).prep().tidy(1)["value"].item()


@pytest.mark.parametrize("name", ["step_BoxCox", "step_YeoJohnson"])
def test_years_are_left_alone_in_silence(name):
    data = pd.DataFrame({"year": 2010 - (5 * NORMAL[:200] ** 2).round()})
    assert getattr(recipe("~ .", data=data), name)("year").prep().bake().equals(data)
