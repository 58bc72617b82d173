"""The parameters that steps and models tune, under the names and ranges of R's dials."""

from __future__ import annotations

import math

from recipes_py.params.parameter import Parameter


def num_comp(range: tuple[int, int | None] = (1, None)) -> Parameter:
    """The number of components. Fewer is simpler, but 0 turns the step off.

    Without an upper end, a workflow takes one from its data.
    """
    return Parameter(
        name="num_comp",
        label="Number of components",
        limits=(0, math.inf),
        integer=True,
        simpler="low",
        top="components",
        off=0,
    ).with_range(range)


def threshold(range: tuple[float, float] = (0, 1)) -> Parameter:
    """A share from 0 to 1, such as that of the variance which the components must hold."""
    return Parameter(name="threshold", label="Threshold", limits=(0, 1), simpler="low").with_range(
        range
    )
