"""The empty rows and columns that a spreadsheet leaves give the clean file's result."""

import io

import numpy as np
import pandas as pd
import pytest
from rule_cases import ENGINES, RESAMPLERS, STEPS, data_for, flow_for, predicted
from step_cases import CASES
from support import simulated

from recipes_py import *


def clean_and_littered(data):
    lines = [f"{line},," for line in data.to_csv(index=False, lineterminator="\n").splitlines()]
    empty = "," * (data.shape[1] + 1)
    littered = "\n".join([lines[0], empty, *lines[1:20], empty, *lines[20:], empty, empty])
    return [pd.read_csv(io.StringIO(text)) for text in (data.to_csv(index=False), littered)]


# A file has no ordered categories or times, and one step draws by the rows' labels.
READ = [n for n in STEPS if CASES[n][0] not in ("ordered", "time") and n != "step_impute_lower"]


@pytest.mark.parametrize("name", [*READ, *ENGINES])
def test_a_fit(name):
    clean, littered = clean_and_littered(data_for(name))
    ours = predicted(flow_for(name, littered).fit(littered), littered)
    empty = littered.isna().all(axis=1).to_numpy()
    assert np.isnan(ours[empty]).all()
    np.testing.assert_allclose(
        ours[~empty], predicted(flow_for(name, clean).fit(clean), clean), 1e-9
    )


@pytest.mark.parametrize(
    "name", [name for name in RESAMPLERS if name not in ("group_vfold_cv", "sliding_period")]
)
def test_a_resampler(name):
    frames = clean_and_littered(data_for("step_center"))
    clean, littered = map(RESAMPLERS[name], frames)
    for ours, theirs in zip(littered, clean, strict=True):
        for side, rows in (("analysis", ours.in_id), ("assessment", ours.out_id)):
            wanted = getattr(theirs, side)()["z"].tolist()
            assert (
                getattr(ours, side)()["z"].tolist() == ours.data["z"].iloc[rows].tolist() == wanted
            )
    flow = workflow("y ~ .", linear_reg())
    saved = flow.fit_resamples(littered, save_pred=True).collect_predictions()
    assert saved["y"].tolist() == littered.data["y"].iloc[saved[".row"]].tolist()


@pytest.mark.parametrize(
    "result",
    [
        lambda d: lm("y ~ .", d).coef(),
        lambda d: pcr("y ~ .", d, validation="CV", seed=1).rmsep(),
        lambda d: prcomp(d).sdev,
        lambda d: recipe("y ~ .", d).step_pca(all_predictors()).prep(d).bake(),
    ],
)
def test_the_analyses(result):
    np.testing.assert_allclose(*map(result, clean_and_littered(simulated())))
