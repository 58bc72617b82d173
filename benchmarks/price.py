"""What a whole grid costs, in fits of its costliest candidate to all the rows."""

import numpy as np
from timing import in_turns, require_agreement, table
from workloads import simulated, workload

from recipes_py import *

ALL, PENALTIES = all_predictors(), np.geomspace(0.3, 0.003, 20)


def _grids(scaled):
    """Each grid has 20 candidates, and ends with the costliest."""
    sizes, components = range(1, 21), scaled.step_pca(ALL, num_comp=tune())
    lasso, mode = linear_reg(engine="glmnet", penalty=tune()), "regression"
    yield "PCR", workflow(components, linear_reg()), {"num_comp": sizes}
    yield "PLS", workflow(scaled.step_pls(ALL, num_comp=tune()), linear_reg()), {"num_comp": sizes}
    yield "Lasso", workflow(scaled, lasso), {"penalty": PENALTIES}
    yield "Tree", workflow(scaled, decision_tree(mode, tree_depth=tune())), {"tree_depth": sizes}
    boosted = boost_tree(mode, trees=tune(), tree_depth=3)
    yield "XGBoost", workflow(scaled, boosted), {"trees": range(2, 42, 2)}
    boosted = boost_tree(mode, trees=10, tree_depth=3, learn_rate=tune())
    yield "XGBoost", workflow(scaled, boosted), {"learn_rate": PENALTIES}


def _prices(frame):
    frame = frame.assign(y=frame["y"] / frame["y"].std())
    scaled = recipe("y ~ .", frame).step_dummy(all_nominal_predictors()).step_normalize(ALL)
    folds = vfold_cv(frame, v=10, seed=1)
    for model, flow, grid in _grids(scaled):
        ((name, values),) = grid.items()
        last = flow.finalize_workflow({name: values[-1]})

        def tuned(flow=flow, grid=grid):
            return flow.tune_grid(folds, grid=grid, metrics=rmse, seed=1).collect_metrics()

        alone = last.fit_resamples(folds, metrics=rmse, seed=1, reuse=False).collect_metrics()
        found = tuned().set_index(name).loc[values[-1], "mean"]
        require_agreement(found, alone["mean"], "The plain loop", rtol=0.01)  # Splits can tie.
        whole, one = in_turns(tuned, lambda last=last: last.fit(frame), budget=1, least=2)
        yield f"{model}, `{name}`", whole / one


def in_fits():
    frames = {"ames": workload("ames")[0], "20,000 rows": simulated(20_000, 40, 2)}
    columns = [dict(_prices(frame)) for frame in frames.values()]
    rows = [(grid, *(each[grid] for each in columns)) for grid in columns[0]]
    table("20 candidates on 10 folds, in fits", ("Grid", *frames), rows)
