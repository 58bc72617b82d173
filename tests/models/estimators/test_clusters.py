import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from support import assert_matches_r, reference

from recipes_py import *

R = reference("clusters")
DATA = pd.DataFrame(R["data"]).set_axis([f"row{at}" for at in range(90)])
OLD, NEW = DATA[:70], DATA[70:]
ALL = cluster_metric_set(silhouette_avg, sse_ratio, sse_total, sse_within_total)
SPECS = [
    k_means(num_clusters=3).set_args(seed=1),
    hier_clust(num_clusters=3, linkage_method="average"),
]


def numbers(column):
    return (column.cat.codes + 1).tolist()


def scaled(data=DATA):
    return recipe("~ .", data=data).step_normalize(all_predictors())


def clusters(*counts):
    return pd.DataFrame({"num_clusters": counts})


@pytest.mark.parametrize("method", R["trees"])
def test_trees_match_r(method, tmp_path):
    case, fit = (
        R["trees"][method],
        hier_clust(num_clusters=4, linkage_method=method).fit("~ .", OLD),
    )
    np.testing.assert_allclose(fit.extract_fit_engine().tree.merges[:, 2], case["height"])
    assigned = fit.extract_cluster_assignment()
    assert assigned.index.equals(OLD.index)
    assert numbers(assigned[".cluster"]) == case["labels"]
    if case["at_150"]:
        assert numbers(fit.extract_cluster_assignment(cut_height=150)[".cluster"]) == case["at_150"]
    np.testing.assert_allclose(fit.extract_centroids()[list(OLD)], case["centres"])
    np.testing.assert_allclose(fit.sse_within()["wss"], case["wss"], atol=1e-8)
    widths, within = fit.silhouette(), sum(case["wss"])
    assert numbers(widths["neighbor"]) == case["neighbor"]
    np.testing.assert_allclose(widths["sil_width"], case["sil_width"])
    expected = [np.mean(case["sil_width"]), within / R["total"][0], R["total"][0], within]
    np.testing.assert_allclose(ALL(fit)[".estimate"], expected)
    assert numbers(fit.predict(NEW)[".pred_cluster"]) == case["predicted"]

    workflow("~ .", hier_clust(num_clusters=4, linkage_method=method)).fit(OLD).save(tmp_path / "f")
    loaded = load(tmp_path / "f")
    assert numbers(loaded.predict(NEW)[".pred_cluster"]) == case["predicted"]
    assert loaded.sse_ratio().equals(fit.sse_ratio())
    by_centres = method in ("ward.D", "ward.D2", "median", "centroid")
    assert (loaded.extract_fit_engine().members is None) == by_centres
    for needs_rows in (loaded.extract_cluster_assignment, loaded.silhouette, loaded.autoplot):
        with pytest.raises(ArgumentError, match="a saved fit"):
            needs_rows()


def test_a_tree_can_be_cut_after_fitting(tmp_path):
    fit, case = workflow("~ .", hier_clust()).fit(OLD), R["trees"]["complete"]
    fit.save(tmp_path / "tree")
    for each in (fit, fit.extract_fit_parsnip(), load(tmp_path / "tree")):
        assert numbers(each.predict(NEW, num_clusters=4)[".pred_cluster"]) == case["predicted"]
        assert numbers(each.augment(NEW, num_clusters=4)[".pred_cluster"]) == case["predicted"]
        assert each.extract_centroids("C", num_clusters=2)[".cluster"].tolist() == ["C1", "C2"]
        with pytest.raises(ArgumentError, match="not cut"):
            each.predict(NEW)
    assert "uncut" in repr(fit) + fit._repr_html_()


def test_silhouettes_take_other_distances():
    fit = hier_clust(num_clusters=2).fit("~ x", pd.DataFrame({"x": [0, 1, 10]}))
    widths = fit.silhouette(dists=pdist([[0], [3], [4]]))["sil_width"]
    np.testing.assert_allclose(widths, [1 / 4, -2 / 3, 0])
    assert np.isnan(fit.silhouette_avg(num_clusters=1)[".estimate"][0])
    with pytest.raises(ArgumentError, match="between the 3 rows"):
        fit.silhouette_avg(dists=np.ones((2, 2)))


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.model)
def test_frequencies_are_repeated_rows(spec):
    counted = DATA.assign(n=np.arange(90) % 3)
    repeated = DATA.loc[DATA.index.repeat(counted["n"])]
    weighted = workflow(scaled(counted), spec).add_case_weights(frequency_weights("n")).fit(counted)
    plain = workflow(scaled(), spec).fit(repeated)
    once = plain.extract_cluster_assignment()[~repeated.index.duplicated()]
    assert weighted.extract_cluster_assignment().equals(once)
    pd.testing.assert_frame_equal(ALL(weighted), ALL(plain))
    pd.testing.assert_frame_equal(
        ALL(weighted, counted, case_weights=frequency_weights("n")), ALL(plain, repeated)
    )
    ours = weighted.sse_within(counted, case_weights=frequency_weights("n"))
    pd.testing.assert_frame_equal(ours, plain.sse_within(repeated))


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.model)
def test_rows_without_a_cluster_are_left_out(spec):
    gappy = DATA.assign(Hits=DATA["Hits"].mask(DATA.index == "row1"))
    with pytest.warns(RecipesWarning, match="dropped 1 of 90"):
        fit = workflow(recipe("~ .", data=gappy), spec).fit(gappy)
    assert fit.extract_cluster_assignment().index.equals(gappy.dropna().index)
    with pytest.warns(MissingResultWarning):
        assert sse_ratio(fit, gappy).equals(fit.sse_ratio(gappy.dropna()))


