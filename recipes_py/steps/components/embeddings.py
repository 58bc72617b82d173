"""Curved components: kernel PCA and Isomap. Both compare every training row with every other."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from attrs import frozen

from recipes_py.arguments import (
    Default,
    flag,
    instance,
    number,
    one_of,
    optional,
    require_room,
    text,
    whole,
)
from recipes_py.columns.frames import Names, frame_of, names_of, numbers
from recipes_py.columns.schema import NUMERIC
from recipes_py.errors import ArgumentError, InputError, MissingResultWarning, counted, listed, warn
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.components.kernels import (
    DistanceKernel,
    Embedding,
    GeodesicKernel,
    Kernel,
    ProductKernel,
)
from recipes_py.numerics.finite_rows import on_finite_rows
from recipes_py.params import catalog
from recipes_py.params.tunable import arg
from recipes_py.steps.components.linear import component_names, warn_of_rank
from recipes_py.steps.core.step import Context, FittedStep, Nested, Step

_POSITIVE = number(0, exclusive=True)
_KPAR_CHECKS = {"sigma": _POSITIVE, "degree": _POSITIVE, "scale": _POSITIVE, "offset": number()}
_KPAR_DEFAULTS: dict[str, dict[str, float]] = {
    "rbfdot": {"sigma": 0.2},
    "laplacedot": {"sigma": 0.2},
    "polydot": {"degree": 1, "scale": 1, "offset": 1},
    "tanhdot": {"scale": 1, "offset": 1},
    "vanilladot": {},
}


@frozen(kw_only=True, eq=False)
class FittedEmbedding(FittedStep):
    names: Names = ()
    embedding: Embedding | None = None
    """None when the step is turned off."""

    def bake(self, x: pd.DataFrame) -> pd.DataFrame:
        assert self.embedding is not None
        rows = numbers(x)
        scores = on_finite_rows(rows, len(self.names), self.embedding.apply)
        lost = np.isfinite(rows).all(axis=1) & ~np.isfinite(scores).all(axis=1)
        if lost.any():
            scores[lost] = np.nan
            warn(
                f"the kernel is not finite for {counted(int(lost.sum()), 'row')}: the values are "
                "too large, or a negative number is raised to a degree that is not whole.",
                topic="kernel not finite",
                kind=MissingResultWarning,
            )
        return frame_of(scores, self.names, x)


@frozen(kw_only=True)
class Embedder(Step, Nested):
    prefix: str = arg(text, "kPC")
    keep_original_cols: bool = arg(flag, False)

    accepts = NUMERIC
    in_place = False
    takes_missing = False
    takes_infinite = False

    @property
    @abstractmethod
    def count(self) -> int:
        """How many components are asked for."""

    @abstractmethod
    def embed(self, rows: Floats) -> Embedding: ...

    def prep(self, x: pd.DataFrame, context: Context) -> FittedEmbedding:
        if not self.count:
            return FittedEmbedding(columns=())
        if len(x) < 2:
            raise InputError("it needs at least 2 training rows, and has 1.")
        require_room(
            len(x),
            2 * len(x),
            "the kernel between all pairs of rows, beside its eigenvectors,",
            "Prep on a sample of the rows, or use step_sklearn() with scikit-learn's Nystroem.",
        )
        embedding = self.embed(np.array(numbers(x), order="C"))
        if embedding.count < self.count:
            warn_of_rank(self.count, embedding.count)
        names = component_names(self.prefix, embedding.count)
        return FittedEmbedding(columns=names_of(x), names=names, embedding=embedding)

    def nest(self) -> tuple[Hashable, float]:
        return "count" if self.count else "off", self.count

    def leading(self, largest: FittedEmbedding) -> int:
        return min(self.count, len(largest.names))


@frozen(kw_only=True)
class KernelPca(Embedder):
    num_comp: int = arg(whole(0), Default(5), tunable=catalog.num_comp())

    nested_arguments = ("num_comp",)

    @abstractmethod
    def kernel_on(self, rows: Floats) -> Kernel: ...

    @property
    def count(self) -> int:
        return self.num_comp

    def embed(self, rows: Floats) -> Embedding:
        # On R's scale, a component's mean square is its eigenvalue.
        return Embedding.of(self.kernel_on(rows), self.num_comp, gain=len(rows))


def _kernel_parameters(name: str, value: Any) -> dict[str, float]:
    given = instance(Mapping, "a mapping, such as {'sigma': 0.2}")(name, value)
    return {key: _KPAR_CHECKS.get(key, number())(key, each) for key, each in given.items()}


@frozen(kw_only=True)
class StepKpca(KernelPca):
    """Replace numeric columns with `num_comp` kernel principal components, `kPC1` and so on.

    `kernel` has the name that R's kernlab gives it, and `kpar` holds its parameters:

    - "rbfdot", `exp(-sigma |x - y|^2)`, and "laplacedot", `exp(-sigma |x - y|)`; sigma is 0.2.
    - "polydot", `(scale x.y + offset)^degree`, and "tanhdot", `tanh(scale x.y + offset)`; all 1.
    - "vanilladot", `x.y`.

    Centre and scale the columns first. It stops at the kernel's numerical rank, and `num_comp=0`
    turns it off. Each component's largest training score is positive. The training rows are kept,
    and memory grows with the square of their number, so at most 32,768 are taken.
    """

    kernel: Literal["rbfdot", "laplacedot", "polydot", "tanhdot", "vanilladot"] = arg(
        one_of(*_KPAR_DEFAULTS), "rbfdot"
    )
    kpar: Mapping[str, float] | None = arg(optional(_kernel_parameters), None)

    def __attrs_post_init__(self) -> None:
        known = _KPAR_DEFAULTS[self.kernel]
        if unknown := [key for key in self.kpar or () if key not in known]:
            raise ArgumentError(
                f"`kpar` has {listed(unknown)}, but the kernel {self.kernel!r} takes "
                f"{listed(known) or 'no parameters'}."
            )

    def kernel_on(self, rows: Floats) -> Kernel:
        kpar = {**_KPAR_DEFAULTS[self.kernel], **(self.kpar or {})}
        if "sigma" in kpar:
            return DistanceKernel(rows, kpar["sigma"], squared=self.kernel == "rbfdot")
        if self.kernel == "vanilladot":
            return ProductKernel(rows, scale=1.0, offset=0.0, degree=1.0)
        return ProductKernel(rows, kpar["scale"], kpar["offset"], kpar.get("degree"))


@frozen(kw_only=True)
class StepKpcaPoly(KernelPca):
    """Replace numeric columns with `num_comp` kernel principal components, `kPC1` and so on, for
    the polynomial kernel `(scale_factor x.y + offset)^degree`.

    Centre and scale the columns first. Rank, signs and limits are as for `step_kpca`.
    """

    degree: float = arg(_POSITIVE, 2.0, tunable=catalog.degree())
    scale_factor: float = arg(_POSITIVE, 1.0, tunable=catalog.scale_factor())
    offset: float = arg(number(), 1.0, tunable=catalog.kernel_offset())

    def kernel_on(self, rows: Floats) -> Kernel:
        return ProductKernel(rows, self.scale_factor, self.offset, self.degree)


@frozen(kw_only=True)
class StepKpcaRbf(KernelPca):
    """Replace numeric columns with `num_comp` kernel principal components, `kPC1` and so on, for
    the radial kernel `exp(-sigma |x - y|^2)`.

    Centre and scale the columns first. Rank, signs and limits are as for `step_kpca`.
    """

    sigma: float = arg(_POSITIVE, 0.2, tunable=catalog.rbf_sigma())

    def kernel_on(self, rows: Floats) -> Kernel:
        return DistanceKernel(rows, self.sigma, squared=True)


@frozen(kw_only=True)
class StepIsomap(Embedder):
    """Replace numeric columns with `num_terms` coordinates, `Isomap1` and so on, that keep the
    lengths of the paths which hop from each row to its nearest `neighbors`.

    Centre and scale the columns first. There are never more coordinates than columns, and each
    one's largest training score is positive. A new row is placed through its nearest training
    rows. Memory grows with the square of their number, so at most 32,768 are taken.
    """

    num_terms: int = arg(whole(0), Default(5), tunable=catalog.num_terms((1, 4)))
    neighbors: int = arg(whole(1), Default(50), tunable=catalog.neighbors((20, 80)))
    prefix: str = arg(text, "Isomap")

    nested_arguments = ("num_terms",)

    @property
    def count(self) -> int:
        return self.num_terms

    def embed(self, rows: Floats) -> Embedding:
        neighbors = min(self.neighbors, len(rows) - 1)
        if neighbors < self.neighbors and not isinstance(self.neighbors, Default):
            warn(
                f"{self.neighbors:,} neighbors asked for, but a row has only {neighbors:,} others, "
                "so it takes them all.",
                topic="more neighbors than rows",
            )
        return Embedding.of(GeodesicKernel.of(rows, neighbors), min(self.count, rows.shape[1]))
