"""These need the `umap` extra, which the `test` extra leaves out for its slow start."""

import doctest
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

import recipes_py
from recipes_py import *
from recipes_py.errors import collecting
from recipes_py.rng import Stream
from recipes_py.steps.components.umap import FittedUmap, StepUmap
from recipes_py.testing import assert_valid_step

needs_umap = pytest.mark.skipif(not find_spec("umap"), reason="umap-learn is not installed")
IRIS = load_dataset("iris").drop_duplicates()
TRAIN, NEW = IRIS[::2], IRIS[1::2]


def prepped(**options):
    return recipe("Species ~ .", TRAIN).step_umap(all_predictors(), **options).prep()


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "umap", None)
    with pytest.raises(MissingExtraError, match="pip install umap-learn"):
        prepped()
    assert list(prepped(num_comp=0).bake(NEW)) == list(IRIS)


def test_a_row_is_placed_among_its_neighbours():
    known = np.array([[0.0], [1], [2], [2], [50]])
    layout = np.array([[10.0], [20], [30], [50], [-99]])
    fitted = FittedUmap(
        columns=("x",), names=("u",), known=known, layout=layout, neighbors=4, metric="euclidean"
    )
    # From -1 the weights are 1, r, r^2 and r^2, which add up to log2(4) where r is a half.
    placed = fitted.bake(pd.DataFrame({"x": [1, 2, -1, np.nan]}))["u"]
    np.testing.assert_allclose(placed, [20, 40, (10 + 20 / 2 + 80 / 4) / 2, np.nan])


@needs_umap
def test_the_layout_is_umap_learns_and_new_rows_land_as_well_as_by_it():
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    ours = prepped(seed=1)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    from umap import UMAP

    train, new = (each.drop(columns="Species").to_numpy() for each in (TRAIN, NEW))
    with collecting(foreign=True):
        theirs = UMAP(
            min_dist=0.01, random_state=Stream(1).new_seed(), compatibility_layout=True
        ).fit(train)
        moved = theirs.transform(new)
    placed = ours.bake(NEW).filter(like="UMAP").to_numpy()
    np.testing.assert_allclose(ours.bake().filter(like="UMAP"), theirs.embedding_)
    assert trustworthiness(new, placed) > trustworthiness(new, moved) - 0.02
    classifier = KNeighborsClassifier().fit(theirs.embedding_, TRAIN["Species"])
    assert classifier.score(placed, NEW["Species"]) > 0.9


@needs_umap
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"outcome": "Species", "metric": "manhattan", "initial": "pca"},
        {"outcome": "Petal.Width", "metric": "cosine", "initial": "random", "num_comp": 3},
    ],
)
def test_it_conforms(options):
    step = StepUmap(terms=all_numeric_predictors(), epochs=20, **options)
    assert_valid_step(step, TRAIN, outcome="Species")


@needs_umap
def test_a_saved_step_bakes_without_the_extra(tmp_path, monkeypatch):
    (before := prepped(seed=1)).save(tmp_path / "umap.zip")
    monkeypatch.setitem(sys.modules, "umap", None)
    assert load(tmp_path / "umap.zip").bake(NEW).equals(before.bake(NEW))


@needs_umap
def test_its_example():
    text = StepUmap.__doc__.replace("# doctest: +SKIP", "")
    example = doctest.DocTestParser().get_doctest(text, vars(recipes_py).copy(), "umap", None, None)
    assert doctest.DocTestRunner(verbose=False).run(example)[:2] == (0, 2)
