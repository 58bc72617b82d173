"""Every plot of one panel draws on a user's axes, and a notebook shows a figure once."""

import matplotlib.pyplot as plt
import pytest

from recipes_py import *

IRIS = load_dataset("iris").set_axis(["y", "a", "b", "c", "kind"], axis=1)
FOLDS = vfold_cv(IRIS, v=3, seed=1)
PCA = recipe("y ~ a + b + c", data=IRIS).step_pca(all_predictors(), num_comp=tune())


def lasso():
    return workflow("y ~ .", linear_reg(penalty=0.01, engine="glmnet")).fit(IRIS)


def ranked(**options):
    both = workflow_set({"pca": PCA, "all": "y ~ ."}, [linear_reg()])
    return both.workflow_map(resamples=FOLDS, metrics=rmse).autoplot(**options)


PLOTS = {
    "tuning": lambda ax: linear_reg().tune_grid(PCA, FOLDS, metrics=rmse).autoplot(ax=ax),
    "ranking": lambda ax: ranked(ax=ax),
    "best": lambda ax: ranked(select_best=True, ax=ax),
    "path": lambda ax: lasso().autoplot(ax=ax),
    "vip": lambda ax: lasso().vip(ax=ax),
    "dependence": lambda ax: lasso().partial_dependence("kind", IRIS).autoplot(ax=ax),
    "validation": lambda ax: pcr("y ~ .", IRIS, validation="CV").validationplot(ax=ax),
    "dendrogram": lambda ax: hier_clust(num_clusters=2).fit("~ a + b", IRIS).autoplot(ax=ax),
    "loadings": lambda ax: prcomp(IRIS[["a", "b"]]).autoplot("loadings", components=(1,), ax=ax),
    **{
        t: lambda ax, t=t: prcomp(IRIS[["a", "b"]]).autoplot(t, ax=ax)
        for t in ("scree", "scores", "biplot")
    },
    **{
        t: lambda ax, t=t: lm("y ~ a", IRIS).autoplot(t, ax=ax)
        for t in ("residuals", "qq", "observed", "t_test")
    },
}


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_takes_axes(name):
    figure, (other, ax) = plt.subplots(1, 2)
    assert PLOTS[name](ax) is figure
    assert (ax.has_data(), other.has_data(), figure.legends, len(plt.get_fignums())) == (
        True,
        False,
        [],
        1,
    )


def test_several_panels_cannot():
    with pytest.raises(ArgumentError, match="2 panels"):
        linear_reg().tune_grid(PCA, FOLDS).autoplot(ax=plt.gca())


def test_the_path_names_the_terms_of_the_fit_and_keeps_them_inside(hitters):
    data = hitters.rename(columns={"Hits": "Hits in the whole of the last season"})
    fit = workflow("Salary ~ .", linear_reg(penalty=150, engine="glmnet")).fit(data)
    kept = fit.tidy()[1:].query("estimate != 0")["term"]
    figure = fit.autoplot(top=len(kept))
    figure.draw_without_rendering()
    (axes,) = figure.axes
    assert {each.get_text() for each in axes.texts} == set(kept)
    assert min(each.get_window_extent().x0 for each in axes.texts) > axes.get_window_extent().x0


def test_a_notebook_shows_each_figure_once(tmp_path, monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = [
        "from recipes_py import *; fit = lm('Sepal.Width ~ Petal.Width', load_dataset('iris'))",
        "fit.autoplot()",
        "figure = fit.autoplot()\nfigure.axes[0].set_title('Mine');",
        "fit.autoplot(); fit.autoplot('qq')",
        "1",
    ]
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(book, timeout=120).execute()
    shown = [sum("image/png" in out.get("data", {}) for out in cell.outputs) for cell in book.cells]
    assert shown == [0, 1, 1, 2, 0]
