"""Shapley values of boosted trees, beside the shap library's."""

import numpy as np
from shap import TreeExplainer
from timing import in_turns, table

from recipes_py import *


def against_shap():
    houses = load_dataset("ames").select_dtypes("number").astype(float)
    x = houses.drop(columns="Sale_Price")

    def ratios(engine, rows):
        model = boost_tree("regression", engine, trees=200, learn_rate=0.1)
        fit = workflow(recipe("Sale_Price ~ .", houses), model).fit(houses)
        booster, new, background = fit.extract_fit_engine(), x[:rows], x[-100:]
        works = [
            lambda: fit.contributions(new, background).to_numpy()[:, 1:],
            lambda: TreeExplainer(booster, background).shap_values(new, check_additivity=False),
            lambda: TreeExplainer(booster).shap_values(new),
        ]
        # shap rounds LightGBM's thresholds to single precision, which moves a few rows.
        assert np.mean(np.abs(works[0]() - works[1]()) < 5) > 0.99, "shap gives other answers"
        ours, *theirs = in_turns(*works, budget=1, least=2)
        return engine, f"{rows:,}", *(ours / each for each in theirs)

    header = "Engine", "Rows", "Over shap, on the same background", "Over shap, without one"
    cases = [(engine, rows) for engine in ("xgboost", "lightgbm") for rows in (1, 500)]
    table("Contributions", header, (ratios(*case) for case in cases))
