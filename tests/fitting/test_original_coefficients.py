import numpy as np
import pandas as pd
import pytest

from recipes_py import *

RECIPES = {
    "pcr": lambda r: (
        r.step_dummy(all_nominal()).step_normalize(all_predictors()).step_pca(all_predictors())
    ),
    "pls": lambda r: (
        r.step_dummy(all_nominal()).step_zv(all_predictors()).step_pls(all_predictors())
    ),
    "dummies last": lambda r: r.step_pca(starts_with("C"), scale=True, num_comp=2).step_dummy(
        all_nominal()
    ),
    "outcome": lambda r: (
        r.step_dummy(all_nominal())
        .step_normalize(all_numeric())
        .step_pca("Hits", "Runs", num_comp=1)
    ),
    "renamed": lambda r: (
        r.step_dummy(all_nominal()).step_center("Hits").step_rename(H="Hits").step_scale("H")
    ),
}


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.parametrize(
    "spec", [linear_reg(), linear_reg(engine="glmnet", penalty=0.1)], ids=["lm", "glmnet"]
)
def test_they_reproduce_predict(name, spec, hitters):
    fit = workflow(RECIPES[name](recipe("Salary ~ .", data=hitters).step_log("Years")), spec).fit(
        hitters
    )
    table = fit.original_coefficients()
    x = pd.get_dummies(hitters.assign(Years=np.log(hitters["Years"])), drop_first=True).drop(
        columns="Salary"
    )
    assert table["term"].tolist() == ["(Intercept)", *x]
    predictions = table["estimate"][0] + x.to_numpy(float) @ table["estimate"][1:]
    np.testing.assert_allclose(predictions, fit.predict(hitters)[".pred"], rtol=1e-9)


@pytest.mark.parametrize(
    "steps",
    [
        lambda r: r.step_pca(all_predictors(), num_comp=2).step_log("PC1", signed=True),
        lambda r: r.step_log("Salary"),
    ],
)
def test_a_step_that_makes_them_impossible_is_named(steps, hitters):
    fit = workflow(steps(recipe("Salary ~ Hits + Runs", data=hitters)), linear_reg()).fit(hitters)
    with pytest.raises(ArgumentError, match="step_log"):
        fit.original_coefficients()
