import datetime as dt
import sys
import time

import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference, step_case

from recipes_py import *
from recipes_py.errors import MissingResultWarning
from recipes_py.steps.dates import holiday_dates
from recipes_py.steps.dates.holiday_dates import HOLIDAYS
from recipes_py.testing import assert_valid_step

ZONE = "America/New_York"
CALENDAR = ["year", "doy", "mday", "week", "decimal", "semester", "quarter", "dow", "month"]
CLOCK = ["second", "am", "hour", "hour12", "minute", "decimal_day"]
DAY = pd.Timedelta(days=1)


@pytest.fixture(scope="module")
def data():
    at = pd.to_datetime(1577000000000 + np.arange(480) * 271234250, unit="ms", utc=True)
    day = pd.Series(pd.date_range("2019-12-14", periods=480).date)
    day[[11, 23, 35]] = [dt.date(2019, 12, 25), dt.date(2020, 1, 1), dt.date(2021, 5, 1)]
    day[[47, 59]] = [None, dt.date(2024, 3, 31)]
    return pd.DataFrame({"at": at.tz_convert(ZONE).where(np.arange(480) != 23), "day": day})


CASES = {
    "date": lambda r: r.step_date("at", "day"),
    "date_all": lambda r: r.step_date("at", "day", features=CALENDAR, label=False),
    "date_long": lambda r: r.step_date("day", abbr=False, ordinal=True),
    "time": lambda r: r.step_time("at"),
    "time_all": lambda r: r.step_time("at", features=CLOCK),
    "holiday": lambda r: r.step_holiday("day"),
    "holiday_easter": lambda r: r.step_holiday("day", holidays=["USChristmasDay", "Easter"]),
    "harmonic_days": lambda r: r.step_harmonic(
        "day", frequency=[1, 2], cycle_size=365.25, starting_val=dt.date(2020, 3, 1)
    ),
    "harmonic_seconds": lambda r: r.step_harmonic("at", frequency=1, cycle_size=86400),
}


@pytest.mark.parametrize("name", CASES)
def test_step_matches_r(name, data):
    baked, table = step_case(data, CASES[name])
    expected = reference("date_steps")["steps"][name]
    baked = baked.drop(columns=["at", "day"], errors="ignore")
    assert_matches_r(baked, expected["baked"], rtol=1e-12, atol=1e-9)
    assert_matches_r(table, expected["tidy"])


@pytest.mark.parametrize("name", CASES)
def test_step_conforms(name, data):
    assert_valid_step(CASES[name](recipe(data)).steps[0], data[:60])


def frame(values):
    return pd.DataFrame({"t": values})


def features(train, new=None):
    """Everything that the date steps make of a column."""
    prepped = (
        recipe(frame(train))
        .step_date("t", features=CALENDAR)
        .step_holiday("t")
        .step_harmonic("t", frequency=1, cycle_size=7 * DAY, starting_val=dt.date(2020, 1, 1))
        .prep()
    )
    with quiet():
        return prepped.bake(None if new is None else frame(new))


def test_every_level_is_there_in_calendar_order(data):
    baked = recipe(data[:1]).step_date("day", ordinal=True).prep().bake()
    assert baked["day_dow"].cat.ordered
    assert " ".join(baked["day_dow"].cat.categories) == "Sun Mon Tue Wed Thu Fri Sat"
    assert baked["day_month"].cat.categories[[0, 4, 11]].tolist() == ["Jan", "May", "Dec"]


@pytest.mark.parametrize(
    "dtype", ["datetime64[s]", "datetime64[ns]", "date32[pyarrow]", "timestamp[us][pyarrow]"]
)
def test_the_storage_of_dates_changes_nothing(dtype, data):
    stored = pd.to_datetime(data["day"]).astype(dtype)
    expected = features(data["day"])
    pd.testing.assert_frame_equal(features(stored), expected)
    pd.testing.assert_frame_equal(features(stored, data["day"]), expected)
    pd.testing.assert_frame_equal(
        features(data["day"], stored.dropna()), expected.dropna(), check_dtype=False
    )


