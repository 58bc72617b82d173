"""A table may keep a column in another type than it had in training."""

import datetime as dt
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import quiet

from recipes_py import *

LONG = 2**53
TABLES = {
    "double": pd.Series([0, 1, 2, 7, 2.5, 0.1, 0.123456789, -3, 1e15, None, None], dtype=float),
    "real": pd.Series([1, 2, 2.5, 0.1, 0.123456789, 0.3, 0.7, None, None], dtype="float32"),
    "bigint": pd.Series([0, 1, 2, 7, -3, 10**15, None], dtype="Int64"),
    "long": pd.Series([1, LONG - 1, LONG, LONG + 1, LONG + 2, LONG + 3, None], dtype="Int64"),
    "boolean": pd.Series([True, False, None], dtype="boolean"),
    "text": pd.Series(["1", "2", "02", "2.0", "0.1", "x", "True", "false", None], dtype=object),
}
# A column in training, and the tables that it is scored on.
LEVELS = {
    "digits": (["1", "2", "-3", "x", str(10**15)], "double real bigint text"),
    "padded": (["01", "02", "07"], "double bigint text"),
    "fractions": (["2.5", "0.1", "2.0"], "double real bigint text"),
    "words": (["True", "False"], "boolean text"),
    "capitals": (["TRUE", "FALSE", "x"], "boolean bigint double text"),
    "long text": ([str(LONG + 1), str(LONG + 2), "1"], "long"),
    "flags": ([True, False], "boolean bigint double text"),
    "zero one": ([0, 1], "boolean bigint double real"),
    "codes": (pd.Categorical([1, 2, 7]), "double bigint boolean text"),
    "long codes": ([1, LONG, LONG + 1, LONG + 3], "long"),
    "at the edge": (pd.Categorical([1, 2, LONG]), "long"),
    "doubles": ([0.1, 0.123456789, 2.5, 1], "real double"),
    "singles": (np.float32([0.1, 0.123456789, 2.5, 1]), "real double"),
}


def trained(values, steps):
    """A fit to an outcome of 1 for the first value, 2 for the second and so on."""
    x = pd.concat([pd.Series(values)] * 2, ignore_index=True)
    data = pd.DataFrame({"x": x, "y": np.arange(len(x)) % len(values) + 1.0})
    with quiet():
        start = steps if isinstance(steps, str) else steps(recipe("y ~ x", data=data))
        return workflow(start, linear_reg()).fit(data)


@cache
def with_ranks(name):
    """A fit that tells each level from the others, from an unseen one and from a missing one."""
    return trained(LEVELS[name][0], lambda r: r.step_integer("x"))


def scores(fit, database, values, type=None, table="new"):
    frame = pd.DataFrame({"x": values})
    database.load(frame, table, type and {"x": type})
    found = database.run(fit.to_sql(table, database.dialect, keep="row")).sort_values("row")
    return found[".pred"].to_numpy(float)


@pytest.mark.parametrize("name", LEVELS)
def test_a_value_is_the_level_that_predict_finds(name, database):
    for table in LEVELS[name][1].split():
        database.assert_agrees(with_ranks(name), TABLES[table].to_frame("x"))


@pytest.mark.parametrize("name", ["digits", "fractions", "codes", "doubles", "flags"])
def test_a_decimal_is_read_as_a_double(name, database):
    found = scores(with_ranks(name), database, [2.0, 0.1, 1.0], "DECIMAL(9, 3)")
    with quiet():
        expected = with_ranks(name).predict(pd.DataFrame({"x": [2.0, 0.1, 1.0]}))[".pred"]
    np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        (["2", "02", "1"], [3, np.nan]),
        ([text for n in range(20) for text in (f"+{n}", "w" * (n + 1))], [np.nan, np.nan]),
    ],
)
def test_a_number_whose_text_is_not_known_gets_null(levels, expected, database):
    fit = trained(levels, lambda r: r.step_novel("x").step_unknown("x").step_dummy("x"))
    with pytest.raises(RecipesError, match="Read the column as text"):
        fit.predict(pd.DataFrame({"x": [1, 2]}))
    np.testing.assert_allclose(scores(fit, database, [1, 2]), expected)


def test_nan_among_numbers_is_missing_text(database):
    fit = trained(["1", "x", None], lambda r: r.step_indicate_na("x").step_rm("x"))
    database.assert_agrees(fit, TABLES["double"].to_frame("x"))


@pytest.mark.parametrize("values", [[0, 1], [0.0, 1.0], [False, True]], ids=str)
@pytest.mark.parametrize("table", ["boolean", "real", "bigint"])
def test_zero_and_one_may_be_booleans(values, table, database):
    fit = trained(values, lambda r: r.step_normalize("x"))
    database.assert_agrees(fit, TABLES[table].to_frame("x"))


def test_other_integers_are_cast_directly():
    assert "PG_TYPEOF" not in trained([0, 1, 2], "y ~ x").to_sql("new", "postgres")


def test_a_factor_of_doubles_knows_their_float32(database):
    fit = trained([0.1, 0.3, 2.5], "y ~ factor(x)")
    database.assert_agrees(fit, TABLES["real"].to_frame("x"))


def test_booleans_stay_booleans_when_imputed(database):
    fit = trained([True, False], lambda r: r.step_impute_mode("x").step_integer("x"))
    database.assert_agrees(fit, TABLES["bigint"].to_frame("x"))


@pytest.mark.parametrize("term", [f"x == {LONG + 1}", f"x > {LONG}", f"{LONG + 3} <= x"])
def test_long_integers_are_compared_exactly(term, database):
    fit = trained(LEVELS["long codes"][0], f"y ~ I({term})")
    database.assert_agrees(fit, TABLES["long"].to_frame("x"))


