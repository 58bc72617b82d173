import datetime as dt
import gzip
import hashlib
import io
import json
import os
import pickle
import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from saved_cases import (
    DATA,
    MODELS,
    OTHERS,
    TRUSTED,
    as_json,
    made,
    results_of,
    rows_in,
    tags_and_fields,
)
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer
from step_cases import CASES, doubled
from support import assert_matches_r, pcr_workflow, quiet, simulated

from recipes_py import *
from recipes_py.numerics.trees.plain import TreeNodes
from recipes_py.storage.archive import VERSION

HERE = Path(__file__).parent
RECORDED = {
    (folder.name, name): recorded
    for folder in sorted(HERE.glob("format_*"))
    for name, recorded in json.loads(
        gzip.decompress((folder / "results.json.gz").read_bytes())
    ).items()
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.zip"


@pytest.fixture
def saved(path, hitters):
    pcr_workflow("Salary ~ .", hitters, num_comp=3).fit(hitters).save(path)
    return path


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def arrays_in(value):
    if isinstance(value, np.ndarray):
        return [value]
    # A tree's arrays are looked up, never multiplied.
    if attrs.has(type(value)) and not isinstance(value, TreeNodes):
        kept = [field for field in attrs.fields(type(value)) if field.metadata.get("saved", True)]
        value = [getattr(value, field.name) for field in kept]
    parts = value.values() if isinstance(value, dict) else value
    return (
        [a for part in parts for a in arrays_in(part)]
        if isinstance(value, dict | list | tuple)
        else []
    )


def rewrite(path, parts, *, sign=False):
    if sign:
        header = json.loads(parts.pop("header.json"))
        header["sha256"] = {name: hashlib.sha256(part).hexdigest() for name, part in parts.items()}
        parts["header.json"] = json.dumps(header).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)


@pytest.mark.parametrize("name", [*CASES, *MODELS])
def test_results_after_loading_are_the_same_to_the_bit(name, path):
    with quiet():
        (before := made(name)).save(path)
        # A strided view would come back packed, and the last bits of a product depend on that.
        assert all(each.flags.forc for each in arrays_in(before))
        for after in (load(path, trusted=TRUSTED), pickle.loads(pickle.dumps(before))):
            assert repr(after) == repr(before)
            for rows in (DATA, DATA[:1]):
                pair = results_of(after, rows), results_of(before, rows)
                pd.testing.assert_frame_equal(*pair, check_exact=True)


@pytest.mark.parametrize("shape", [(300, 40), (20, 200)])
@pytest.mark.parametrize("step", ["step_pca", "step_pls"])
def test_large_products_are_the_same_to_the_bit(shape, step, path):
    data = simulated(*shape)
    steps = getattr(recipe("y ~ .", data=data), step)(all_predictors(), num_comp=9)
    (fit := workflow(steps, linear_reg()).fit(data)).save(path)
    for rows in (data, data[:1]):
        type = "pred_int" if step == "step_pca" else "numeric"
        assert load(path).predict(rows, type).equals(fit.predict(rows, type))
    assert load(path).summary() == fit.summary()
    assert load(path).original_coefficients().equals(fit.original_coefficients())


def test_every_step_and_engine_has_a_fixture():
    assert set(RECORDED) >= {(f"format_{VERSION}", name) for name in (*CASES, *MODELS, *OTHERS)}


def test_the_tags_and_their_fields_are_those_of_the_format():
    """A new tag is added to the list. Any other change needs a new format, with a migration."""
    listed = json.loads((HERE / f"format_{VERSION}" / "tags.json").read_text(encoding="utf-8"))
    assert tags_and_fields() == listed


def test_a_read_only_file_is_not_replaced(saved):
    before = saved.read_bytes()
    saved.chmod(0o444)
    with pytest.raises(StorageError, match="read-only"):
        made("lm").save(saved)
    assert saved.read_bytes() == before


@pytest.mark.parametrize(("folder", "name"), RECORDED)
def test_a_file_of_every_format_opens(folder, name):
    file, recorded = HERE / folder / f"{name}.zip", RECORDED[folder, name]
    needs_estimator = b'{"estimator":["' in parts_of(file)["object.json"]
    if needs_estimator and Version(sklearn.__version__) < Version(recorded["sklearn"]):
        pytest.skip("scikit-learn does not open the objects of its later versions")
    with quiet():
        loaded = load(file, trusted=TRUSTED)
        results = as_json(results_of(loaded, rows_in(HERE / folder)))
    assert_matches_r(pd.DataFrame(results), recorded["gives"], rtol=1e-10, atol=1e-12)
    assert repr(loaded)


