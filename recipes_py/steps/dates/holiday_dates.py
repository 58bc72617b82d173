"""The days of the holidays that R's timeDate names.

A country's official holidays move by law, so they come from the `holidays` package. Those of no
one country, and the few that the package lacks, follow a fixed rule.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from attrs import frozen

from recipes_py.errors import MissingExtraError
from recipes_py.extras import require_extra

_MONDAY, _TUESDAY, _SUNDAY = 0, 1, 6
# Every official holiday below was kept in one of these years.
_SAMPLE_YEARS = (2021, 2023)


@frozen
class Fixed:
    """A day of the year, or the first `weekday` from that day on."""

    month: int
    day: int
    weekday: int | None = None

    def days(self, year: int) -> list[dt.date] | None:
        day = dt.date(year, self.month, self.day)
        wait = 0 if self.weekday is None else (self.weekday - day.weekday()) % 7
        return [day + dt.timedelta(wait)]


@frozen
class FromEaster:
    offset: int

    def days(self, year: int) -> list[dt.date] | None:
        from dateutil.easter import easter

        return [easter(year) + dt.timedelta(self.offset)]


@frozen
class Official:
    """A holiday of the `holidays` package, under any of the English names that it has had."""

    country: str
    region: str | None
    labels: tuple[str, ...]

    def days(self, year: int) -> list[dt.date] | None:
        """The days in a year, or None if the package does not reach that year."""
        calendar = _calendar(self.country, self.region, year)
        if calendar is None:
            return None
        # Of a feast that takes a weekend and its Monday, the holiday is the last day.
        return sorted(day for day, label in calendar if label in self.labels)[-1:]


@lru_cache(maxsize=2048)
def _calendar(country: str, region: str | None, year: int) -> list[tuple[dt.date, str]] | None:
    holidays = require_extra("holidays", "holidays", "a country's own holiday")
    blank: Any = holidays.country_holidays(country)
    if not blank.start_year <= year <= blank.end_year:
        return None
    # Without a language, the names would follow the locale. Days off in lieu are not R's holidays.
    found = holidays.country_holidays(
        country,
        subdiv=region,
        years=year,
        observed=False,
        language="en_US",
        categories=blank.supported_categories,
    )
    return [(day, label) for day in found for label in found.get_list(day)]


def _official(country: str, region: str | None = None, **labels: str) -> dict[str, Official]:
    return {
        name: Official(country, region, tuple(each.split("|"))) for name, each in labels.items()
    }


HOLIDAYS: dict[str, Fixed | FromEaster | Official] = {
    "NewYearsDay": Fixed(1, 1),
    "SolemnityOfMary": Fixed(1, 1),
    "Epiphany": Fixed(1, 6),
    "PresentationOfLord": Fixed(2, 2),
    "InternationalWomensDay": Fixed(3, 8),
    "Annunciation": Fixed(3, 25),
    "LaborDay": Fixed(5, 1),
    "TransfigurationOfLord": Fixed(8, 6),
    "AssumptionOfMary": Fixed(8, 15),
    "BirthOfVirginMary": Fixed(9, 8),
    "CelebrationOfHolyCross": Fixed(9, 14),
    "MassOfArchangels": Fixed(9, 29),
    "AllSaints": Fixed(11, 1),
    "AllSouls": Fixed(11, 2),
    "ChristTheKing": Fixed(11, 20, _SUNDAY),
    "Advent1st": Fixed(11, 27, _SUNDAY),
    "Advent2nd": Fixed(12, 4, _SUNDAY),
    "Advent3rd": Fixed(12, 11, _SUNDAY),
    "Advent4th": Fixed(12, 18, _SUNDAY),
    "ChristmasEve": Fixed(12, 24),
    "ChristmasDay": Fixed(12, 25),
    "BoxingDay": Fixed(12, 26),
    "Septuagesima": FromEaster(-63),
    "Quinquagesima": FromEaster(-49),
    "AshWednesday": FromEaster(-46),
    "PalmSunday": FromEaster(-7),
    "GoodFriday": FromEaster(-2),
    "Easter": FromEaster(0),
    "EasterSunday": FromEaster(0),
    "EasterMonday": FromEaster(1),
    "RogationSunday": FromEaster(35),
    "Ascension": FromEaster(39),
    "Pentecost": FromEaster(49),
    "PentecostMonday": FromEaster(50),
    "TrinitySunday": FromEaster(56),
    "CorpusChristi": FromEaster(60),
    "DEChristmasEve": Fixed(12, 24),
    "DENewYearsEve": Fixed(12, 31),
    "JPKokuminNoKyujitu": Fixed(5, 4),
    "JPNationHoliday": Fixed(5, 4),
    "JPBankHolidayJan2": Fixed(1, 2),
    "JPBankHolidayJan3": Fixed(1, 3),
    "JPBankHolidayDec31": Fixed(12, 31),
    "USLincolnsBirthday": Fixed(2, 12),
    "USWashingtonsBirthday": Fixed(2, 22),
    "USDecorationMemorialDay": Fixed(5, 30),
    "USElectionDay": Fixed(11, 2, _TUESDAY),
    **_official(
        "CA",
        "ON",
        CACanadaDay="Canada Day|Dominion Day",
        CACivicProvincialHoliday="Civic Holiday",
        CAFamilyDay="Family Day",
        CALabourDay="Labor Day",
        CAThanksgivingDay="Thanksgiving Day",
        CAVictoriaDay="Victoria Day",
        CaRemembranceDay="Remembrance Day",
    ),
    **_official(
        "CH",
        "BE",
        CHAscension="Ascension Day",
        CHBerchtoldsDay="Saint Berchtold's Day",
        CHConfederationDay="National Day",
    ),
    **_official(
        "CH", "Stadt Zurich", CHKnabenschiessen="Knabenschiessen", CHSechselaeuten="Sechseläuten"
    ),
    **_official(
        "DE",
        "BY",
        DEAscension="Ascension Day",
        DECorpusChristi="Corpus Christi",
        DEGermanUnity="German Unity Day",
    ),
    **_official(
        "FR",
        FRAllSaints="All Saints' Day",
        FRArmisticeDay="Armistice Day",
        FRAscension="Ascension Day",
        FRAssumptionVirginMary="Assumption Day",
        FRBastilleDay="National Day",
        FRFetDeLaVictoire1945="Victory Day",
    ),
    **_official(
        "GB",
        "ENG",
        GBEarlyMayBankHoliday="May Day",
        GBSpringBankHoliday="Spring Bank Holiday",
        GBSummerBankHoliday="Late Summer Bank Holiday",
    ),
    **_official(
        "IT",
        "MI",
        ITAllSaints="All Saints' Day",
        ITAssumptionOfVirginMary="Assumption Of Mary Day",
        ITEpiphany="Epiphany",
        ITImmaculateConception="Immaculate Conception",
        ITLiberationDay="Liberation Day",
        ITStAmrose="Saint Ambrose's Day",
    ),
    **_official(
        "JP",
        **dict.fromkeys(["JPNewYearsDay", "JPGantan"], "New Year's Day"),
        **dict.fromkeys(["JPComingOfAgeDay", "JPSeijinNoHi"], "Coming of Age Day"),
        **dict.fromkeys(["JPNatFoundationDay", "JPKenkokuKinenNoHi"], "Foundation Day"),
        **dict.fromkeys(["JPEmperorsBirthday", "JPTennouTanjyouBi"], "Emperor's Birthday"),
        **dict.fromkeys(["JPConstitutionDay", "JPKenpouKinenBi"], "Constitution Day"),
        **dict.fromkeys(["JPGreeneryDay", "JPMidoriNoHi"], "Greenery Day"),
        **dict.fromkeys(["JPChildrensDay", "JPKodomoNoHi"], "Children's Day"),
        **dict.fromkeys(["JPMarineDay", "JPUmiNoHi"], "Marine Day"),
        **dict.fromkeys(["JPRespectForTheAgedDay", "JPKeirouNoHi"], "Respect for the Aged Day"),
        **dict.fromkeys(["JPAutumnalEquinox", "JPShuubunNoHi"], "Autumnal Equinox Day"),
        **dict.fromkeys(
            ["JPHealthandSportsDay", "JPTaiikuNoHi"], "Sports Day|Physical Education Day"
        ),
        **dict.fromkeys(["JPNationalCultureDay", "JPBunkaNoHi"], "Culture Day"),
        **dict.fromkeys(["JPThanksgivingDay", "JPKinrouKanshaNoHi"], "Labor Thanksgiving Day"),
        JPMountainDay="Mountain Day",
        JPVernalEquinox="Vernal Equinox Day",
    ),
    **_official(
        "US",
        USChristmasDay="Christmas Day",
        USColumbusDay="Columbus Day",
        USGoodFriday="Good Friday",
        USIndependenceDay="Independence Day",
        USJuneteenthNationalIndependenceDay="Juneteenth National Independence Day",
        USLaborDay="Labor Day",
        USMLKingsBirthday="Martin Luther King Jr. Day",
        USMemorialDay="Memorial Day",
        USNewYearsDay="New Year's Day",
        USPresidentsDay="Washington's Birthday",
        USThanksgivingDay="Thanksgiving Day",
        USVeteransDay="Veterans Day|Armistice Day",
    ),
    **_official("US", "DC", USInaugurationDay="Inauguration Day"),
    **_official("US", "IL", USCPulaskisBirthday="Casimir Pulaski Day"),
}


def require_available(names: Iterable[str]) -> None:
    """Fail if the `holidays` package is needed and absent, or no longer has a holiday's name."""
    for name in names:
        if not any(HOLIDAYS[name].days(year) for year in _SAMPLE_YEARS):
            raise MissingExtraError(
                f"this version of the `holidays` package does not have {name!r} under the name "
                "expected. Version 0.111 does."
            )
