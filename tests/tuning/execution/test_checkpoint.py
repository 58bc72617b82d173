import errno
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from recipes_py import *
from recipes_py import rng
from recipes_py.errors import ArgumentError, RecipesWarning, StorageError
from recipes_py.storage.fingerprints import fingerprint
from recipes_py.tuning.record import FoldResult

DRAWS = np.random.default_rng(1).normal(size=(80, 5))
DATA = pd.DataFrame(DRAWS, columns=list("abcde")).assign(y=DRAWS @ np.arange(5.0) + DRAWS[::-1, 0])
FOLDS = vfold_cv(DATA, v=5, seed=1)
PCR = workflow(recipe("y ~ .", data=DATA).step_pca(all_predictors(), num_comp=tune()), linear_reg())
FOREST = workflow("y ~ .", rand_forest(mode="regression", trees=3, min_n=tune()))
SIZES = pd.DataFrame({"min_n": [2, 5, 9, 20]})
NESTED = nested_cv(
    DATA, outside=lambda d: vfold_cv(d, v=2, seed=1), inside=lambda d: vfold_cv(d, v=2, seed=2)
)
SET = workflow_set({"all": "y ~ .", "two": "y ~ a + b"}, {"rf": FOREST.extract_spec_parsnip()})
SEARCHES = {
    "merged": lambda **o: PCR.tune_grid(FOLDS, grid=4, **o),
    "plain": lambda **o: PCR.tune_grid(FOLDS, grid=4, reuse=False, **o),
    "pooled": lambda **o: PCR.tune_grid(loo_cv(DATA[:12], seed=1), grid=3, **o),
    "grid": lambda **o: FOREST.tune_grid(FOLDS, grid=SIZES, **o),
    "resamples": lambda **o: FOREST.finalize_workflow({"min_n": 2}).fit_resamples(FOLDS, **o),
    "race": lambda **o: FOREST.tune_race_anova(FOLDS, grid=SIZES, **o),
    "bayes": lambda **o: FOREST.tune_bayes(FOLDS, initial=2, iter=2, **o),
    "nested": lambda **o: FOREST.tune_nested(NESTED, grid=SIZES[:2], **o),
    "set": lambda **o: SET.workflow_map(resamples=FOLDS, grid=SIZES[:1], **o),
}


class Fits:
    """Counts the candidates that are scored, and can interrupt a run after so many."""

    def __init__(self, monkeypatch):
        self.count, self.stop, score = 0, None, FoldResult.score

        def counting(result, members, *rest):
            if self.stop is not None and self.count >= self.stop:
                raise KeyboardInterrupt
            self.count += len(members)
            score(result, members, *rest)

        monkeypatch.setattr(FoldResult, "score", counting)

    def of(self, run, stop=None):
        self.count, self.stop = 0, stop
        if stop is None:
            return run(), self.count
        with pytest.raises(KeyboardInterrupt):
            run()
        return None, self.count


@pytest.fixture
def fits(monkeypatch):
    return Fits(monkeypatch)


def assert_same(ours, theirs):
    assert_frame_equal(ours.collect_metrics(False), theirs.collect_metrics(False), check_exact=True)
    assert_frame_equal(ours.collect_notes(), theirs.collect_notes())


@pytest.mark.parametrize("search", SEARCHES)
def test_an_interrupted_search_repeats_only_what_it_had_not_finished(search, fits, tmp_path):
    def run(**options):
        return SEARCHES[search](seed=3, save_pred=True, **options)

    unbroken, total = fits.of(run)
    _, done = fits.of(lambda: run(checkpoint=tmp_path), stop=int(0.65 * total))
    resumed, rest = fits.of(lambda: run(checkpoint=tmp_path))
    assert 0 < done < total == done + rest
    assert_same(resumed, unbroken)
    assert_frame_equal(resumed.collect_predictions(), unbroken.collect_predictions())
    assert fits.of(lambda: run(checkpoint=tmp_path))[1] == 0


@pytest.mark.parametrize("search", ["grid", "set"])
@pytest.mark.parametrize("seeded", [False, True])
def test_a_call_without_a_seed_goes_on_too(search, seeded, fits, tmp_path, monkeypatch):
    monkeypatch.setattr(rng, "_shared", rng.Stream(1 if seeded else None))
    _, done = fits.of(lambda: SEARCHES[search](checkpoint=tmp_path), stop=7)
    _, rest = fits.of(lambda: SEARCHES[search](checkpoint=tmp_path))
    assert done + rest == fits.of(SEARCHES[search])[1]


def test_a_larger_grid_reuses_what_is_there(fits, tmp_path):
    FOREST.tune_grid(FOLDS, grid=SIZES[1:3], seed=1, checkpoint=tmp_path)
    larger, count = fits.of(lambda: SEARCHES["grid"](seed=1, checkpoint=tmp_path))
    assert count == 10
    assert "10 of the 20 fits came from the checkpoint." in larger.explain()
    assert_same(larger, SEARCHES["grid"](seed=1))


def shifted(by):
    return recipe("y ~ .", data=DATA).step_mutate(f=lambda d: (d.a + by) ** 2)