@pytest.mark.parametrize("name", [name for name in MODELS if not name.startswith(("svm", "near"))])
def test_a_file_holds_no_training_rows(name, path):
    outcome, spec = MODELS[name]
    data = pd.concat([DATA] * 23, ignore_index=True).assign(z=np.arange(45 * 23) + 0.5)
    with quiet():
        workflow(f"{outcome} ~ z + x_1", spec).fit(data).save(path)
    parts = parts_of(path)
    for inner in [part for name, part in parts.items() if name.endswith(".skops")]:
        parts |= parts_of(io.BytesIO(inner))
    shapes = [np.load(io.BytesIO(p)).shape for name, p in parts.items() if name.endswith(".npy")]
    assert not {len(data), data["gappy_0"].count()} & {size for shape in shapes for size in shape}


def test_what_needs_the_rows_says_so_after_loading(path):
    made("glm").save(path)
    assert load(path).summary() == made("glm").summary()
    with pytest.raises(ArgumentError, match="does not hold"):
        load(path).tidy(conf_int=True)
    with pytest.raises(ArgumentError, match="no training rows"):
        load(path).extract_recipe().bake()


@pytest.mark.parametrize(
    "levels",
    [
        pd.interval_range(0, 1.5, periods=3),
        pd.date_range("2020-01-01", periods=3, tz="Europe/Paris"),
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.to_timedelta([1, 2, 3], "h"),
        [dt.date(2020, 1, day) for day in (1, 2, 3)],
        [Decimal("0.1"), Decimal(2), Decimal(3)],
        [1.5, np.inf, 2**70],
        [("a", 1), ("a", 2), ("b", 1)],
        ["__import__('os')", "\u65e5\u672c", '{"import": "os.system"}'],
    ],
    ids=lambda levels: type(levels[0]).__name__,
)
def test_levels_of_any_kind(levels, path):
    data = pd.DataFrame({7: pd.Series(list(levels) * 2).astype("category")})
    (prepped := recipe("~ .", data=data).step_dummy(7).prep()).save(path)
    pd.testing.assert_frame_equal(load(path).bake(data), prepped.bake(data))


@attrs.frozen(kw_only=True, eq=False)
class FittedHalve(FittedStep):
    halves: np.ndarray

    def bake(self, x):
        return x - self.halves


@attrs.frozen(kw_only=True)
class StepHalve(Step):
    def prep(self, x, context):
        return FittedHalve(columns=tuple(x), halves=x.max().to_numpy() / 2)


def test_a_users_code_is_loaded_only_if_trusted(path):
    steps = recipe("y ~ z", data=DATA).add_step(StepHalve(terms="z")).step_mutate(twice=doubled)
    (prepped := steps.prep()).save(path)
    with pytest.raises(
        StorageError, match=r"trusted=\[.*step_cases.doubled.*FittedHalve.*StepHalve"
    ):
        load(path)
    with pytest.raises(StorageError, match=r"trusted=\['step_cases.doubled'\]"):
        load(path, trusted=[StepHalve, FittedHalve])
    loaded = load(path, trusted=[StepHalve, FittedHalve, "step_cases.doubled"])
    assert loaded.bake(DATA).equals(prepped.bake(DATA))


def test_a_function_inside_an_estimator_needs_trust_too(path):
    inside = FunctionTransformer(doubled)
    recipe("y ~ z", data=DATA).step_sklearn("z", transformer=inside).prep().save(path)
    with pytest.raises(StorageError, match="step_cases.doubled"):
        load(path)
    assert load(path, trusted=[doubled]).bake(DATA).shape == (45, 2)


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        (lambda r: r.step_mutate(twice=lambda d: 2 * d["z"]), "step_mutate"),
        (lambda r: r.step_center(where(lambda column: True)), "step_center"),
        (
            lambda r: r.step_sklearn("z", transformer=FunctionTransformer(lambda x: x)),
            "step_sklearn",
        ),
    ],
)
def test_a_lambda_is_refused_and_the_old_file_stays(saved, steps, named):
    old = saved.read_bytes()
    with pytest.raises(StorageError, match=f"{named}.*a lambda cannot be saved"):
        steps(recipe("y ~ z", data=DATA)).prep().save(saved)
    assert saved.read_bytes() == old


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    old = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        made("lm").save(saved)
    assert saved.read_bytes() == old
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has other permissions")
def test_saving_again_keeps_a_files_permissions(saved):
    saved.chmod(0o600)
    made("lm").save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600


