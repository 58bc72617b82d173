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
                kind="kernel not finite",
                category=MissingResultWarning,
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
    """Replace numeric columns with kernel principal components, `kPC1` and so on.

    The kernels have the names that R's kernlab gives them:

    - "rbfdot", `exp(-sigma |x - y|^2)`, and "laplacedot", `exp(-sigma |x - y|)`; sigma is 0.2.
    - "polydot", `(scale x.y + offset)^degree`, and "tanhdot", `tanh(scale x.y + offset)`; all 1.
    - "vanilladot", `x.y`.

    Centre and scale the columns first. It stops at the kernel's numerical rank. Each component's
    largest training score is positive. The training rows are kept, and memory grows with the square
    of their number, so at most 32,768 are taken.

    Args:
        prefix: How the names of the new columns start.
        num_comp: The number of components; 0 turns the step off. Can be `tune()`.
        kernel: One of the kernels above.
        kpar: Its parameters by name, where they differ from those above.

    Examples:
        >>> d = pd.DataFrame({"x": [-5, 0, 0, 0, 5]})
        >>> rec = recipe("~ .", data=d).step_kpca(
        ...     "x", num_comp=1, kernel="laplacedot", kpar={"sigma": 3}
        ... )
        >>> rec.prep().bake().round(2).to_dict("list")
        {'kPC1': [1.64, -1.1, -1.1, -1.1, 1.64]}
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
    """Replace numeric columns with principal components of a polynomial kernel, `kPC1` and so on.

    The kernel is `(scale_factor x.y + offset)^degree`. Centre and scale the columns first. Rank,
    signs and limits are as for `step_kpca`.

    Args:
        prefix: How the names of the new columns start.
        num_comp: The number of components; 0 turns the step off. Can be `tune()`.
        degree: The power. Can be `tune()`.
        scale_factor: What the product of two rows is multiplied by. Can be `tune()`.
        offset: What is then added to it. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"x": [-1, 0, 1]})
        >>> rec = recipe("~ .", data=d).step_kpca_poly("x", num_comp=1, degree=2, offset=0)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'kPC1': [-0.58, 1.15, -0.58]}
    """

    degree: float = arg(_POSITIVE, 2.0, tunable=catalog.degree())
    scale_factor: float = arg(_POSITIVE, 1.0, tunable=catalog.scale_factor())
    offset: float = arg(number(), 1.0, tunable=catalog.kernel_offset())

    def kernel_on(self, rows: Floats) -> Kernel:
        return ProductKernel(rows, self.scale_factor, self.offset, self.degree)


@frozen(kw_only=True)
class StepKpcaRbf(KernelPca):
    """Replace numeric columns with principal components of a radial kernel, `kPC1` and so on.

    The kernel is `exp(-sigma |x - y|^2)`. Centre and scale the columns first. Rank, signs and
    limits are as for `step_kpca`.

    Args:
        prefix: How the names of the new columns start.
        num_comp: The number of components; 0 turns the step off. Can be `tune()`.
        sigma: How fast the likeness of two rows falls with their distance. Can be `tune()`.

    Examples:
        >>> d = pd.DataFrame({"x": [-5, 0, 0, 0, 5]})
        >>> rec = recipe("~ .", data=d).step_kpca_rbf("x", num_comp=1, sigma=1)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'kPC1': [1.64, -1.1, -1.1, -1.1, 1.64]}
    """

    sigma: float = arg(_POSITIVE, 0.2, tunable=catalog.rbf_sigma())

    def kernel_on(self, rows: Floats) -> Kernel:
        return DistanceKernel(rows, self.sigma, squared=True)


@frozen(kw_only=True)
class StepIsomap(Embedder):
    """Replace numeric columns with coordinates along the surface that the rows lie on.

    The coordinates, `Isomap1` and so on, keep the lengths of the paths which hop from each row to
    its nearest neighbours. Centre and scale the columns first. There are never more coordinates
    than columns, and each one's largest training score is positive. A new row is placed through its
    nearest training rows. Memory grows with the square of their number, so at most 32,768 are
    taken.

    Args:
        num_terms: The number of coordinates; 0 turns the step off. Can be `tune()`.
        neighbors: How many of its nearest rows each row is joined to. Can be `tune()`.
        prefix: How the names of the new columns start.

    Examples:
        >>> d = pd.DataFrame({"a": [0, 1, 1, 1], "b": [0, 0, 2, 5]})  # A path round a corner.
        >>> rec = recipe("~ .", data=d).step_isomap("a", "b", num_terms=1, neighbors=1)
        >>> rec.prep().bake().round(2).to_dict("list")
        {'Isomap1': [-2.5, -1.5, 0.5, 3.5]}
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
                kind="more neighbors than rows",
            )
        return Embedding.of(GeodesicKernel.of(rows, neighbors), min(self.count, rows.shape[1]))
