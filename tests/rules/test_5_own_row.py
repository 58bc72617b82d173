"""A prediction depends on its own row."""

import numpy as np
import pytest
from rule_cases import ENGINES, STEPS, data_for, flow_for, predicted, reach_of
from step_cases import LEAVE_TOKENS, added

from recipes_py import *


@pytest.mark.parametrize("name", [*(n for n in STEPS if reach_of(n) == "own"), *ENGINES])
def test_a_row_gets_one_prediction_in_any_company(name):
    data = data_for(name)
    fit = flow_for(name, data).fit(data)
    pieces = [predicted(fit, data.iloc[rows]) for rows in ([7], [30, 2, 2])]
    np.testing.assert_allclose(np.vstack(pieces), predicted(fit, data)[[7, 30, 2, 2]], 1e-9, 1e-12)


@pytest.mark.parametrize("name", STEPS)
def test_a_skipped_step_is_refused_unless_the_model_gets_what_it_was_trained_on(name):
    data = data_for(name)
    steps = added(recipe("y ~ .", data), name, skip=True)
    prepped = steps.prep()
    trained, fed = prepped.bake().drop(columns="y"), prepped.bake(data)
    fed = fed.loc[trained.index].reindex(columns=trained.columns)
    alike = (
        (trained.astype(str) == fed.astype(str)) | (fed.isna() & trained.columns.isin(data))
    ).all(axis=None)
    flow = workflow(
        steps.step_rm(
            all_datetime(), starts_with("text_") & (all_string() | all_tokenized())
        ).step_dummy(all_nominal()),
        null_model("regression"),
    )
    # Synthetic rows bear their parents' labels, and are on the same scale.
    if alike or name == "step_smote" or name.removeprefix("step_") in LEAVE_TOKENS.split():
        assert len(flow.fit(data).predict(data)) == len(data)
    else:
        with pytest.raises(InputError, match="skip=True"):
            flow.fit(data)
