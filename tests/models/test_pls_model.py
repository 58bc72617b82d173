import numpy as np
import pytest
from model_cases import held_back
from scipy.special import softmax
from support import reference, simulated

from recipes_py import *

R = reference("more_models")["pls"]
MEATS = load_dataset("meats")
BANDS = list(MEATS.columns[:100:5])


@pytest.mark.parametrize(
    ("case", "outcomes"), [("one", "fat"), ("several", "water + fat + protein")]
)
def test_regression_is_that_of_plsr_on_standardised_columns(case, outcomes):
    train, new = held_back(MEATS)
    steps = recipe(f"{outcomes} ~ {' + '.join(BANDS)}", data=train)
    fit = workflow(steps, pls("regression", num_comp=5).set_engine("mixOmics")).fit(train)
    np.testing.assert_allclose(fit.predict(new), R[case]["pred"], rtol=1e-6)
    vip = fit.vi().set_index("Variable")["Importance"][BANDS]
    np.testing.assert_allclose(vip, R[case]["vip"], rtol=1e-6)
    weights = fit.tidy().query("type == 'predictors'")["value"].abs()
    np.testing.assert_allclose(weights, np.abs(R[case]["weights"]).ravel(), atol=1e-6)
    larger = workflow(steps, pls("regression", num_comp=8)).fit(train)
    np.testing.assert_allclose(larger.predict(new, num_comp=5), R[case]["pred"], rtol=1e-6)


def test_probabilities_are_a_softmax_of_the_predicted_indicators():
    train, new = held_back(load_dataset("penguins").dropna())
    fit = pls("classification").fit("species ~ bill_length_mm + bill_depth_mm + body_mass_g", train)
    expected = softmax(R["classes"]["pred"], axis=1)
    np.testing.assert_allclose(fit.predict(new, type="prob"), expected, rtol=1e-6)


def test_sparse_components_give_the_figures_of_plsmods_vignette():
    data = MEATS.drop(columns=["water", "fat"])
    fit = pls("regression", num_comp=10, predictor_prop=1 / 3).fit("protein ~ .", data)
    assert fit.predict(data[:6])[".pred"].round(1).tolist() == [17, 13.9, 19.8, 21, 16.8, 13.4]
    used = fit.tidy().query("type == 'predictors' and value != 0")["component"].value_counts()
    assert used.tolist() == [34] * 10


@pytest.mark.parametrize("share", [1, 0.5])
def test_components_beyond_the_rank_give_least_squares(share):
    data = simulated()
    with pytest.warns(RecipesWarning, match="`num_comp` is 9, too many for a rank of 5"):
        fit = pls("regression", share, 9).fit("y ~ .", data)
    np.testing.assert_allclose(fit.predict(data), linear_reg().fit("y ~ .", data).predict(data))
