"""Any two features work together, or are refused by name.

Each pair that is not in `refused.txt` is in some job, which is compared with a plain loop of `fit`
and `predict` on a pandas frame, and with repeated rows. Each pair in that file must be refused.
"""

import pickle
import re
from itertools import combinations
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from pairs.features import KINDS, Job
from support import quiet

from recipes_py import *

KIND_OF = {name: kind for kind, names in KINDS.items() for name in names}
PAIRS = [pair for pair in combinations(KIND_OF, 2) if KIND_OF[pair[0]] != KIND_OF[pair[1]]]
GRID = pd.DataFrame({"num_comp": [1, 2]})
CHOICE = {"num_comp": 2}


def read_refusals():
    lines = (Path(__file__).parent / "refused.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(" | ") for line in lines if line and not line.startswith("#")]
    return {
        frozenset((one, other)): message
        for ones, others, message in rows
        for one in ones.split()
        for other in others.split()
    }


REFUSED = read_refusals()


def jobs():
    """Pack the pairs that work into few jobs, each time adding what meets most new pairs."""
    left = dict.fromkeys(frozenset(pair) for pair in PAIRS if frozenset(pair) not in REFUSED)
    while left:
        chosen = sorted(next(iter(left)))
        while True:
            gains = {
                name: sum(frozenset((name, other)) in left for other in chosen)
                for name in KIND_OF
                if not any(
                    KIND_OF[name] == KIND_OF[other] or frozenset((name, other)) in REFUSED
                    for other in chosen
                )
            }
            if not any(gains.values()):
                break
            chosen.append(max(gains, key=gains.get))
        for pair in combinations(chosen, 2):
            left.pop(frozenset(pair), None)
        yield sorted(chosen)


def as_pandas(table):
    return (
        table.compute()
        if hasattr(table, "compute")
        else getattr(table, "to_pandas", lambda: table)()
    )


def numbers_of(table):
    """The predictions, or the probabilities and then the classes, in one order."""
    table = as_pandas(table).filter(regex=r"^\.pred")
    table = table[sorted(table.columns, key=lambda name: (name == ".pred_class", name))]
    if ".pred_class" in table:
        letters = [
            ord(each[0]) if isinstance(each, str) else np.nan for each in table[".pred_class"]
        ]
        table = table.assign(**{".pred_class": letters})
    return table.to_numpy(dtype=float, na_value=np.nan)


def assert_same(found, expected, tolerance=1e-7):
    expected = numbers_of(expected)
    assert np.isfinite(expected).mean() > 0.5
    np.testing.assert_allclose(numbers_of(found), expected, rtol=tolerance, atol=tolerance)


def by_loop(job, split, choice):
    """The assessment rows with the predictions of a plain fit to the analysis rows."""
    rows = np.sort(split.in_id) if job.timed else split.in_id
    training = job.with_lag(job.data, split.out_id).take(rows)
    flow = job.flow(training, plainly=True, by_hand=True).finalize_workflow(choice)
    return flow.fit(training).augment(job.with_lag(job.data).take(split.out_id))


def score_of(job, scored):
    """The mean absolute error or the accuracy, of the first outcome."""
    name = ".pred_class" if job.classifies else ".pred_y" if len(job.outcomes) > 1 else ".pred"
    scored = scored.dropna(subset=name)
    truth, found = scored[job.outcome], scored[name]
    each = truth == found.astype(str) if job.classifies else abs(truth - found)
    return np.average(each, weights=scored["n"] if job.has("frequency") else None)


def searched(job, flow, folds, folder, **options):
    """The results of the job's search."""
    outcome = {"outcome": "y"} if len(job.outcomes) > 1 else {}
    metrics = metric_set(brier_class, accuracy) if job.classifies else metric_set(mae)
    options |= {"metrics": metrics, "save_pred": True}
    if job.has("race"):
        return flow.tune_race_anova(folds, grid=GRID, burn_in=2, alpha=1e-9, **options)
    if job.has("bayes"):
        return flow.tune_bayes(folds, initial=GRID, iter=1, seed=1, **options)
    if job.has("last_fit"):
        return flow.finalize_workflow(CHOICE).last_fit(folds[2], metrics=metrics)
    if job.has("nested"):
        inside = {
            (True, False): lambda d: group_vfold_cv(d, "patient", v=2, seed=1),
            (False, True): lambda d: manual_rset([initial_time_split(d, 0.9)], ["last"]),
        }.get((job.grouped, job.forwards), lambda d: vfold_cv(d, v=4, seed=1))
        nested = nested_cv(job.given(job.data), job.resampler, inside)
        return flow.tune_nested(nested, grid=GRID, select="best", **outcome, **options)
    if job.has("checkpoint"):
        flow.tune_grid(folds, grid=GRID[:1], checkpoint=folder, **options)
        options["checkpoint"] = folder
    if job.has("extract"):
        options["extract"] = lambda fit: fit.predict(job.new)
    return flow.tune_grid(folds, grid=GRID, **options)


def check_search(job, flow, folder):
    """Each fold's predictions and score are those of the loop. Returns the results."""
    folds = job.resampler(job.given(job.data))
    results = searched(job, flow, folds, folder)
    found, scores = results.collect_predictions(), results.collect_metrics(summarize=False)
    scores = scores[scores[".metric"] != "brier_class"]
    scores = scores[scores[".outcome"] == "y"] if len(job.outcomes) > 1 else scores
    # No frame can say that some of its rows are copies, as a bootstrap says to its inner splits.
    inner = job.has("calibration", "target_encoding", "svm", "estimator_cv") or job.has(
        "boosting", "xgboost", "lightgbm", "lightgbm_engine"
    )
    # The loop sorts timed rows. A forest's draws, and where libsvm stops, depend on their order.
    unsayable = job.has("bootstraps") and (inner or (job.timed and job.has("forest", "svm_poly")))
    for at in [2] if job.has("last_fit") else [0, 2]:
        split, own, score, choice = job.resampler(job.data)[at], found, scores, CHOICE
        if job.has("nested"):
            choice = {"num_comp": results.collect_choices()["num_comp"][at]}
        if not job.has("last_fit"):
            own, score = (t[t["id"] == folds.labels[at]] for t in (found, scores))
        if "num_comp" in own:
            own, score = (t[t["num_comp"] == 2] for t in (own, score))
        if unsayable:
            expected = flow.finalize_workflow(choice).last_fit(split).collect_predictions()
            expected = expected.assign(n=job.data["n"].to_numpy()[split.out_id])
        else:
            expected = by_loop(job, split, choice)
        assert_same(own.set_index(".row").loc[split.out_id], expected)
        if job.has("extract"):
            taken = results.collect_extracts().query("num_comp == 2")[".extracts"].iloc[at]
            assert_same(
                taken,
                flow.finalize_workflow(choice).last_fit(split).extract_workflow().predict(job.new),
            )
        assert score[".estimate"].item() == pytest.approx(score_of(job, expected), rel=1e-7)
    return results


def check_fit(job, flow, results):
    """A fit to all the rows is the plain one, and that of repeated rows. Returns it."""
    final = flow.finalize_workflow(CHOICE)
    if not job.has("last_fit", "nested"):
        fit, plainly = results.fit_best(parameters=CHOICE), True
    else:
        fit, plainly = final.fit(job.given(job.data)), False
    data = job.data
    repeats = job.has("frequency") and not job.has("calibration")
    data = data.take(np.repeat(data.index, data["n"])).reset_index(drop=True) if repeats else data
    plain = (
        job.flow(data, plainly=plainly, weighted=not repeats).finalize_workflow(CHOICE).fit(data)
    )
    assert_same(fit.augment(job.given(job.new)), plain.augment(job.new))
    return fit


def check_stack(job, results, fit, folder):
    stack = stacks().add_candidates(results, name="m")
    stack = stack.blend_predictions(penalty=1e-6, non_negative=False, times=2, seed=1).fit_members()
    if job.has("saving"):
        stack.save(folder / "stack.zip")
        stack = load(folder / "stack.zip", trusted=TRUSTED)
    type = "prob" if job.classifies else "numeric"
    members = stack.predict(job.new, type=type, members=True)
    own = fit.predict(job.new, type=type).iloc[:, -1]
    assert any(np.allclose(own, column, equal_nan=True) for _, column in members.items())


TRUSTED = [
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMRegressor",
]


def check_use(job, flow, fit):
    new, type = job.new, "prob" if job.classifies else "numeric"
    if job.has("sql"):
        with duckdb.connect(config={"threads": 1}) as database:
            database.register("visits", new)
            found = database.execute(fit.to_sql("visits", type=type)).df()
        # XGBoost adds its trees in single precision, and a database in double.
        assert_same(found, fit.predict(new, type=type), 1e-6 if job.has("xgboost") else 1e-7)
    if job.has("conformal"):
        limits = fit.int_conformal_split(job.given(new)).predict(new, "pred_int", level=0.8)
        predicted = fit.predict(new).iloc[:, 0]
        # The first day only lends its lags.
        errors = abs(predicted - new["y"]).mask((new.index < 12) & (job.lagged is not None))
        errors = errors.repeat(new["n"] if job.has("frequency") else 1).dropna()
        # A new patient is one more among the twelve, if the fit knows of them.
        told = job.has("group_role") or (
            job.grouped and not job.has("saving", "last_fit", "nested")
        )
        rank = 0.8 * (len(errors) * 13 / 12 if told else len(errors) + 1)
        reach = np.sort(errors)[int(np.ceil(rank - 1e-9)) - 1]
        expected = np.column_stack([predicted - reach, predicted + reach])
        expected = expected.clip(0, 6) if job.has("decision") else expected
        np.testing.assert_allclose(limits.iloc[:, :2], expected, atol=1e-7)
    if job.has("forecast"):
        history, future = new[:24], new[24:].drop(columns=job.outcomes)
        found = fit.forecast(job.given(future), history=job.given(history))
        for day in (future[:12], future[12:]):
            table = fit.predict(pd.concat([history, day])).loc[day.index]
            fed = {name: table.iloc[:, at].tolist() for at, name in enumerate(job.outcomes)}
            history = pd.concat([history, day.assign(**fed)])
            assert_same(as_pandas(found).set_axis(future.index).loc[day.index], table)
    if job.has("reg_intervals"):
        tables = [
            job.flow(job.data, by_hand=False)
            .finalize_workflow(CHOICE)
            .reg_intervals(each, 4, seed=1)
            for each in (job.given(job.data), job.data)
        ]
        pd.testing.assert_frame_equal(*tables)
        terms = flow.finalize_workflow(CHOICE).fit(job.data).original_coefficients()
        listed = tables[0]["term"]
        # A sample may keep a column or a token that the whole data does not.
        chooses = job.has("screening", "tfidf", "stems")
        assert sorted(listed[listed.isin(terms["term"]) | (not chooses)]) == sorted(terms["term"])
        assert chooses or listed.tolist() == terms["term"].tolist()
        assert (tables[0][".lower"] < tables[0][".upper"]).all()
    if job.has("contributions"):
        scale = {"type": "prob"} if job.classifies else {}
        found = fit.contributions(job.given(new[:14]), job.given(new), nsim=2, **scale)
        sums = found.select_dtypes("number").sum(axis=1, skipna=False).to_numpy().reshape(14, -1)
        expected = fit.predict(new[:14], type=type).to_numpy()[:, : sums.shape[1]]
        assert np.isfinite(expected).any()
        np.testing.assert_allclose(sums, expected, rtol=1e-6, atol=1e-7)
    if job.has("handing_over"):
        estimator = pickle.loads(pickle.dumps(fit.to_sklearn()))
        found = (estimator.predict_proba if job.classifies else estimator.predict)(job.given(new))
        expected = numbers_of(fit.predict(new, type=type))
        np.testing.assert_allclose(np.reshape(found, expected.shape), expected, atol=1e-7)
    if job.has("to_sklearn"):
        final = flow.finalize_workflow(CHOICE)
        y = job.data[job.outcomes if len(job.outcomes) > 1 else job.outcome]
        estimator = final.to_sklearn().fit(job.given(job.data.drop(columns=job.outcomes)), y)
        found = (estimator.predict_proba if job.classifies else estimator.predict)(job.given(new))
        expected = numbers_of(final.fit(job.data).predict(new, type=type))
        np.testing.assert_allclose(np.reshape(found, expected.shape), expected, atol=1e-7)


def run(features, folder):
    job = Job(features)
    with quiet():
        flow = job.flow(job.given(job.data))
        results = check_search(job, flow, folder)
        fit = check_fit(job, flow, results)
        if job.has("stack"):
            check_stack(job, results, fit, folder)
        if job.has("saving"):
            fit.save(folder / "fit.zip")
            before, fit = fit, load(folder / "fit.zip", trusted=TRUSTED)
            assert_same(fit.augment(job.new), before.augment(job.new), tolerance=0)
            assert_same(fit.augment(job.given(job.new)), before.augment(job.new))
        check_use(job, flow, fit)


@pytest.mark.parametrize("features", list(jobs()), ids="+".join)
def test_features_work_together(features, tmp_path):
    run(features, tmp_path)


@pytest.mark.parametrize("pair", sorted(map(sorted, REFUSED)), ids="+".join)
def test_a_refused_pair_is_named(pair, tmp_path):
    with pytest.raises(RecipesError) as caught:
        run(pair, tmp_path)
    assert re.search(REFUSED[frozenset(pair)], str(caught.value))


def test_every_pair_is_in_a_job_or_refused():
    met = {frozenset(pair) for features in jobs() for pair in combinations(features, 2)}
    assert met.isdisjoint(REFUSED)
    assert met | set(REFUSED) == set(map(frozenset, PAIRS))
