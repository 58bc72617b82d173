"""A row as a point: its direction from the origin, or its distance from a place."""

from __future__ import annotations

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import flag, number, text
from recipes_py.columns.frames import Names, frame_of, names_of, numbers
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.selectors import Terms, selection
from recipes_py.errors import ColumnError, InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Floats, Mask
from recipes_py.params.tunable import arg
from recipes_py.steps.core.named_columns import only_column
from recipes_py.steps.core.step import Context, FittedStep, Step

EARTH_RADIUS = 6_371_000.0
"""The mean radius, in metres."""


@frozen(kw_only=True, eq=False)
class FittedSpatialsign(FittedStep):
    na_rm: bool

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        values = numbers(x)
        largest = np.fmax.reduce(np.abs(values), axis=1)
        if at_origin := int((largest == 0).sum()):
            warn(
                f"a row of zeros has no direction, and there {'is' if at_origin == 1 else 'are'} "
                f"{at_origin:,}; an earlier step_normalize() would move them off the origin.",
                kind="no direction",
                category=MissingResultWarning,
            )
        with np.errstate(invalid="ignore", divide="ignore"):
            # Scaling first keeps the squares from overflowing.
            signs = values / largest[:, None]
            signs /= np.sqrt((np.nansum if self.na_rm else np.sum)(signs**2, axis=1))[:, None]
        return frame_of(signs, self.columns, x)


@frozen(kw_only=True)
class StepSpatialsign(Step):
    """Divide each row of the selected columns by its length, which puts it on the unit sphere.

    That tames outliers. Centre and scale the columns first.

    Args:
        na_rm: Leave missing values out of the length. If False, they make the whole row missing.

    Examples:
        >>> d = pd.DataFrame({"a": [3, 400], "b": [4, -300]})
        >>> rec = recipe("~ .", data=d).step_spatialsign("a", "b")
        >>> rec.prep().bake().round(2).to_dict("list")
        {'a': [0.6, 0.8], 'b': [0.8, -0.6]}
    """

    na_rm: bool = arg(flag, True)

    accepts = NUMERIC
    row_wise = True

    def prep(self, x: pd.DataFrame, context: Context) -> FittedSpatialsign:
        return FittedSpatialsign(columns=names_of(x), na_rm=self.na_rm)


@frozen(kw_only=True, eq=False)
class FittedGeodist(FittedStep):
    ref_lat: float
    ref_lon: float
    is_lat_lon: bool
    log: bool
    name: str

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        places = numbers(x)
        if self.is_lat_lon:
            distances = self._along_the_globe(places)
        else:
            distances = np.hypot(places[:, 0] - self.ref_lat, places[:, 1] - self.ref_lon)
        distances = distances[:, None]
        return frame_of(log_distances(distances) if self.log else distances, [self.name], x)

    def tidy(self) -> pd.DataFrame:
        row = (*self.columns, self.ref_lat, self.ref_lon, self.is_lat_lon, self.name)
        return pd.DataFrame([row], columns=_GEODIST_TABLE)

    def _along_the_globe(self, places: Floats) -> Floats:
        if (off := _off_the_globe(places)).any():
            message = _off_the_globe_message(off, self.columns)
            warn(message, kind="not degrees", category=MissingResultWarning)
        lat, lon = np.radians(np.where(off[:, None], np.nan, places)).T
        ref_lat, ref_lon = np.radians([self.ref_lat, self.ref_lon])
        across = np.cos(lat) * np.cos(ref_lat) * np.sin((lon - ref_lon) / 2) ** 2
        haversine = np.minimum(np.sin((lat - ref_lat) / 2) ** 2 + across, 1)
        return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.sqrt(haversine)))


_GEODIST_TABLE = ["latitude", "longitude", "ref_latitude", "ref_longitude", "is_lat_lon", "name"]


@frozen(kw_only=True)
class StepGeodist(Step):
    """Add a column of the distance from each row's place to a reference point.

    For degrees, it is the great-circle distance in metres.

    Args:
        lat: The column of latitudes.
        lon: The column of longitudes.
        ref_lat: The latitude of the reference point.
        ref_lon: Its longitude.
        is_lat_lon: The places are in degrees. If False, they are points on a plane.
        log: Take the natural logarithm of the distance.
        name: What to call the new column.

    Examples:
        >>> d = pd.DataFrame({"n": [51, 52], "e": [0, 0]})
        >>> rec = recipe("~ .", data=d).step_geodist(lat="n", lon="e", ref_lat=51, ref_lon=0)
        >>> rec.prep().bake()["geo_dist"].round().tolist()
        [0.0, 111195.0]
    """

    lat: Terms = arg(selection)
    lon: Terms = arg(selection)
    ref_lat: float = arg(number())
    ref_lon: float = arg(number())
    is_lat_lon: bool = arg(flag, True)
    log: bool = arg(flag, False)
    _name: str = arg(text, "geo_dist")
    """Passed as `name`, which as an attribute is every step's own method."""
    keep_original_cols: bool = arg(flag, True)

    accepts = NUMERIC
    in_place = False
    positional = None
    row_wise = True

    def __attrs_post_init__(self) -> None:
        if self.is_lat_lon:
            number(-90, 90)("ref_lat", self.ref_lat)
            number(-180, 180)("ref_lon", self.ref_lon)

    def select(self, context: Context) -> Names:
        lat = only_column(context.select(self.lat), "lat")
        lon = only_column(context.select(self.lon), "lon")
        if lat == lon:
            raise ColumnError(f"`lat` and `lon` must be two columns, but both are {lat!r}.")
        return lat, lon

    def prep(self, x: pd.DataFrame, context: Context) -> FittedGeodist:
        if self.is_lat_lon and (off := _off_the_globe(numbers(x))).any():
            raise InputError(_off_the_globe_message(off, names_of(x)))
        return FittedGeodist(
            columns=names_of(x),
            ref_lat=self.ref_lat,
            ref_lon=self.ref_lon,
            is_lat_lon=self.is_lat_lon,
            log=self.log,
            name=self._name,
        )

    def tidy(self) -> pd.DataFrame:
        lat, lon = (", ".join(map(str, terms.labels())) for terms in (self.lat, self.lon))
        row = (lat, lon, self.ref_lat, self.ref_lon, self.is_lat_lon, self._name)
        return pd.DataFrame([row], columns=_GEODIST_TABLE)


def log_distances(distances: Floats) -> Floats:
    if touching := int((distances == 0).any(axis=1).sum()):
        warn(
            f"a distance of 0 has no finite logarithm, in {counted(touching, 'row')}; "
            "log=False would help.",
            kind="no logarithm",
            category=MissingResultWarning,
        )
    with np.errstate(divide="ignore"):
        return np.log(distances)


def _off_the_globe(places: Floats) -> Mask:
    return np.asarray((np.abs(places) > [90, 180]).any(axis=1))


def _off_the_globe_message(off: Mask, columns: Names) -> str:
    return (
        f"latitudes run from -90 to 90 and longitudes from -180 to 180, but {listed(columns)} go "
        f"beyond that in {counted(int(off.sum()), 'row')}. Check that they are not swapped; for "
        "points on a plane, set is_lat_lon=False."
    )