@pytest.mark.parametrize("dtype", [object, f"timestamp[us, tz={ZONE}][pyarrow]"])
def test_the_storage_of_timestamps_changes_nothing(dtype, data):
    pd.testing.assert_frame_equal(features(data["at"].astype(dtype)), features(data["at"]))


@pytest.mark.parametrize("zone", [ZONE, "UTC", dt.timezone(dt.timedelta(hours=-3, minutes=-30))])
def test_new_data_is_read_in_the_training_zone(zone, data):
    train, new = data["at"].dt.tz_convert(zone), data["at"].dt.tz_convert("Asia/Tokyo")
    pd.testing.assert_frame_equal(features(train, new), features(train))
    with quiet():
        hours = recipe(frame(train)).step_time("t").prep().bake(frame(new))["t_hour"]
    np.testing.assert_array_equal(hours, train.dt.hour)


def test_a_zone_on_one_side_only_is_an_error(data):
    aware, naive = data["at"], data["at"].dt.tz_localize(None)
    with pytest.raises(InputError, match=f"'t' has times without.*tz_localize\\('{ZONE}'\\)"):
        features(aware, naive)
    with pytest.raises(InputError, match="'t' has a time zone.*tz_convert"):
        features(naive, aware)


def test_mixed_zones_are_refused_for_training_and_converted_in_new_data():
    mixed = pd.Series([pd.Timestamp("2020-01-01 03:00", tz=zone) for zone in ("UTC", ZONE)])
    with pytest.raises(InputError, match="mixes time zones"):
        features(mixed)
    assert features(mixed[1:], mixed)["t_year"].tolist() == [2019, 2020]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The zone cannot be set here.")
def test_the_computers_zone_and_language_change_nothing(data, monkeypatch):
    naive = data["at"].dt.tz_localize(None)
    expected = features(naive)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Auckland")
        patch.setenv("LANGUAGE", "de")
        time.tzset()
        holiday_dates._calendar.cache_clear()
        try:
            actual, unity = features(naive), marked("DEGermanUnity", 2020, 2020)
        finally:
            patch.undo()
            time.tzset()
    pd.testing.assert_frame_equal(actual, expected)
    assert unity == {"2020-10-03"}


def test_a_holiday_is_the_local_day():
    late = pd.to_datetime(["2020-12-31 23:30", "2021-01-01 23:30"]).tz_localize(ZONE)
    assert features(late)["t_NewYearsDay"].tolist() == [0, 1]


def test_far_dates_and_empty_columns(data):
    far = features(data["day"], [dt.date(1500, 12, 25), dt.date(9999, 12, 31)])
    assert far[["t_year", "t_ChristmasDay"]].to_numpy().tolist() == [[1500, 1], [9999, 0]]
    assert features(data["at"], [np.nan, np.nan]).isna().all(axis=None)


@pytest.mark.parametrize("step", ["step_date", "step_time", "step_holiday"])
@pytest.mark.parametrize("values", [["2020-01-31", "2020-02-01"], ["2020-01", "May"], [20200131]])
def test_text_and_numbers_are_not_dates(step, values):
    with pytest.raises(InputError, match=f"{step}.*'t'.*to_datetime"):
        getattr(recipe(frame(values)), step)("t").prep()


def test_text_in_new_data_is_refused(data):
    with pytest.raises(InputError, match="dates read as text"):
        features(data["day"], ["2020-01-31"])


def test_dates_have_no_clock(data):
    with pytest.raises(InputError, match="without a time of day"):
        recipe(data).step_time("day").prep()
    with pytest.raises(InputError, match="without a time of day"):
        recipe(frame(data["at"])).step_time("t").prep().bake(frame(data["day"]))