def tree(steps=None, data=DATA, folds=1, trees=2, weights=None, **options):
    flow = workflow(steps or shifted(1), rand_forest(mode="regression", trees=trees))
    flow = flow.add_case_weights(weights) if weights else flow
    return flow.fit_resamples(vfold_cv(data, v=2, seed=folds), **{"seed": 1, **options})


@pytest.mark.parametrize(
    "change",
    [
        {"data": DATA.assign(b=DATA.b.mask(DATA.index == 41, 0.5))},
        {"data": DATA[::-1]},
        {"folds": 2},
        {"trees": 3},
        {"seed": 2},
        {"steps": shifted(2)},
        {"steps": recipe("y ~ .", data=DATA).step_mutate(f=lambda d: (d.a + 1) ** 3)},
        {"steps": shifted(1).update_role("e", new_role="id")},
        {"metrics": metric_set(mae)},
        {"save_pred": True},
    ],
)
def test_nothing_is_reused_once_anything_has_changed(change, fits, tmp_path):
    tree(checkpoint=tmp_path)
    assert fits.of(lambda: tree(checkpoint=tmp_path))[1] == 0
    changed, count = fits.of(lambda: tree(checkpoint=tmp_path, **change))
    assert count == 2
    assert_same(changed, tree(**change))


def test_frames_differ_by_their_types_and_the_order_of_their_levels():
    columns = [
        [1, 2],
        [1.0, 2.0],
        ["1", "2"],
        np.array([1, "2"], object),
        np.array(["1", 2], object),
        pd.Categorical(["1", "2"]),
        pd.Categorical(["1", "2"], ["2", "1"]),
        pd.Categorical(["1", "2"], ordered=True),
        pd.to_datetime([1, 2]),
        pd.to_datetime([1, 2], utc=True),
    ]
    assert len({fingerprint(pd.DataFrame({"x": each})) for each in columns}) == len(columns)


def test_a_torn_piece_is_made_again(fits, tmp_path):
    first = SEARCHES["grid"](seed=1, checkpoint=tmp_path)
    pieces = sorted(tmp_path.glob("*/*.piece"))
    pieces[0].write_bytes(pieces[0].read_bytes()[:-40])
    pieces[1].write_bytes(b"")
    pieces[2].write_bytes(pieces[-1].read_bytes())
    again, count = fits.of(lambda: SEARCHES["grid"](seed=1, checkpoint=tmp_path))
    assert count == 3
    assert_same(again, first)


def test_a_full_disk_stops_the_run_and_loses_nothing(fits, tmp_path, monkeypatch):
    room = iter(range(8))

    def sync(file):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(StorageError, match="No space left"):
            SEARCHES["grid"](seed=1, checkpoint=tmp_path)
    assert len(list(tmp_path.glob("*/*"))) == 8
    assert fits.of(lambda: SEARCHES["grid"](seed=1, checkpoint=tmp_path))[1] == 12


def test_two_runs_can_share_a_folder(fits, tmp_path):
    def run(_=None):
        return SEARCHES["grid"](seed=1, checkpoint=tmp_path)

    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(run, range(2)))
    third, count = fits.of(run)
    assert count == 0
    for each in (*both, third):
        assert_same(each, SEARCHES["grid"](seed=1))


def test_warnings_and_unscored_rows_come_back(tmp_path):
    folds = vfold_cv(DATA.assign(a=DATA.a.mask(DATA.index < 3)), v=3, seed=1)
    runs = []
    for _ in range(2):
        with pytest.warns(RecipesWarning) as given:
            runs.append(workflow("y ~ .", linear_reg()).fit_resamples(folds, checkpoint=tmp_path))
        runs.append([(each.category, str(each.message)) for each in given])
    assert_same(runs[0], runs[2])
    assert runs[1] == runs[3]


def test_another_process_goes_on_after_a_kill(tmp_path):
    script = """
        import os, sys
        from recipes_py import *
        from recipes_py.tuning.execution.checkpoint import Pieces

        keep, left = Pieces.keep, iter(range(int(sys.argv[2])))
        Pieces.keep = lambda *a: os._exit(9) if next(left, None) is None else keep(*a)
        iris = load_dataset("iris")
        steps = recipe("Petal.Width ~ .", data=iris).step_dummy(all_nominal())
        steps = steps.step_mutate(z=lambda d: d["Sepal.Width"].isin({3, 3.5}) * 1.0)
        flow = workflow(steps.step_pca(all_predictors(), num_comp=tune()), linear_reg())
        print(flow.tune_grid(vfold_cv(iris, seed=1), grid=3, checkpoint=sys.argv[1]).explain())
    """
    command = [sys.executable, "-c", textwrap.dedent(script), str(tmp_path)]
    assert subprocess.run([*command, "6"], check=False).returncode == 9
    assert b"18 of the 30 fits came from" in subprocess.check_output([*command, "4"])


def test_workers_write_their_own_pieces(fits, tmp_path):
    import joblib

    with joblib.parallel_config(backend="threading"):
        SEARCHES["grid"](seed=1, checkpoint=tmp_path, n_jobs=2)
    assert len(list(tmp_path.glob("*/*.piece"))) == 20


def test_the_checkpoint_must_be_a_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(ArgumentError, match="is a file"):
        SEARCHES["merged"](checkpoint=tmp_path / "file")