@pytest.mark.parametrize(
    "steps", [lambda r: r.step_cut("x", breaks=[0.1, 0.3]), "y ~ I(x > 0.1) + I(0.7 == x)"]
)
def test_a_float32_is_on_the_number_that_was_typed(steps, database):
    fit = trained([0.0, 0.2, 0.7, 3.0], steps)
    database.assert_agrees(fit, TABLES["real"].to_frame("x"))
    if database.dialect != "sqlite":
        database.assert_agrees(fit, TABLES["real"].astype(float).to_frame("x"))


def test_a_domain_or_an_enum_is_read_as_its_base_type(database):
    if database.dialect == "sqlite":
        pytest.skip("SQLite has no types of a user's own")
    database.connection.execute("CREATE TYPE grade AS ENUM ('1', '2', '2.0')")
    kind = "DOMAIN" if database.dialect == "postgres" else "TYPE"
    database.connection.execute(f"CREATE {kind} amount AS DOUBLE PRECISION")
    fit = trained(["1", "2", "x"], "y ~ x")
    found = scores(fit, database, ["2", "2.0"], "grade", "grades")
    np.testing.assert_allclose(found, [2, np.nan])
    np.testing.assert_allclose(scores(fit, database, [2.0, 1e-9], "amount", "amounts"), [2, np.nan])


CLOCKS = pd.Series(pd.date_range("2023-01-01 00:10:01.5", periods=52, freq="169h7min1s"))
INSTANTS = CLOCKS.dt.tz_localize("UTC")
STEPS = {
    "date": lambda r: r.step_date("x", features="doy"),
    "time": lambda r: r.step_time("x", features="decimal_day"),
    "harmonic": lambda r: r.step_harmonic("x", frequency=1, cycle_size=pd.Timedelta(days=5)),
}
OFFSET = dt.timezone(-dt.timedelta(hours=3, minutes=30))


@cache
def timed(step, zone):
    times = CLOCKS if zone is None else INSTANTS.dt.tz_convert(zone)
    return trained(times, lambda r: STEPS[step](r).step_rm(all_datetime()))


@pytest.fixture
def far_away(database):
    """The database, with its connection in a zone that no fit here has."""
    if database.dialect != "sqlite":
        database.connection.execute("SET TimeZone = 'Pacific/Auckland'")
    yield database
    if database.dialect != "sqlite":
        database.connection.execute("RESET TimeZone")


def skip_without(zone, database):
    if database.dialect == "sqlite" and isinstance(zone, str) and zone != "UTC":
        pytest.skip("SQLite knows no region's zone")


@pytest.mark.parametrize("zone", ["CET", "EET", "WET", "MET", "EST", "UTC", OFFSET], ids=str)
def test_a_zone_is_the_one_that_pandas_means(zone, far_away):
    skip_without(zone, far_away)
    far_away.assert_agrees(timed("time", zone), INSTANTS.to_frame("x"))
    with quiet():
        expected = timed("time", zone).predict(INSTANTS.to_frame("x"))[".pred"]
    np.testing.assert_allclose(scores(timed("time", zone), far_away, INSTANTS, "TEXT"), expected)


@pytest.mark.parametrize("step", ["date", "harmonic"])
@pytest.mark.parametrize("zone", [None, "UTC", OFFSET, "America/Havana"], ids=str)
def test_a_date_is_its_own_day_in_the_training_zone(step, zone, far_away):
    skip_without(zone, far_away)
    # Havana's clocks changed at midnight on the first two of these days.
    days = [dt.date(2023, 3, 12), dt.date(2023, 11, 5), dt.date(2024, 1, 1), None]
    far_away.assert_agrees(timed(step, zone), pd.DataFrame({"x": days}))


@pytest.mark.parametrize("step", STEPS)
def test_a_time_without_a_zone_is_utc_after_training_in_utc(step, far_away):
    fit = timed(step, "UTC")
    expected = fit.predict(INSTANTS.to_frame("x"))[".pred"]
    np.testing.assert_allclose(scores(fit, far_away, CLOCKS), expected)


@pytest.mark.parametrize(
    ("step", "zone", "values"),
    [("date", None, INSTANTS), ("harmonic", OFFSET, CLOCKS), ("time", None, CLOCKS.dt.date)],
    ids=["a zone", "no zone", "no time of day"],
)
def test_a_time_that_predict_refuses_gets_null(step, zone, values, far_away):
    with pytest.raises(InputError, match="time"):
        timed(step, zone).predict(values.to_frame("x"))
    assert np.isnan(scores(timed(step, zone), far_away, values)).all()


def test_a_formula_counts_whole_days_of_what_was_a_date(far_away):
    far_away.assert_agrees(trained(CLOCKS.dt.date, "y ~ x"), CLOCKS.to_frame("x"))


@pytest.mark.parametrize("holiday", ["Easter", "AshWednesday", "Advent1st", "USThanksgivingDay"])
def test_a_holiday_is_marked_in_every_year_that_predict_knows(holiday, database):
    def steps(start):
        return start.step_holiday("x", holidays=holiday).step_rm("x")

    fit = trained(pd.date_range("2023-01-01", "2023-12-31").date, steps)
    # Easter's two exceptions are in 1954 and 1981, and its ends in 1818 and 2038.
    years = [1600, 1818, 1899, 1900, 1954, 1981, 2024, 2038, 2100, 2400, 9999]
    starts = [dt.date(year, month, 1) for year in years for month in (2, 11)]
    days = [day + dt.timedelta(n) for day in starts for n in range(88 if day.month == 2 else 35)]
    database.assert_agrees(fit, pd.DataFrame({"x": days}))