def test_a_cycle_in_days_is_not_taken_for_seconds():
    days = frame(pd.date_range("2020-01-01", periods=9))
    with pytest.raises(InputError, match=r"Timedelta\(days=365.25\)"):
        recipe(days).step_harmonic("t", frequency=1, cycle_size=365.25).prep()
    np.testing.assert_allclose(
        features(days["t"])["t_sin_1"], np.sin(2 * np.pi * np.arange(9) / 7), atol=1e-12
    )


def marked(holiday, first, last):
    days = frame(pd.date_range(f"{first}-01-01", f"{last}-12-31"))
    baked = recipe(days).step_holiday("t", holidays=holiday).prep().bake()
    return {str(day.date()) for day in baked["t"][baked[f"t_{holiday}"] == 1]}


# The years in which timeDate's day is not the day that was kept.
DIFFERENT_YEARS = {
    # The Monday after the second Sunday, where timeDate has the second Monday.
    "CHKnabenschiessen": [1997, 2003, 2008, 2014, 2025, 2031, 2036],
    # It gives way to Easter.
    "CHSechselaeuten": [1992, 1995, 2001, 2003, 2006, 2014, 2017, 2022, 2025, 2028, 2033],
    "GBSpringBankHoliday": [2002],
    "JPMountainDay": [2021],
    **dict.fromkeys(["JPAutumnalEquinox", "JPShuubunNoHi"], (2012, 2020, 2032, 2036, 2040)),
    # It was 15 January until 2000.
    **dict.fromkeys(["JPComingOfAgeDay", "JPSeijinNoHi"], range(1991, 2000)),
    "USInaugurationDay": [year for year in range(1991, 2041) if year % 4 != 1],
}


@pytest.mark.parametrize("name", sorted(HOLIDAYS))
def test_holiday_matches_timedate(name):
    ours = {str(day) for year in range(1991, 2041) for day in HOLIDAYS[name].days(year)}
    differences = ours ^ set(reference("date_steps")["holidays"][name])
    assert {int(day[:4]) for day in differences} == set(DIFFERENT_YEARS.get(name, ()))


def test_a_moving_holiday_is_marked_in_each_year_since_it_began():
    assert marked("USMLKingsBirthday", 1984, 1987) == {"1986-01-20", "1987-01-19"}


def test_every_name_of_timedate_is_known_or_refused_by_name(data):
    others = set(reference("date_steps")["holidays"]) ^ set(HOLIDAYS)
    assert others == {"specialHolidayGB"}
    with pytest.raises(ArgumentError, match="'specialHolidayGB' is not supported"):
        recipe(data).step_holiday("day", holidays="specialHolidayGB")
    with pytest.raises(ArgumentError, match="Did you mean 'USThanksgivingDay'"):
        recipe(data).step_holiday("day", holidays="USThanksgiving")


def test_years_beyond_a_countrys_calendar_are_missing():
    days = frame([dt.date(2020, 7, 4), dt.date(1600, 7, 4)])
    with pytest.warns(MissingResultWarning, match="not known in 1600"):
        baked = recipe(days).step_holiday("t", holidays="USIndependenceDay").prep().bake()
    np.testing.assert_array_equal(baked["t_USIndependenceDay"], [1, np.nan])


def test_only_a_countrys_holidays_need_the_extra(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "holidays", None)
    holiday_dates._calendar.cache_clear()
    assert marked("ChristmasDay", 2020, 2020) == {"2020-12-25"}
    with pytest.raises(ImportError, match=r"pip install holidays.*\[holidays\]"):
        marked("USLaborDay", 2020, 2020)


def test_a_holiday_that_the_package_renamed_is_an_error(monkeypatch):
    renamed = holiday_dates.Official("US", None, ("Former name",))
    monkeypatch.setitem(HOLIDAYS, "USLaborDay", renamed)
    with pytest.raises(ImportError, match="does not have 'USLaborDay'"):
        marked("USLaborDay", 2020, 2020)
