"""Scores, loadings, VIP, the jackknife and segments, against `reference/latent.R`."""

import numpy as np
import pandas as pd
import pytest
from support import reference

from recipes_py import *

CHANNELS = [f"x_{at:03}" for at in range(5, 96, 15)]
BOTH = load_dataset("meats")[:36][[*CHANNELS, "water", "fat"]]
ONE, SAMPLE = BOTH.drop(columns="water"), np.arange(36) // 3
TRIPLES = np.arange(36).reshape(12, 3).tolist()
FITS = {
    "pcr": (pcr, "fat ~ .", ONE, {"validation": "LOO"}),
    "plsr": (plsr, "fat ~ .", ONE, {"validation": "LOO", "scale": True}),
    "pcr_grouped": (pcr, "fat ~ .", ONE, {"validation": "CV", "scale": True, "segments": TRIPLES}),
    "plsr_grouped": (
        plsr,
        "cbind(water, fat) ~ .",
        BOTH.assign(sample=SAMPLE),
        {"validation": "LOO", "groups": "sample"},
    ),
}


def fitted(name):
    method, formula, data, arguments = FITS[name]
    return method(formula, data, ncomp=4, jackknife=True, **arguments)


@pytest.mark.parametrize("name", FITS)
def test_against_r(name):
    fit, r = fitted(name), reference("latent")[name]
    test = fit.jack_test(ncomp=3)
    columns = {"estimate": "estimate", "std.error": "error", "statistic": "statistic"}
    for ours, theirs in (columns | {"p.value": "p", "df": "df"}).items():
        np.testing.assert_allclose(test[ours], np.squeeze(r[theirs]), rtol=1e-6)
    np.testing.assert_allclose(fit.jack_test(3, use_mean=False)["std.error"], r["about_estimate"])
    np.testing.assert_allclose(fit.rmsep()["CV"], r["rmsep"])
    signs = np.sign((fit.scores().to_numpy() * r["scores"]).sum(axis=0))
    np.testing.assert_allclose(fit.scores() * signs, r["scores"], atol=1e-9)
    np.testing.assert_allclose(fit.scores(BOTH), fit.scores(), atol=1e-12)
    np.testing.assert_allclose(fit.loadings() * signs, r["loadings"], atol=1e-8)
    np.testing.assert_allclose(fit.loading_weights() * signs, r["weights"], atol=1e-8)


def vip_from_r(name, count):
    r = {key: np.array(value) for key, value in reference("latent")[name].items()}
    squares = ((r["y_loadings"] ** 2).sum(axis=0) * (r["scores"] ** 2).sum(axis=0))[:count]
    return np.sqrt(7 * r["weights"][:, :count] ** 2 @ squares / squares.sum())


def test_vip():
    steps = recipe("fat ~ .", data=ONE).step_pls(all_predictors(), num_comp=3)
    fit = workflow(steps, linear_reg()).fit(ONE)
    for table, name, count in [
        (fit.vi(method="vip"), "plsr", 3),
        (fitted("plsr").vi(ncomp=2), "plsr", 2),
        (fitted("plsr_grouped").vi(method="vip"), "plsr_grouped", 4),
    ]:
        by_channel = table.set_index("Variable")["Importance"][CHANNELS]
        np.testing.assert_allclose(by_channel, vip_from_r(name, count))
    with pytest.raises(ArgumentError, match="or one step_pls"):
        workflow("fat ~ .", linear_reg()).fit(ONE).vi(method="vip")
    with pytest.raises(ArgumentError, match="takes no data"):
        fit.vi(ONE, method="vip")


def test_groups_are_dealt_whole_whatever_the_gaps_and_frequencies():
    data = ONE.assign(sample=SAMPLE, n=np.arange(36) % 3)
    data.loc[4, "fat"] = np.nan
    repeated = data.dropna().loc[lambda d: d.index.repeat(d["n"])].drop(columns="n")
    common = {"validation": "CV", "groups": "sample", "segments": 4, "seed": 1, "jackknife": True}
    with pytest.warns(MissingResultWarning):
        fit = plsr("fat ~ .", data, weights=frequency_weights("n"), **common)
    plain = plsr("fat ~ . - sample", repeated, **common)
    pd.testing.assert_frame_equal(fit.jack_test(3), plain.jack_test(3))
    pd.testing.assert_frame_equal(fit.loadings(), plain.loadings())
    # Copies in different segments would predict one another exactly.
    twice = pd.concat([ONE[:8].assign(sample=range(8))] * 2)
    assert plsr("fat ~ .", twice, **common | {"segments": 8}, ncomp=6).rmsep()["CV"].min() > 0.1


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"jackknife": True}, "needs validation"),
        ({"groups": "x_005"}, "needs validation"),
        ({"segments": TRIPLES}, "goes with"),
        ({"validation": "CV", "segments": TRIPLES[1:]}, "each row once"),
        ({"validation": "CV", "segments": [*TRIPLES, [0]]}, "each row once"),
        ({"validation": "CV", "segments": [range(36)]}, "two segments"),
        ({"validation": "LOO", "groups": "batch"}, "no column 'batch'"),
    ],
)
def test_segments_that_make_no_sense(arguments, reason):
    with pytest.raises(RecipesError, match=reason):
        pcr("fat ~ .", ONE, **arguments)


@pytest.mark.parametrize("name", ["pcr", "plsr_grouped"])
def test_saving(name, tmp_path):
    (fit := fitted(name)).save(tmp_path / "fit.zip")
    load(tmp_path / "fit.zip").save(tmp_path / "again.zip")
    loaded = load(tmp_path / "again.zip")
    assert loaded.summary() == fit.summary()
    for verb in ("predict", "scores", "applicability"):
        assert getattr(loaded, verb)(BOTH).equals(getattr(fit, verb)(BOTH))
    assert loaded.jack_test(2).equals(fit.jack_test(2))
    assert loaded.select_ncomp("onesigma", outcome="fat") == fit.select_ncomp(
        "onesigma", outcome="fat"
    )
    for needs_rows in (loaded.scores, lambda: loaded.select_ncomp(outcome="fat")):
        with pytest.raises(ArgumentError, match="A saved fit"):
            needs_rows()


def test_plots_draw_the_scores_and_loadings():
    fit = fitted("plsr")
    axes = fit.scoreplot((1, 3), data=BOTH, color="water").axes[0]
    np.testing.assert_allclose(axes.collections[0].get_offsets(), fit.scores().iloc[:, [0, 2]])
    axes.clear()
    assert fit.loadingplot(2, ax=axes) is axes.figure
    np.testing.assert_allclose(axes.lines[0].get_ydata(), fit.loadings()["Comp2"])


@pytest.mark.parametrize("left", ["fat", "cbind(water, fat)"])
def test_the_variance_that_wide_components_explain(left):
    data = load_dataset("meats")[:40].drop(columns=["protein", *["water"] * (left == "fat")])
    x, y = (each - each.mean() for each in (data.filter(like="x_"), data.filter(regex="^[wf]")))
    x, y, shares = x.to_numpy(), y.to_numpy(), []
    total = (x**2).sum()
    for _ in range(8):
        score = x @ np.linalg.svd(x.T @ y, full_matrices=False)[0][:, 0]
        x = x - np.outer(score, score @ x) / (score @ score)
        shares.append(100 * (x**2).sum() / total)
    found = plsr(f"{left} ~ .", data, ncomp=8).explained_variance()["X"]
    np.testing.assert_allclose(100 - found, shares, rtol=1e-6)
