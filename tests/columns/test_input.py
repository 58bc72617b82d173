"""Bad input gets an error that names its cause, and other storage gives the same result."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import counts, pcr_workflow, quiet, simulated

from recipes_py import *


def main_job(data, outcome="Salary"):
    folds = vfold_cv(data, v=3, seed=1)
    return (
        pcr_workflow(f"{outcome} ~ .", data).tune_grid(folds, grid=counts(1, 3)).collect_metrics()
    )


def with_text(values):
    return simulated(rows=60).assign(g=np.resize(np.array(values, dtype=object), 60))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([str(k) for k in range(16)], "numbers read as text.*to_numeric"),
        ([*range(20), "see note"], "numbers read as text.*mend 'see note'"),
        (["1,5", "2,25"], "numbers read as text: '1,5'.*decimal=','"),
        (["1,200", "950"], "numbers read as text: '1,200'.*thousands="),
        (["1.200,5", "1 300"], "numbers read as text"),
        (["$5", "$10"], "numbers read as text"),
        (["5 €", "7 €"], "numbers read as text"),
        (["1", "2", "?"], r"mend '\?'.*na_values="),
        (["1", "-", "-", "."], "numbers read as text"),
        (["2024-01-31", "2024-02-01"], "dates read as text.*to_datetime"),
        (["31/01/2024", "1/2/24"], "dates read as text"),
        (["3 March 2024", "Jan 5, 2024", "05-Feb-24"], "dates read as text"),
        (["2024-01-31T10:00:00Z", "2024-01-31 10:00"], "dates read as text"),
        (["a", "A", "b"], "differ only by case or surrounding spaces: 'a', 'A'"),
        (["a", "a ", "b"], "differ only by case or surrounding spaces: 'a', 'a '"),
        ([f"id{k}" for k in range(55)], "looks like an identifier, with 55 distinct values"),
    ],
)
def test_text_that_is_not_categories(values, message):
    data = with_text(values)
    for run in (lambda: main_job(data, "y"), recipe("y ~ .", data=data).step_dummy("g").prep):
        with pytest.raises(
            InputError, match=f"step_dummy: column 'g'.*{message}.*role.*categorical"
        ):
            run()
    with quiet():
        recipe("y ~ .", data=data.astype({"g": "category"})).step_dummy("g").prep()
    recipe("y ~ .", data=data).update_role("g", new_role="id").step_dummy(
        all_nominal_predictors()
    ).prep()


@pytest.mark.parametrize(
    "values",
    [
        ["4", "6", "rotary"],
        ["18-24", "25-34"],
        ["1", "2", "3"],
        ["Jan", "Feb"],
        ["2024-01", "2024-02"],
        ["?", "a"],
    ],
)
def test_ordinary_levels(values):
    baked = recipe("~ g", data=with_text(values)).step_dummy("g").prep().bake()
    assert baked.shape[1] == len(values) - 1


def test_text_is_checked_on_the_whole_column_and_never_at_bake():
    # 88% distinct in all, but over 90% in some analysis sets.
    data = with_text([f"k{k}" for k in range(53)])
    with quiet():
        main_job(data, "y")
    prepped = recipe("~ g", data=with_text(["a", "b"])).step_novel("g").prep()
    assert prepped.bake(pd.DataFrame({"g": ["A", "1,5", "a"]}))["g"].tolist() == ["new", "new", "a"]


@pytest.mark.parametrize("steps", [lambda r: r, lambda r: r.step_normalize(all_predictors())])
@pytest.mark.parametrize("column", ["x0", "y"])
def test_misread_numbers_are_named_wherever_numbers_are_needed(steps, column):
    data = simulated().round(2).astype({column: str})
    data[column] = data[column].str.replace(".", ",")
    with pytest.raises(InputError, match=f"'{column}' holds numbers read as text"):
        workflow(steps(recipe("y ~ .", data=data)), linear_reg()).fit(data)


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda d: d.to_csv(), "'Unnamed: 0'.*index_col=0"),
        (lambda d: d.set_index(d.index.to_numpy(), append=True).to_csv(), r"index_col=\[0, 1\]"),
        (lambda d: d.assign(**{"": [1] + [None] * (len(d) - 1)}).to_csv(index=False), "stray sep"),
        (lambda d: d.to_csv(index=False, sep=";"), "sep=';'"),
        (lambda d: d.to_csv(index=False, sep=";", decimal=","), "sep=';'"),
        (lambda d: d.to_csv(index=False, sep="\t"), r"sep='\\t'"),
        (lambda d: "Salaries" + "," * 19 + "\n" + d.to_csv(index=False), "skiprows="),
        (lambda d: "Salaries\n" + d.to_csv(index=False), "skiprows="),
        (
            lambda d: d.rename(columns={"Salary": " salary"}).to_csv(index=False),
            "Did you mean '` salary`'",
        ),
    ],
)
def test_a_file_that_was_read_wrongly(hitters, save, message):
    with pytest.raises(InputError, match=message):
        main_job(pd.read_csv(io.StringIO(save(hitters))))


def test_an_unnamed_column_can_be_named_given_a_role_or_removed():
    data = simulated(columns=1).rename(columns={"x0": "Unnamed: 0"})
    dot = recipe("y ~ .", data=data)
    assert len(recipe("y ~ `Unnamed: 0`", data=data).prep().summary()) == 2
    assert len(dot.update_role("Unnamed: 0", new_role="id").prep().summary()) == 2
    assert len(dot.step_rm("Unnamed: 0").prep().summary()) == 1
    with pytest.raises(InputError, match="index_col=0"):
        dot.prep()


def spoiled(value):
    data = simulated()
    data.loc[[3, 7], "x1"] = value
    return data


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            spoiled(np.nan),
            r"step_pca: cannot take missing values, and found 2 in 'x1'.*step_impute",
        ),
        (spoiled(np.inf), r"step_normalize: cannot take infinite values, and found 2 in 'x1'"),
        (spoiled(1e200), "too large or too small"),
        (simulated().assign(x1=np.nan), "step_normalize: found 60 missing values in 'x1'.*step_rm"),
        (simulated().assign(y=np.inf), "linear_reg: cannot take infinite values.*'y'"),
        (simulated().assign(y=np.nan), "no rows are left"),
        (simulated().assign(y=["a", "b"] * 30), "numeric outcome"),
        (simulated().assign(x1=pd.Timestamp("2020-01-01")), "dates in 'x1'"),
        (simulated().head(0), "no rows"),
        (simulated().rename(columns={"x1": "x0"}), "1 duplicate column name: 'x0'"),
        (simulated().rename(columns={"x1": 1, "x2": "1"}), "duplicate column names"),
    ],
)
def test_values_that_cannot_be_fitted(data, message):
    before = data.copy()
    with pytest.raises(InputError, match=message):
        pcr_workflow("y ~ .", data, num_comp=2).fit(data)
    pd.testing.assert_frame_equal(data, before)


@pytest.mark.parametrize("reuse", [True, False])
def test_an_input_error_in_one_fold_stops_the_run(reuse):
    data = spoiled(np.nan)
    with pytest.raises(InputError, match="step_pca: cannot take missing values"):
        pcr_workflow("y ~ .", data).tune_grid(vfold_cv(data, seed=1), grid=counts(1), reuse=reuse)


def test_unusable_new_rows_get_missing_results_and_one_warning(hitters):
    fit = pcr_workflow("Salary ~ .", hitters, num_comp=3).fit(hitters)
    new = hitters.head(4).astype({"Hits": float}).assign(League=["A", "X", "A", "N"])
    new.iloc[2, 1] = np.nan
    for call in (fit.predict, lambda d: fit.extract_recipe().bake(d, "PC1")):
        with pytest.warns(MissingResultWarning) as caught:
            result = call(new)
        assert result.iloc[:, 0].isna().tolist() == [False, True, True, False]
        assert len(caught) == 1
        assert caught[0].filename == __file__
        for part in ("2 rows", "'Hits'", "step_impute_", "'League'", "'X'", "step_novel"):
            assert part in str(caught[0].message)


def test_infinite_or_text_values_in_new_data():
    data = simulated()
    fit = pcr_workflow("y ~ .", data, num_comp=2).fit(data)
    with pytest.warns(MissingResultWarning, match="infinite values in 'x1'"):
        assert fit.predict(spoiled(np.inf))[".pred"].isna().sum() == 2
    with pytest.warns(MissingResultWarning, match="missing values in 'x1'"):
        assert fit.predict(data.assign(x1=None))[".pred"].isna().all()
    with pytest.raises(ColumnTypeError, match="must be numeric.*text in 'x1'"):
        fit.predict(data.assign(x1="many"))


def arrow_categories(data):
    levels = pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string()))
    return data.assign(
        Division=pd.array(pa.array(data["Division"].tolist()).dictionary_encode(), dtype=levels)
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.convert_dtypes(),
        lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
        lambda d: d.astype({"Hits": "float32", "Runs": "uint8", "Years": "int8"}),
        lambda d: d.astype(object),
        lambda d: d.astype({"League": "category"}),
        arrow_categories,
        lambda d: d.set_axis([*range(18), "Salary", "a`b ~ c"], axis=1),
        lambda d: d.set_axis([0] * len(d)),
    ],
)
def test_other_storage_gives_the_same_result(hitters, convert):
    pd.testing.assert_frame_equal(main_job(convert(hitters)), main_job(hitters), rtol=1e-11)
    predictions = [
        pcr_workflow("Salary ~ .", d, num_comp=3).fit(d).predict(d)
        for d in (hitters, convert(hitters))
    ]
    np.testing.assert_allclose(*predictions, rtol=1e-11)


def test_nullable_missing_values_are_missing():
    data = pd.DataFrame({"a": pd.array([1, None, 3]), "b": pd.array([True, None, False])})
    with quiet():
        baked = recipe("~ .", data=data).step_center(everything()).prep().bake(data)
    np.testing.assert_array_equal(baked, [[-1, 0.5], [np.nan, np.nan], [1, -0.5]])


def test_what_cannot_fit_in_memory_is_refused_with_its_size():
    data = pd.DataFrame({"g": pd.Categorical(range(100_000))})
    with pytest.raises(TooLargeError, match=r"100,000 rows and 99,999 columns and take 74\.5 GiB"):
        recipe("~ .", data=data).step_dummy("g", sparse="no").prep()
    with pytest.raises(TooLargeError, match="4,000,000 candidates"):
        grid_regular(num_comp((1, 2000)), threshold(), levels=2000)
