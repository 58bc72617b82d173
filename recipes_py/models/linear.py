"""The specifications of linear models."""

from __future__ import annotations

from recipes_py.models.lm import Lm
from recipes_py.models.spec import ModelSpec
from recipes_py.params.tunable import Tune


def linear_reg(
    mode: str = "regression",
    engine: str | None = None,
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Linear regression. The engine, "lm", is least squares and takes no arguments."""
    return ModelSpec.of("linear_reg", (Lm,), mode, engine, penalty=penalty, mixture=mixture)