def test_any_damage_is_a_clear_error_or_harmless(saved, hitters):
    whole, expected = saved.read_bytes(), load(saved).predict(hitters)
    random, refused = np.random.default_rng(0), 0
    for at in random.integers(len(whole), size=150).tolist():
        saved.write_bytes(whole[:at])
        with pytest.raises(StorageError, match="truncated or damaged"):
            load(saved)
        saved.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert load(saved).predict(hitters).equals(expected)
        except StorageError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: {"object.json": p["object.json"].replace(b"Hits", b"Runs")}, "altered"),
        (lambda p: {"extra.py": b""}, "altered"),
        (
            lambda p: {"header.json": p["header.json"].replace(b": 4,", b": 5,")},
            "version 5.*Upgrade",
        ),
        (lambda p: {"header.json": b"[]"}, "not one that save"),
        (lambda p: {"object.json": bytes(2**28 + 2**22)}, "too large"),
    ],
)
def test_a_changed_file_is_refused(saved, change, message):
    rewrite(saved, parts_of(saved) | change(parts_of(saved)))
    with pytest.raises(StorageError, match=message):
        load(saved)


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({"import": "this"}, "code outside"),
        ({"object": "this.Class", "fields": {}}, "code outside"),
        ({"object": "recipes_py.storage.archive.Path", "fields": {}}, "code outside"),
        ({"tag": "selector.named", "fields": {}}, "other fields"),
        ({"array": "objects.npy"}, "make no sense"),
        ([1, 2], "neither a workflow nor a recipe"),
    ],
)
def test_a_file_with_right_checksums_still_runs_no_code(saved, tree, message):
    np.save(pickled := io.BytesIO(), np.array([Path()]), allow_pickle=True)
    parts = {"object.json": json.dumps(tree).encode(), "objects.npy": pickled.getvalue()}
    rewrite(saved, parts_of(saved) | parts, sign=True)
    with pytest.raises(StorageError, match=message):
        load(saved)
    assert "this" not in sys.modules


def test_a_tree_with_a_stray_link_is_refused(path):
    fit = made("decision_tree_regression")
    fit.extract_fit_engine().tree_.children_left[0] = 10**6
    fit.save(path)
    with pytest.raises(StorageError, match="links lead nowhere"):
        load(path)


@pytest.mark.parametrize("outcome", ["body_mass_g", "sex", "island"])
@pytest.mark.parametrize(
    "spec",
    [
        decision_tree(cost_complexity=0.001),
        rand_forest(trees=20).set_args(seed=1),
        boost_tree(trees=40, stop_iter=2, sample_size=0.7).set_engine(
            "sklearn", validation=0.3, seed=1
        ),
    ],
    ids=lambda spec: spec.model,
)
def test_trees_outlast_the_scikit_learn_that_grew_them(spec, outcome, path, monkeypatch):
    data = load_dataset("penguins").dropna()
    mode = "regression" if outcome == "body_mass_g" else "classification"
    (fit := workflow(f"{outcome} ~ .", spec.set_mode(mode)).fit(data[::2])).save(path)
    assert type(load(path).extract_fit_engine()) is type(fit.extract_fit_engine())
    monkeypatch.setattr(sklearn, "__version__", "99.0")
    load(path).save(path)
    later = load(path)
    pd.testing.assert_frame_equal(later.augment(data), fit.augment(data), rtol=1e-12, atol=0)
    pd.testing.assert_frame_equal(later.vi(), fit.vi())
    with pytest.raises(ArgumentError, match="another version of scikit-learn"):
        later.extract_fit_engine()


def test_other_estimators_name_the_scikit_learn_that_they_need(path, monkeypatch):
    made("sklearn_model").save(path)
    versions = f"scikit-learn {sklearn.__version__}, and this is 99.0"
    monkeypatch.setattr(sklearn, "__version__", "99.0")
    with pytest.warns(RecipesWarning, match=versions):
        load(path)
    monkeypatch.setattr(Ridge, "__setstate__", lambda self: None)
    with pytest.raises(StorageError, match=versions):
        load(path)


def test_only_estimators_need_skops(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "skops.io", None)
    made("lm").save(path)
    assert isinstance(load(path), FittedWorkflow)
    with pytest.raises(ImportError, match="pip install skops"):
        made("sklearn_model").save(path)
