"""Many groups at once give what each gives as a frame of its own."""

import numpy as np
import pandas as pd
import pytest
from support import quiet

import recipes_py as rp
from recipes_py.metrics.base import Metric

METRICS = [each for name in rp.__all__ if isinstance(each := getattr(rp, name), Metric)]


def scored(classes):
    random = np.random.default_rng(0)
    size, labels = 200, list("abc"[:classes])
    y, groups = random.poisson(4, size) + 1e3, random.integers(25, size=size)
    data = pd.DataFrame({"g": groups, "w": random.integers(1, 4, size), "y": y})
    data[".pred"] = y + random.normal(size=size)
    data[[f".pred_{each}" for each in labels]] = random.dirichlet(np.ones(classes), size)
    for name in ("class", ".pred_class"):
        data[name] = pd.Categorical(random.choice(labels, size), labels)
    # One group has a constant truth, one has no usable row, and one has a single row.
    data.loc[groups == 0, ["y", "class"]] = 1e3, "a"
    data.loc[(groups == 1) | (data.index == 7), ["y", "class"]] = np.nan
    data.loc[0, "g"] = 99
    return data


@pytest.mark.parametrize("metric", [m for m in METRICS if m.takes != "placement"], ids=repr)
@pytest.mark.parametrize(
    ("classes", "weights", "na_rm"),
    [(2, None, False), (3, rp.frequency_weights("w"), True), (2, "w", True)],
)
def test_groups(metric, classes, weights, na_rm):
    data = scored(classes)
    truth = "y" if metric.takes == "numeric" else "class"
    columns = {"numeric": ".pred", "class": ".pred_class", "prob": list(data)[4 : 4 + classes]}
    given = {"estimate": columns[metric.takes], "case_weights": weights, "na_rm": na_rm}
    with quiet():
        found = metric(data, truth, by="g", **given)[".estimate"]
        alone = [metric(own, truth, **given)[".estimate"].item() for _, own in data.groupby("g")]
    np.testing.assert_allclose(found, alone, rtol=1e-10, atol=1e-12)
    assert found.notna().sum() > 15


def test_a_warning_gives_its_own_groups_reason():
    classes = pd.Categorical(["b", "c", *"ab" * 20], list("abc"))
    data = pd.DataFrame({"g": np.arange(42) // 2, "y": classes, "guess": classes})
    with pytest.warns(rp.RecipesWarning, match="because no row is truly in the class"):
        rp.detection_prevalence(data, "y", "guess", by="g")
