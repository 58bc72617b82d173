"""The other ways that R's scripts have of saying things."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recipes_py import *

IRIS = load_dataset("iris")
FOLDS = vfold_cv(IRIS, v=3, seed=1)
STEPS = recipe("Sepal.Length ~ .", data=IRIS, strings_as_factors=False).step_dummy("Species")
TREE = decision_tree("regression", cost_complexity=tune(), tree_depth=tune(), min_n=tune())


def test_a_specification_runs_with_a_preprocessor_and_results_make_a_set():
    grid = TREE.extract_parameter_set_dials().grid_regular(levels=2)
    tuned = TREE.tune_grid(
        STEPS, FOLDS, grid=grid, metrics=rmse, save_workflow=True, allow_par=False
    )
    plain = linear_reg().fit_resamples("Sepal.Length ~ .", FOLDS, metrics=rmse)
    table = tuned.collect_metrics()
    assert_frame_equal(
        table, workflow(STEPS, TREE).tune_grid(FOLDS, grid=grid, metrics=rmse).collect_metrics()
    )
    # As in R, the labels run through min_n first and cost_complexity last.
    assert list(table)[:3] == ["cost_complexity", "tree_depth", "min_n"]
    assert table["min_n"].tolist()[:2] == [2, 40]
    both = as_workflow_set(tree=tuned, lm=plain)
    assert both.rank_results(select_best=True)[["wflow_id", "preprocessor"]].values.tolist() == [
        ["lm", "formula"],
        ["tree", "recipe"],
    ]
    assert both.extract_workflow("tree").tune_ids == list(table)[:3]
    with pytest.warns(RecipesWarning, match="edge of the grid"):
        best, chosen = tuned.fit_best(), tuned.select_best()
    assert best.extract_spec_parsnip().args == {k: v for k, v in chosen.items() if k != ".config"}
    assert repr(best.extract_preprocessor()) == repr(STEPS)
    assert plain.fit_best().extract_preprocessor() == "Sepal.Length ~ ."
    with pytest.raises(ArgumentError, match="plain keywords"):
        linear_reg().fit_resamples(STEPS, FOLDS, control={})


def test_steps_can_be_added_to_a_prepped_recipe():
    first = STEPS.step_sample(size=50).step_normalize("Petal.Width").prep()
    more = first.step_center("Sepal.Width").prep()
    expected = first.juice().assign(
        **{"Sepal.Width": lambda d: d["Sepal.Width"] - d["Sepal.Width"].mean()}
    )
    assert_frame_equal(more.juice(), expected)
    assert (
        not first.step_center("Sepal.Width").prep(fresh=True).juice().index.equals(expected.index)
    )


def test_compositions():
    prepped = STEPS.prep()
    frame = prepped.bake(IRIS, all_predictors())
    assert np.array_equal(prepped.bake(IRIS, all_predictors(), composition="matrix"), frame)
    assert np.array_equal(prepped.juice(all_predictors(), composition="dgCMatrix").toarray(), frame)
    with pytest.raises(InputError, match="'Species'"):
        recipe("~ .", data=IRIS).prep().juice(composition="matrix")


@pytest.mark.filterwarnings("ignore::recipes_py.RecipesWarning")
@pytest.mark.parametrize(
    ("arguments", "in_r"),
    [
        ({"lookback": 3, "assess_stop": 2}, "0123| 34|567 45|67 4567| 4567| 678|"),
        (
            {"lookback": np.inf, "assess_start": 2, "assess_stop": 4, "step": 2, "skip": 1},
            "012|3 0123|45 012345|8 01234567|8",
        ),
        (
            {"lookback": 3, "assess_stop": 3, "complete": False},
            "0|123 012|3 012|3 0123|4 34|567 45|67 4567|8 4567|8 678|9",
        ),
    ],
)
def test_sliding_index_gives_rs_splits(arguments, in_r):
    d = pd.DataFrame({"i": [1, 2, 2, 4, 7, 8, 9, 9, 12, 15]})
    d["day"] = pd.Timestamp("2024-02-20") + pd.to_timedelta(d.i, "D")
    spans = arguments | {"assess_stop": pd.Timedelta(days=arguments["assess_stop"])}
    for splits in (sliding_index(d, "i", **arguments), sliding_index(d, "day", **spans)):
        sides = [["".join(map(str, rows)) for rows in (s.in_id, s.out_id)] for s in splits]
        assert " ".join(map("|".join, sides)) == in_r


def test_tidy_resamples_are_rs():
    table = vfold_cv(IRIS[:4], v=2, repeats=2, seed=1).tidy()
    assert list(table) == ["Row", "Data", "Repeat", "Fold"]
    assert table["Fold"].str[-1].str.cat() == "2222111111112222"
    assert bootstraps(IRIS[:4], 2, seed=1).tidy()["Row"].tolist() == [0, 0, 1, 2, 2, 3, 1, 3]


def test_mtry_is_tuned_over_text_predictors():
    flow = workflow("Sepal.Length ~ .", rand_forest("regression", mtry=tune(), trees=2))
    assert flow.tune_grid(FOLDS, grid=9, metrics=rmse).collect_metrics()["mtry"].tolist() == [
        1,
        2,
        3,
        4,
    ]


def test_a_part_that_is_removed_has_no_effect():
    plain, limits = workflow(STEPS, linear_reg()), tailor().adjust_numeric_range(upper_limit=6)
    full = plain.add_tailor(limits).add_case_weights(importance_weights("Petal.Width"))
    assert full.extract_postprocessor() is limits
    bare = full.remove_tailor().remove_case_weights()
    assert_frame_equal(bare.fit(IRIS).predict(IRIS), plain.fit(IRIS).predict(IRIS))
    assert full.fit(IRIS).predict(IRIS)[".pred"].max() == 6
    for asked, part in (
        (bare.extract_postprocessor, "tailor"),
        (bare.remove_model().extract_spec_parsnip, "model"),
        (bare.remove_recipe().extract_preprocessor, "recipe"),
        (workflow("y ~ x").remove_formula().extract_preprocessor, "recipe"),
    ):
        with pytest.raises(ArgumentError, match=f"has no {part}"):
            asked()


def test_a_latin_hypercube_has_a_value_in_each_slice_of_each_range():
    grid = parameters(mixture(), threshold()).grid_latin_hypercube(size=8, seed=1)
    assert [sorted((grid[name] * 8).astype(int)) for name in grid] == [list(range(8))] * 2