def test_tuning_matches_r():
    flow = workflow(scaled(), k_means(num_clusters=tune()).set_args(nstart=200, seed=1))
    folds = vfold_cv(DATA, v=3, seed=2)
    results = flow.tune_cluster(folds, grid=clusters(1, 2, 3), metrics=ALL, save_pred=True)
    assert_matches_r(results.collect_metrics()[list(R["tuned"])], R["tuned"])
    assert results.select_best()["num_clusters"] == 2
    assert len(results.show_best()) == 2
    assert len(results.autoplot().axes) == 4
    plt.close()
    kept = results.collect_predictions(parameters={"num_clusters": 3})
    assert list(kept) == [".pred_cluster", "id", ".row", "num_clusters", ".config"]
    alone = flow.finalize_workflow({"num_clusters": 3}).fit(folds[0].analysis())
    expected = alone.predict(folds[0].assessment())[".pred_cluster"]
    assert kept[".pred_cluster"][:30].tolist() == expected.tolist()


@pytest.mark.parametrize(
    "model",
    [k_means(num_clusters=tune()).set_args(seed=1, nstart=1), hier_clust(num_clusters=tune())],
)
def test_sharing_work_changes_no_score(model):
    data = DATA.assign(n=1 + np.arange(90) % 3)
    flow = workflow(scaled(data).step_pca(all_predictors(), num_comp=tune()), model)
    flow, folds = flow.add_case_weights(frequency_weights("n")), vfold_cv(data, v=2, seed=1)
    grid = clusters(2, 4).merge(pd.DataFrame({"num_comp": [1, 3]}), "cross")
    shared, plain = (
        flow.tune_cluster(folds, grid=grid, metrics=ALL, reuse=reuse).collect_metrics(False)
        for reuse in (True, False)
    )
    pd.testing.assert_frame_equal(shared, plain)
    fit = flow.finalize_workflow(shared[:1]).fit(folds[0].analysis())
    alone = ALL(fit, folds[0].assessment(), case_weights=frequency_weights("n"))
    np.testing.assert_allclose(shared[".estimate"][:4], alone[".estimate"])


def test_single_rows_are_pooled():
    data = pd.DataFrame({"x": [0.0, 2, 10, 12]})
    flow = workflow("~ x", hier_clust(num_clusters=tune()))
    table = flow.tune_cluster(loo_cv(data), grid=clusters(2)).collect_metrics()
    np.testing.assert_allclose(table["mean"], [104 * 16 / 9, 16])
    with pytest.raises(InputError, match="one each"):
        flow.tune_cluster(loo_cv(data), grid=clusters(2), metrics=ALL)


def test_the_dendrogram_has_every_merge_and_leaf():
    fit = hier_clust(cut_height=5).fit("~ x", pd.DataFrame({"x": [0, 10, 1]}, list("abc")))
    figure, axes = plt.subplots()
    assert fit.extract_fit_engine().plot(ax=axes) is figure
    assert [each.get_text() for each in axes.get_xticklabels()] == ["b", "a", "c"]
    assert [link[1, 1] for link in axes.collections[0].get_segments()] == [1, 10]
    assert fit.autoplot().axes[0].lines[0].get_ydata()[0] == 5
    plt.close("all")


def test_what_cannot_be_done_is_refused():
    many = pd.DataFrame({"x": np.arange(50_001.0)})
    small = hier_clust(num_clusters=2).fit("~ x", many[:4])
    triangle = pd.DataFrame({"x": [0, 1, 0.5], "y": [0, 0, 0.9]})
    folds = vfold_cv(DATA, v=2, seed=1)
    for call, message in [
        (lambda: hier_clust().fit("~ x", many), "at most 20,000"),
        (lambda: small.silhouette_avg(many), "at most 50,000"),
        (lambda: hier_clust(num_clusters=2, cut_height=1).fit("~ .", OLD), "not both"),
        (lambda: hier_clust(linkage_method="ward"), "ward.D2"),
        (lambda: small.extract_centroids(num_clusters=5), "5 clusters from 4 distinct rows"),
        (lambda: small.sse_total(clusters=2), "does not use 'clusters'"),
        (
            lambda: hier_clust(cut_height=0.9, linkage_method="centroid").fit("~ .", triangle),
            "back down",
        ),
        (
            lambda: hier_clust().fit("~ Hits", OLD, case_weights=importance_weights("Walks")),
            "cannot use importance",
        ),
        (lambda: linear_reg().fit("Hits ~ .", OLD).extract_centroids(), "makes no clusters"),
        (lambda: workflow("Hits ~ .", linear_reg()).tune_cluster(folds), "tune_grid"),
        (
            lambda: workflow("~ .", SPECS[0]).fit_resamples(folds, metrics=rmse),
            "cluster_metric_set",
        ),
        (lambda: cluster_metric_set(rmse), "cluster metrics"),
        (lambda: sse_total(hier_clust()), "a fitted cluster model"),
    ]:
        with pytest.raises(RecipesError, match=message):
            call()
