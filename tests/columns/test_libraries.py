"""polars and pyarrow tables go in where a frame does, and come back as they went."""

import datetime as dt

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import counts, pcr_workflow, quiet

from recipes_py import *

KINDS = {"polars": (pl.from_pandas, pl.DataFrame), "pyarrow": (pa.Table.from_pandas, pa.Table)}


@pytest.mark.parametrize("library", KINDS)
def test_the_main_job(hitters, library):
    convert, kind = KINDS[library]
    frame = hitters.reset_index(drop=True)
    table, results = convert(frame), []
    for data, grid in ((frame, counts(1, 4)), (table, convert(counts(1, 4)))):
        results.append(
            pcr_workflow("Salary ~ .", data).tune_grid(vfold_cv(data, seed=1), grid=grid)
        )
    pd.testing.assert_frame_equal(*(each.collect_metrics() for each in results))

    fit = pcr_workflow("Salary ~ .", table, num_comp=2).fit(table)
    prepped, model = fit.extract_recipe(), lm("Salary ~ Hits + League", table)
    latent, pca = pcr("Salary ~ .", table), prcomp(convert(frame[["Hits", "Runs"]]))
    verbs = fit.predict, fit.augment, prepped.bake, model.predict, model.augment, latent.predict
    for verb in (*verbs, pca.predict, pca.augment):
        given = verb(table)
        assert isinstance(given, kind)
        pd.testing.assert_frame_equal(
            given.to_pandas(), verb(frame), check_dtype=False, check_column_type=False
        )
    assert isinstance(prepped.bake(), kind)
    assert rmse(fit.augment(table), "Salary", ".pred").equals(
        rmse(fit.augment(frame), "Salary", ".pred")
    )


def test_an_enum_keeps_the_order_of_its_levels():
    sizes = pl.Enum(["small", "large", "medium", "unused"])
    data = pl.DataFrame(
        {
            "size": pl.Series(["medium", "small", "large"], dtype=sizes),
            "met": pl.Series(["b", "C", "a"], dtype=pl.Categorical),
        }
    )
    baked = recipe("~ .", data=data).step_dummy(all_nominal()).prep().bake(data)
    assert baked.columns == ["size_large", "size_medium", "size_unused", "met_b", "met_C"]
    assert baked["size_medium"].to_list() == [1, 0, 0]
    added = recipe("~ .", data=data).step_novel("size").prep().bake(data)
    assert added.schema["size"] == pl.Enum([*sizes.categories, "new"])


def test_columns_that_no_step_changes_come_back_as_they_were():
    data = pl.DataFrame(
        {
            "id": [2**62 + 1, None, 3],
            "day": [dt.date(2020, 1, day) for day in (3, 1, 2)],
            "tags": [["a"], [], None],
            "x": pl.Series([1, None, 3], dtype=pl.Int8),
        }
    )
    steps = recipe(data).step_center("x")
    with quiet():
        assert steps.prep().bake(data).equals(data.with_columns(x=pl.Series([-1.0, None, 1.0])))
        assert steps.step_arrange("day").prep().bake(data)["id"].to_list() == [None, 3, 2**62 + 1]
        assert steps.prep().bake(data.clear()).shape == (0, 4)


def test_predicted_classes_are_an_enum_with_nulls(penguins):
    fit = workflow("sex ~ bill_depth_mm", logistic_reg()).fit(pl.from_pandas(penguins))
    with pytest.warns(MissingResultWarning):
        classes = fit.predict(pl.DataFrame({"bill_depth_mm": [13.0, np.nan]}))[".pred_class"]
    assert (classes.dtype, classes.to_list()) == (pl.Enum(["female", "male"]), ["female", None])


def test_what_cannot_be_a_frame_says_why():
    with pytest.raises(ArgumentTypeError, match=r"collect\(\)"):
        recipe("~ .", data=pl.LazyFrame({"a": [1]}))
    with pytest.raises(ArgumentTypeError, match=r"\.df\(\)"):
        recipe("~ .", data=duckdb.sql("select 1 as a"))
    if hasattr(pl, "Int128"):
        with pytest.raises(InputError, match="128-bit integers; cast 'a'"):
            recipe("~ .", data=pl.DataFrame({"a": [1]}, schema={"a": pl.Int128}))
    with pytest.raises(InputError, match="duplicate column name"):
        recipe("~ .", data=pa.table([[1], [2]], names=["a", "a"]))


@pytest.mark.parametrize("classes", [(False, True), (0, 1)])
def test_predicted_classes_in_polars_have_the_outcomes_type(classes):
    no, yes = classes
    table = pl.DataFrame({"x": [1.0, 2, 3, 4, 5, 6], "y": [no, no, yes, no, yes, yes]})
    new = pl.DataFrame({"x": [0.0, None, 9.0]})
    for fit in (workflow("y ~ x", logistic_reg()).fit(table), logistic_reg().fit("y ~ x", table)):
        with quiet():
            predicted = fit.augment(new)[".pred_class"]
        assert predicted.dtype == table["y"].dtype
        assert predicted.to_list() == [no, None, yes]


@pytest.mark.parametrize("library", KINDS)
def test_levels_of_mixed_types_come_back_as_text(library):
    table = KINDS[library][0](pd.DataFrame({"flag": [True, None, False]}))
    baked = recipe("~ .", data=table).step_unknown("flag").prep().bake()
    assert pl.DataFrame(baked)["flag"].to_list() == ["True", "unknown", "False"]


@pytest.mark.parametrize(
    "read",
    [
        lambda frame, path: pl.read_csv(path),
        lambda frame, path: duckdb.read_csv(str(path)).df(),
        lambda frame, path: pa.Table.from_pandas(frame),
    ],
    ids=["polars", "duckdb", "pyarrow"],
)
def test_a_saved_index_is_no_predictor(read, tmp_path):
    frame = pd.DataFrame({"x": [1.0, 3, 2, 5], "y": [1.0, 2, 3, 4]}, index=[2, 3, 5, 9])
    frame.to_csv(path := tmp_path / "saved.csv")
    data = read(frame, path)
    for fit in (workflow("y ~ .", linear_reg()).fit, lambda d: lm("y ~ .", d), prcomp):
        with pytest.raises(InputError, match="saved index"):
            fit(data)
    assert lm("y ~ x", data).tidy().equals(lm("y ~ x", frame).tidy())


def test_numbered_columns_are_names():
    data = pd.DataFrame({"column0": [1.0, 3, 2, 5], "column1": [1.0, 0, 0, 4], "y": range(4)})
    assert len(workflow("y ~ .", linear_reg()).fit(data).tidy()) == 3
