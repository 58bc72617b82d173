"""What the steps share that replace each numeric column with a basis of functions of it."""

from __future__ import annotations

from abc import abstractmethod
from typing import ClassVar, TypeAlias

import numpy as np
import pandas as pd
from attrs import field, frozen

from recipes_py.arguments import flag, require_room
from recipes_py.columns.frames import Name, frame_of, names_of, numbers
from recipes_py.columns.schema import NUMERIC
from recipes_py.columns.weights import ANY_WEIGHTS
from recipes_py.errors import listed, warn
from recipes_py.numerics.arrays import row_chunks
from recipes_py.numerics.curves.polynomials import OrthogonalPolynomials, RawPolynomials
from recipes_py.numerics.curves.splines import Splines
from recipes_py.numerics.statistics.quantiles import Sample
from recipes_py.params.tunable import arg, open_arguments
from recipes_py.steps.core.step import Context, FittedStep, Step
from recipes_py.steps.scaling.ranges import varying_columns

Basis: TypeAlias = Splines | OrthogonalPolynomials | RawPolynomials

_FEWER = "Ask for fewer degrees of freedom, or select fewer columns."


@frozen(kw_only=True, eq=False)
class FittedExpansion(FittedStep):
    bases: tuple[Basis, ...]
    suffixes: tuple[str, ...]
    """What follows a column's name in the name of each of its new columns."""
    reported: dict[str, int]
    """The arguments that `tidy` shows."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        values, width = numbers(x), len(self.suffixes)
        require_room(len(x), width * len(self.bases), "the new columns", _FEWER)
        results, strayed = np.empty((len(x), width * len(self.bases)), order="F"), []
        for place, (column, basis) in enumerate(zip(values.T, self.bases, strict=True)):
            block, unusable = results[:, self.places(place)], ~np.isfinite(column)
            for rows in row_chunks(len(x), 8 * width):
                block[rows] = basis.at(np.where(unusable[rows], 0, column[rows]))
            block[unusable] = np.nan
            if isinstance(basis, Splines) and basis.beyond == "polynomial":
                low, high = basis.ends
                if (((column < low) | (column > high)) & ~unusable).any():
                    strayed.append(self.columns[place])
        if strayed:
            warn(
                f"some values of {listed(strayed)} lie beyond the boundary knots, where the "
                "functions can grow fast. Boundary_knots= widens them; natural splines go on in "
                "straight lines.",
                kind="beyond the boundary knots",
            )
        names = [""] * results.shape[1]
        for place, name in enumerate(self.columns):
            names[self.places(place)] = [f"{name}{suffix}" for suffix in self.suffixes]
        return frame_of(results, names, x)

    def places(self, column: int) -> slice:
        """Return the positions of the new columns that are made from one of the old."""
        return slice(column * len(self.suffixes), (column + 1) * len(self.suffixes))

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(**self.reported)


@frozen(kw_only=True, eq=False)
class ExpansionByFunction(FittedExpansion):
    """Gives the first function of every column, then the second, and so on."""

    def places(self, column: int) -> slice:
        return slice(column, None, len(self.columns))


@frozen(kw_only=True)
class Expansion(Step):
    keep_original_cols: bool = arg(flag, False)
    tuned: bool = field(default=False, eq=False, repr=False, metadata={"public": False})
    """Whether a grid fills its arguments. A setting that cannot work then fails only itself."""

    accepts = NUMERIC
    in_place = False
    takes_infinite = False
    takes_weights = ANY_WEIGHTS
    infix: ClassVar[str] = ""
    pads_names: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        if open_arguments(self):
            object.__setattr__(self, "tuned", True)

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of new columns for each old one."""

    @abstractmethod
    def basis(self, name: Name, sample: Sample) -> Basis:
        """The functions for a column with these training values, which vary and are finite."""

    def prep(self, x: pd.DataFrame, context: Context) -> FittedExpansion:
        width = self.width
        require_room(len(x), width * x.shape[1], "the new columns", _FEWER)
        require_room(width, width * x.shape[1], "the weights of the new columns", _FEWER)
        digits = len(str(width)) if self.pads_names else 1
        return FittedExpansion(
            columns=names_of(x),
            bases=tuple(self.basis(*column) for column in varying_columns(x, context.weights)),
            suffixes=tuple(f"{self.infix}_{count:0{digits}}" for count in range(1, width + 1)),
            reported={name: getattr(self, name) for name in self.tidy_columns},
        )
