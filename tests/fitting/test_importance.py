import numpy as np
import pytest
from support import simulated

from recipes_py import *

DATA = simulated(rows=2000, columns=4).assign(y=lambda d: 3 * d["x0"] - d["x2"] + d["y"] / 1000)


def test_a_linear_models_importance_is_the_size_of_its_t_statistics(hitters):
    fit = workflow("Salary ~ Hits + Errors + Years", linear_reg()).fit(hitters)
    sizes = fit.tidy().set_index("term")["statistic"][1:].abs().sort_values(ascending=False)
    assert fit.vi().drop(columns="Sign").to_dict("list") == {
        "Variable": list(sizes.index),
        "Importance": list(sizes),
    }
    labels = fit.vip(num_features=2).axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == list(sizes.index[:2])


def test_shuffling_a_column_costs_what_theory_says():
    steps = recipe("y ~ .", data=DATA).step_pca(all_predictors(), num_comp=4)
    table = workflow(steps, linear_reg()).fit(DATA).vi(DATA, seed=1).set_index("Variable")
    # Shuffling a column adds an error of its slope times the difference of two of its values.
    expected = np.sqrt(2) * DATA.std()[:4] * [3, 0, 1, 0]
    np.testing.assert_allclose(table["Importance"][expected.index], expected, rtol=0.03, atol=0.01)


def test_an_engine_without_a_measure_is_judged_by_shuffling():
    fit = workflow("y ~ .", nearest_neighbor("regression")).fit(DATA[:300])
    assert fit.vi(seed=1)["Variable"].tolist()[:2] == ["x0", "x2"]
    assert fit.vi(seed=1).equals(fit.vi(seed=1))


def test_a_metric_to_maximise_is_turned(penguins):
    fit = workflow("sex ~ bill_depth_mm + species", logistic_reg()).fit(penguins)
    assert (fit.vi(penguins, metric=roc_auc, seed=1)["Importance"] > 0.05).all()
    with pytest.raises(ArgumentError, match="rmse cannot score"):
        fit.vi(penguins, metric=rmse)
    with pytest.raises(ColumnError, match="'sex'"):
        fit.vi(penguins.drop(columns="sex"))
